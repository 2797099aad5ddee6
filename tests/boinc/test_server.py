"""`starwake boinc`, on a mock project."""

import gzip
import json
import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from slot import Slot
from support import HERE, NBODY, SEPARATION, InFolder, science

SEND_STRIPE = (
    "starwake boinc separation --project p -a stripe.lua -s stars.txt.gz -f --candidates list.txt"
)
SEND_STREAM = "starwake boinc nbody --project p -f stream.lua -h data.hist"


class OnProject(InFolder):
    def setUp(self):
        super().setUp()
        self.call([HERE / "mock-project", "p"])

    def units(self):
        return [json.loads(path.read_text()) for path in sorted(Path("p/work").iterdir())]

    def results(self, name, status=0):
        return self.call(f"starwake boinc results --project p --name {name}", status)

    def alone(self, command):
        self.call(command.format("--result r.json"))
        return json.loads(Path("r.json").read_text())


class Install(OnProject):
    def test_a_second_install_changes_nothing_and_keeps_the_administrators_edits(self):
        self.edit("p/plan_class_spec.xml", "<max_threads>8", "<max_threads>4")
        Path("p/config.xml").chmod(0o640)
        before = {path: path.read_text() for path in Path("p").rglob("*.xml")}
        self.assertRegex(self.call("starwake boinc install --project p"), r"needs glibc 2\.\d\d")
        self.assertEqual({path: path.read_text() for path in Path("p").rglob("*.xml")}, before)
        self.assertEqual(Path("p/config.xml").stat().st_mode & 0o777, 0o640)
        self.assertEqual(len(ElementTree.parse("p/config.xml").findall("daemons/daemon")), 4)
        classes = {e.text for e in ElementTree.parse("p/plan_class_spec.xml").iter("name")}
        self.assertEqual({p.name.split("__")[1] for p in Path("p").glob("apps/*/*/*")}, classes)

    def test_another_build_needs_another_version_number(self):
        Path("other").mkdir()
        for name in "starwake", "starwake-nbody", "starwake-separation":
            with open(shutil.copy(shutil.which(name), "other"), "ab") as program:
                program.write(b"changed")
        install = "starwake boinc install --project p --programs other"
        self.assertIn("higher --app-version", self.call(install, status=1))
        self.call(install + " --app-version 9901")
        self.assertTrue(Path("p/apps/starwake_nbody/99.01").is_dir())
        self.assertIn("no config.xml", self.call("starwake boinc install", status=1))

    def test_the_versions_run_in_a_root_with_only_the_c_and_cpp_runtimes(self):
        listed = self.call(["ldd", shutil.which("starwake-nbody")])
        for path in re.findall(r"/\S*/(?:ld-linux|lib(?:c|m|stdc\+\+|gcc_s)\.so)\S*", listed):
            Path("." + path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, "." + path)
        for app, command in (
            ("nbody", NBODY + " -e 0 {} 0.1 0.3 12 200"),
            ("separation", SEPARATION + " -e 0 {}"),
        ):
            expected = science(json.dumps(self.alone(command)))
            Path("r.json").unlink()
            slot = Slot()
            folder = min(Path("p").glob(f"apps/starwake_{app}/*/*"))
            for file in ElementTree.parse(folder / "version.xml").iter("file"):
                name = file.findtext("logical_name", f"starwake-{app}")
                shutil.copy(folder / file.findtext("physical_name"), slot.folder / name)
            run = "unshare -r --root . --wd /slot ./" + command.format("--result r.json")
            self.call(run, env={"LD_LIBRARY_PATH": "."})
            self.assertEqual(science(Path("r.json").read_text()), expected)


