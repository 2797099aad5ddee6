"""Both apps, killed, interrupted and short of disk. KILLS sets the number of kills for each."""

import gzip
import os
import pty
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import HERE, NBODY, SEPARATION, InFolder, cpu_seconds, science, wait_for

KILLS = int(os.environ.get("KILLS", 12))
STORED = HERE.parent / "data/checkpoints"
ONE_THREAD = "--backend cpu --nthreads 1"
WAYS = [ONE_THREAD] * 3 + ["--backend cpu --nthreads 3", "--backend opencl"]


class EitherApp:
    """A subclass gives `command` and `long_command`, with {} for options, and `other_inputs`."""

    def line(self, options=ONE_THREAD, command=None):
        return (command or self.command).format(f"--result r.json --checkpoint saved {options}")

    def output_names(self):
        return re.findall(r"out\.\w+|r\.json", self.line())

    def outputs(self, stderr):
        """Takes all that a finished run leaves."""
        found = {"tags": re.findall("^<.*", stderr, re.M), "r": science(Path("r.json").read_text())}
        for path in Path().glob("out.*"):
            found[path.name] = re.sub("# Generated .*", "", path.read_text())
            path.unlink()
        return found

    def unbroken(self):
        return self.outputs(self.call(self.line()))

    def half_done(self, options=""):
        """Leaves a checkpoint from before the end."""
        process = self.start(self.line(f"{ONE_THREAD} --checkpoint-interval 0.02 {options}"))
        wait_for(Path("saved").exists)
        process.kill()
        self.assertEqual(process.wait(), -signal.SIGKILL)
        return Path("saved").read_bytes()

    def test_random_kills_change_no_byte(self):
        start = time.monotonic()
        expected = self.unbroken()
        seconds = time.monotonic() - start
        draw = random.Random(7)
        kills = resumed = 0
        while kills < KILLS:
            Path("saved").unlink(missing_ok=True)
            while True:
                resumed += Path("saved").exists()
                options = f"{draw.choice(WAYS)} --checkpoint-interval 0.001"
                process = self.start(self.line(options))
                try:
                    process.wait(draw.uniform(0, seconds) if kills < KILLS else None)
                except subprocess.TimeoutExpired:
                    process.kill()
                stderr = process.communicate()[1]
                self.assertNotIn("not resumed", stderr)
                if process.returncode != -signal.SIGKILL:
                    break
                kills += 1
            self.assertEqual(process.returncode, 0, stderr)
            for part in Path().glob("out.*.part"):
                part.unlink()
            self.assertEqual(self.outputs(stderr), expected)
            self.assertEqual(list(Path().glob("saved.*")), [])
        self.assertGreater(resumed, 0)
        print(f"{kills} kills, {resumed} starts from a checkpoint")

    def test_another_backend_finishes_the_run(self):
        expected = self.unbroken()
        self.half_done()
        self.assertEqual(self.outputs(self.call(self.line("--backend opencl"))), expected)

    def test_a_signal_saves_and_exits(self):
        self.write_candidates(5000)
        sizes = []
        for number in signal.SIGINT, signal.SIGTERM:
            process = self.start(self.line(command=self.long_command))
            wait_for(lambda pid=process.pid: cpu_seconds(pid) > 0.5)
            process.send_signal(number)
            stderr = process.communicate()[1]
            self.assertEqual(process.returncode, 128 + number, stderr)
            self.assertNotIn("not resumed", stderr)
            sizes.append(Path("saved").read_bytes())
        self.assertNotEqual(*sizes)
        self.assertFalse(Path("r.json").exists())

    def test_a_bad_checkpoint_is_left_alone_and_the_run_ends_right(self):
        expected = self.unbroken()
        good = self.half_done()
        flipped = good[:60] + bytes([good[60] ^ 4]) + good[61:]
        Path("saved").unlink()
        foreign = self.half_done(self.other_inputs)
        for bad in flipped, foreign:
            Path("saved").write_bytes(bad)
            stderr = self.call(self.line(f"{ONE_THREAD} --checkpoint-interval 0.05"))
            self.assertIn("saved is not resumed, and is left as it is", stderr)
            self.assertEqual(self.outputs(stderr), expected)
            self.assertEqual(Path("saved").read_bytes(), bad)

    def test_a_full_disk_keeps_the_last_checkpoint_and_the_run_goes_on(self):
        expected = self.unbroken()["tags"]
        good = self.half_done()

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        # The outputs cannot be written either, which is an error, and leaves the old ones.
        result = Path("r.json").read_bytes()
        options = f"{ONE_THREAD} --checkpoint-interval 0.001"
        stderr = self.call(self.line(options), status=1, preexec_fn=limit)
        self.assertEqual(stderr.count("going on without a new checkpoint"), 1)
        self.assertRegex(stderr, r"error: \S+ cannot be written")
        self.assertEqual((Path("saved").read_bytes(), Path("r.json").read_bytes()), (good, result))
        self.assertEqual(list(Path().glob("*.part")), [])
        only_tags = re.sub(r" (--result|-o|-z|--memberships) \S+", "", self.line(options))
        stderr = self.call(only_tags, preexec_fn=limit)
        self.assertEqual(re.findall("^<.*", stderr, re.M), expected)

    def test_every_output_that_cannot_be_written_is_an_error(self):
        for name in self.output_names():
            self.assertIn("No space", self.call(self.line().replace(name, "/dev/full"), status=1))

    def test_stand_alone_it_leaves_only_its_outputs(self):
        before = set(os.listdir())
        self.assertNotIn("\r", self.call(self.line()))
        self.assertEqual(set(os.listdir()) - before, set(self.output_names()))

    def test_a_terminal_gets_a_bar_with_the_time_left(self):
        self.write_candidates(5000)
        terminal, end = pty.openpty()
        self.start(self.line(command=self.long_command), stderr=end)
        os.close(end)
        with open(terminal, "rb", buffering=0) as screen:
            text = wait_for(lambda: (piece := screen.read(200)).endswith(b"[K") and piece)
            self.assertRegex(text, rb"\[=* +\] +\d+%  \d:\d\d:\d\d left")


