"""What the tests of checkpoints and BOINC share. The built programs must be on the PATH."""

import itertools
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
FITTED = [0.997, 0.6, -1.6, 390, 27, 1.4, 3, 3, -2.2, 345, 14, 2.2, 0.8, 1.2]

SEPARATION = "starwake-separation -a stripe.lua -s stars.txt.gz -f --candidates list.txt"
NBODY = "starwake-nbody -f stream.lua -h data.hist"


def as_gpus(vendor, devices="pthread pthread"):
    """The environment in which PoCL's devices are GPUs."""
    layer = os.environ["STARWAKE_TEST_LAYER"]
    return {"OPENCL_LAYERS": layer, "LAYER_GPU": vendor, "POCL_DEVICES": devices}


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)
    return value


def science(text):
    """A result file without the members that differ between runs."""
    others = ("arguments", "device", "files", "timings")
    return {key: value for key, value in json.loads(text).items() if key not in others}


class InFolder(unittest.TestCase):
    """Each test runs in a folder of its own, with the examples' inputs."""

    def setUp(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        for app in "nbody", "separation":
            shutil.copytree(EXAMPLES / app, ".", dirs_exist_ok=True)
        # Half of the steps are scored, so that there is a best step to keep.
        self.edit("stream.lua", "theta = 1,", "theta = 1, useBestLike = true, BestLikeStart = 0.5,")
        self.write_candidates(12)

    def edit(self, name, old, new):
        text = Path(name).read_text()
        self.assertIn(old, text)
        Path(name).write_text(text.replace(old, new))

    def write_candidates(self, count):
        draw = random.Random(1)
        rows = (" ".join(f"{x * draw.uniform(0.98, 1):.6}" for x in FITTED) for _ in range(100))
        Path("list.txt").write_text("\n".join(itertools.islice(itertools.cycle(rows), count)))

    def start(self, command, env=None, **options):
        process = subprocess.Popen(
            command.split() if isinstance(command, str) else command,
            env=os.environ | (env or {}),
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def call(self, command, status=0, **options):
        """Runs the command to its end, and returns its stdout and stderr together."""
        process = self.start(command, stderr=subprocess.STDOUT, **options)
        output = process.communicate()[0]
        self.assertEqual(process.returncode, status, output)
        return output