class Work(OnProject):
    def test_separation_is_bundled_replicated_and_comes_back_in_order(self):
        units = self.alone(SEPARATION + " {}")["work_units"]
        self.call(SEND_STRIPE + " --name whole")
        (whole,) = self.units()
        self.assertEqual((whole["min_quorum"], whole["target_nresults"]), ("2", "2"))
        seconds = float(whole["rsc_fpops_est"]) / 6e9
        self.call(SEND_STRIPE + f" --name cut --unit-seconds {seconds / 4} --quorum 3")
        self.assertIn(len(self.units()) - 1, range(2, 13))
        self.assertEqual(self.units()[0]["min_quorum"], "3")
        rows = [f"{i + 1},{unit['likelihood']}\n" for i, unit in enumerate(units)]
        for name in "whole", "cut":
            self.assertEqual(self.results(name), "candidate,likelihood\n" + "".join(rows))

    def test_nbody_estimates_follow_the_steps_and_a_refused_candidate_is_not_sent(self):
        Path("rows.csv").write_text(
            "time,radius,mass,n\n0.5,0.3,12,300\n1,-1,12,300\n2,0.3,12,300\n"
        )
        self.assertIn(
            "candidate 2 failed", self.call(SEND_STREAM + " --name n --candidates rows.csv")
        )
        short, long = (float(unit["rsc_fpops_est"]) for unit in self.units())
        self.assertGreater(long, short)
        expected = self.alone(NBODY + " -e 0 {} 0.5 0.3 12 300")["likelihood"]
        self.assertIn(f"\n1,{expected}\n3,", self.results("n", status=2))

    def test_a_scripts_bodies_file_goes_with_it(self):
        self.call(NBODY + " -o start.out 0.1 0.3 12 200")
        model = "return generatemanualbodies{ body_file = 'start.out' } or predefinedModels"
        self.edit("stream.lua", "return predefinedModels", model)
        self.call(SEND_STREAM + " --name n 0.1 0.3 12 200")
        self.assertIn("start.out", self.units()[0]["files"])
        self.results("n")

    def test_a_repeated_batch_sends_only_what_is_missing(self):
        Path("p/hold").touch()
        send = SEND_STRIPE + " --name b --unit-seconds 0.001"
        self.write_candidates(3)
        self.call(send)
        # As if it was killed after the second unit was created, but before that was counted.
        Path("p/work/b_2.json").unlink()
        Path("p/starwake/batches/b/sent").write_text("1")
        self.call(send + " --unit-seconds 600")
        self.assertEqual([unit["wu_name"] for unit in self.units()], ["b_0", "b_1", "b_2"])
        self.assertIn("still out: 3", self.results("b", status=2))
        for other in " -y", " --name B":
            self.assertIn("taken by other work", self.call(send + other, status=1))

    def test_a_damaged_plan_is_refused_before_any_more_is_sent(self):
        Path("p/hold").touch()
        send = SEND_STRIPE + " --name b"
        self.write_candidates(3)
        self.call(send)
        Path("p/starwake/batches/b/sent").unlink()
        path = Path("p/starwake/batches/b/plan.json")
        plan = json.loads(path.read_text())
        for damage, cause in [
            ({"first": 9}, "plan.json: its work units do not take the candidates in turn"),
            ({"count": 0}, "plan.json: its work units do not take the candidates in turn"),
            ({"count": -1}, "plan.json: a count is not a whole number"),
            ({"count": 4}, "taken by other work"),
        ]:
            path.write_text(json.dumps(plan | {"units": [plan["units"][0] | damage]}))
            self.assertIn(cause, self.call(send, status=1))
        self.assertEqual(len(self.units()), 1)

    def test_bad_work_is_refused_before_any_is_sent(self):
        with open("list.txt", "a") as file:
            file.write("\n2" + " 1" * 13)
        for command, cause in [
            (SEND_STRIPE + " --name a", "candidate 13: the background weight"),
            (SEND_STRIPE + " --name ../a", "cannot name a batch"),
            (SEND_STREAM + " --name a 1 0.3';</command_line>", "cannot be sent"),
            (SEND_STREAM + " --name a 1 -1", "stream.lua:"),
            (SEND_STREAM, "--name is needed"),
            ("starwake boinc results --project p --name a", "has no batch a"),
        ]:
            self.assertIn(cause, self.call(command, status=1))
        self.assertEqual(self.units(), [])


class Validation(OnProject):
    def verdict(self, script, *results, status):
        for i, result in enumerate(results):
            data = result if isinstance(result, bytes) else json.dumps(result).encode()
            Path(f"b_0_{i}_0").write_bytes(data)
        files = " ".join(f"b_0_{i}_0" for i in range(len(results)))
        return self.call(f"p/bin/starwake_{script} {files}", status)

    def test_only_the_science_is_compared_and_to_the_last_bit(self):
        stream = self.alone(NBODY + " {} 0.1 0.3 12 200")
        stripe = self.alone(SEPARATION + " --scores-only {}")
        for good in stream, stripe:
            other = good | {"device": 1, "timings": 2, "version": 3, "arguments": 4, "new": 5}
            self.verdict("compare", good, gzip.compress(json.dumps(other).encode()), status=0)
            self.verdict("compare", good, good | {"inputs_digest": "0"}, status=1)
        totals = stripe["likelihoods"]
        for wrong in totals[:-1], [*totals[:-1], totals[-1] * (1 + 2**-52)]:
            self.verdict("compare", stripe, stripe | {"likelihoods": wrong}, status=1)
        self.verdict("compare", stream, stream | {"model": stream["model"] | {"n": 1}}, status=1)

    def test_malformed_and_hostile_files_are_rejected(self):
        good = self.alone(SEPARATION + " --scores-only {}")
        text = json.dumps(good).encode()
        self.verdict("check", good, status=0)
        draw = random.Random(3)
        for bad in [
            b"",
            b"[]",
            b"\x1b[2J" + draw.randbytes(100),
            text + text,
            text[:-1] + b', "model": ' + b"[" * 10**6 + b"]" * 10**6 + b"}",
            text.replace(b'"likelihoods": [', b'"likelihoods": [1e999, '),
            gzip.compress(text)[:-4],
            gzip.compress(b" " * 2**20) * 100 + gzip.compress(text),
            *(text[: draw.randrange(len(text))] for _ in range(5)),
            *(good | {"likelihoods": x} for x in ([], [None], [True], ["1"], 1, [0] * 2_100_000)),
            *(good | {key: None} for key in ("format_version", "app", "inputs_digest")),
        ]:
            self.assertRegex(self.verdict("check", bad, status=1), r"^[ -~]{1,200}\n$")
        self.call("p/bin/starwake_check missing", status=1)
        self.call("p/bin/starwake_check not/mounted", status=3)

    def test_a_failed_or_short_work_unit_is_recorded_without_stopping_the_daemon(self):
        Path("p/hold").touch()
        self.call(SEND_STRIPE + " --name b")
        short = self.alone(SEPARATION + " --scores-only {}") | {"likelihoods": [-3.0]}
        for script, results, cause in [
            ("assimilate --error 8 b_0 1 0", [], "error mask 8"),
            ("assimilate 1", [b"{"], "not a result file"),
            ("assimilate 1", [short], "1 likelihoods came back, not 12"),
        ]:
            self.verdict(script, *results, status=0)
            self.assertIn(cause, self.results("b", status=2))
        self.verdict("assimilate --error 8 ../../config 1 0", status=1)