class Separation(EitherApp, InFolder):
    command = long_command = SEPARATION + " -e 1 --memberships out.csv {}"
    other_inputs = "-s fewer.txt"

    def setUp(self):
        super().setUp()
        self.write_candidates(100)
        rows = gzip.decompress(Path("stars.txt.gz").read_bytes()).splitlines()
        Path("fewer.txt").write_bytes(b"\n".join(rows[1:-1]))

    def test_only_scores_are_resumed_too(self):
        totals = [unit["likelihood"] for unit in self.unbroken()["r"]["work_units"]]
        self.command = SEPARATION + " --scores-only {}"
        self.half_done()
        self.assertEqual(self.unbroken()["r"]["likelihoods"], totals)


class Nbody(EitherApp, InFolder):
    command = NBODY + " -e 1 -o out.bodies -z out.hist {} 0.7 0.3 12 300"
    long_command = NBODY + " -e 1 {} 4 0.3 12 4000"
    other_inputs = "--reseed 1"

    def setUp(self):
        """Adds all that has a state of its own: the LMC, and a bar with a calibration run."""
        super().setUp()
        cloud = "LMCmass = 2e5, LMCscale = 8, LMCDynaFric = true, coulomb_log = 3,"
        start = (
            "LMCposition = Vector.create(0, -41, -28), LMCvelocity = Vector.create(-57, -226, 221),"
        )
        bar = "orbitingBar{ mass = 4e4, scaleLength = 4.5, patternSpeed = 45, startAngle = 0.4 }"
        self.edit(
            "stream.lua", "theta = 1,", f"theta = 1, calibrationRuns = 1, LMC = true, {cloud}"
        )
        self.edit(
            "stream.lua", "reverseOrbit{", f"reverseOrbit_LMC{{ ftime = time, {cloud} {start}"
        )
        self.edit("stream.lua", "none{ mass = 0 }", bar)

    def test_a_seed_from_the_clock_is_resumed(self):
        self.edit("stream.lua", "DSFMT.create(1)", "DSFMT.create(argSeed)")
        self.command = self.command.replace("-e 1", "")
        self.half_done()
        latest_seed = int(time.time())
        wait_for(lambda: time.time() > latest_seed + 1.1)
        stderr = self.call(self.line())
        self.assertNotIn("not resumed", stderr)
        resumed = self.outputs(stderr)
        self.assertLessEqual(resumed["r"]["seed"], latest_seed)
        again = self.call(self.line(f"{ONE_THREAD} -e {resumed['r']['seed']}"))
        self.assertEqual(resumed, self.outputs(again))


class Stored(InFolder):
    """Checkpoints of earlier releases; tests/data/checkpoints/README.md says how they were made."""

    def check(self, name, command):
        """Returns the results of the resumed run and of an unbroken one."""
        shutil.copytree(STORED, ".", dirs_exist_ok=True)
        self.assertTrue(Path(name).exists())
        results = []
        for checkpoint in name, "none":
            stderr = self.call(f"{command} --checkpoint {checkpoint} --result r.json")
            self.assertNotIn("not resumed", stderr)
            results.append(science(Path("r.json").read_text()))
        # A run removes only a checkpoint that it has taken as its own.
        self.assertFalse(Path(name).exists())
        return results

    def test_separation(self):
        command = "starwake-separation -a stripe.lua -s stars.txt --candidates list.txt -c"
        resumed, unbroken = self.check("separation-1", command + " --method direct")
        for old, new in zip(resumed["work_units"], unbroken["work_units"], strict=True):
            self.assertAlmostEqual(old["likelihood"], new["likelihood"], 12)

    def test_nbody(self):
        resumed, unbroken = self.check("nbody-1", "starwake-nbody -f run.lua -h data.hist -o b.out")
        self.assertEqual(resumed["reported_step"], unbroken["reported_step"])
        self.assertAlmostEqual(resumed["likelihood"], unbroken["likelihood"], 7)
