"""Both apps in a slot: what they take from the client, and what they leave for it."""

import json
import os
import time
from pathlib import Path

from slot import Slot
from support import NBODY, SEPARATION, InFolder, as_gpus, cpu_seconds, science, wait_for

SHORT_NBODY = f"{NBODY} --result r.json -np 4 -p 0.1 0.3 12 200"
LONG_NBODY = f"{NBODY} --result r.json -np 4 -p 40 0.3 12 20000"
BUNDLE = f"{SEPARATION} --result r.json"


class InSlot(InFolder):
    def device(self):
        return json.loads(Path("r.json").read_text())["device"]

    def wait_until_still(self, process):
        """Returns its CPU time."""
        last = -1
        while (now := cpu_seconds(process.pid)) - last > 0.015:
            last = now
            time.sleep(0.5)
        self.assertIsNone(process.poll())
        return now

    def test_a_task_gives_the_stand_alone_result_and_a_short_clean_stderr(self):
        self.edit("stream.lua", "local given", "for i = 1, 1e4 do print('é', i) end\nlocal given")
        for command in SHORT_NBODY + " -e 0", BUNDLE + " -e 0":
            alone = self.call(command)
            expected = science(Path("r.json").read_text())
            Path("r.json").unlink()
            Path("slot/stderr.txt").unlink(missing_ok=True)
            slot = Slot(ncpus=3)
            self.call(command + " --nthreads 8 --backend opencl", cwd="slot")
            self.assertEqual(science(Path("r.json").read_text()), expected)
            self.assertRegex(self.device()["name"], ", 3 threads$")
            self.assertEqual(slot.read("boinc_finish_called"), "0\n")
            stderr = slot.read("stderr.txt")
            self.assertRegex(
                stderr, r"^<search_application> starwake-\w+ [\d.]+ Linux \w+ double <"
            )
            self.assertTrue(stderr.isascii() and len(stderr) < 10_000)
            self.assertNotRegex(stderr, "(?i)error|fail|can't|cannot|warning")
            tags = [line for line in alone.splitlines() if line.startswith("<")]
            self.assertEqual(stderr.splitlines()[-1 - len(tags) : -1], tags)

    def test_loading_the_library_leaves_denormal_numbers_alone(self):
        self.edit("stream.lua", "local given", "assert(1e-300 * 1e-10 > 0)\nlocal given")
        self.call(SHORT_NBODY)

    def test_a_large_bundle_keeps_stderr_short(self):
        self.edit("stripe.lua", "_steps = ", "_steps = 2 + 0 * ")
        Path("stars.txt.gz").write_text("1\n60 -40 10\n")
        self.write_candidates(3000)
        slot = Slot()
        self.call(BUNDLE + " --scores-only", cwd="slot")
        self.assertLess(len(slot.read("stderr.txt")), 20_000)
        self.assertEqual(len(science(Path("r.json").read_text())["likelihoods"]), 3000)

    def test_32_threads_pause_and_quit_and_the_next_start_goes_on(self):
        self.write_candidates(100_000)
        for command, checkpoint in (LONG_NBODY, "nbody"), (BUNDLE, "separation"):
            Path("slot/starwake_progress").unlink(missing_ok=True)
            shown = []
            for last_message, status in ("quit", 0), ("abort", 194):
                slot = Slot(ncpus=32)
                process = self.start(command + " -i", cwd="slot")
                wait_for(lambda pid=process.pid: cpu_seconds(pid) > 0.8)
                shown.append(wait_for(slot.status)["fraction_done"])
                slot.send("suspend")
                asked = cpu_seconds(process.pid)
                paused = self.wait_until_still(process)
                self.assertLess(paused - asked, min(32, len(os.sched_getaffinity(0))))
                slot.send("resume")
                wait_for(lambda pid=process.pid, at=paused: cpu_seconds(pid) > at + 0.1)
                slot.status()
                slot.send(last_message)
                self.assertEqual(process.wait(), status)
                shown.append(slot.status()["fraction_done"])
                self.assertTrue(slot.has(f"{checkpoint}_checkpoint"))
                self.assertFalse(slot.has("boinc_finish_called"))
            self.assertEqual(shown, sorted(shown))
            self.assertGreater(shown[-1], 0)
        self.assertEqual(slot.read("stderr.txt").count("<search_application>"), 1)
        self.assertNotIn("not resumed", slot.read("stderr.txt"))

    def test_a_set_up_that_never_yields_shows_progress_pauses_and_quits(self):
        self.edit("stream.lua", "dt = ctx.timestep / 10", "dt = time / 1e8")
        slot = Slot()
        process = self.start(SHORT_NBODY, cwd="slot")
        self.assertGreater(wait_for(slot.status)["fraction_done"], 0)
        slot.send("suspend")
        asked = cpu_seconds(process.pid)
        self.assertLess(self.wait_until_still(process) - asked, 1)
        slot.send("quit")
        self.assertEqual(process.wait(), 0)
        self.assertFalse(slot.has("boinc_finish_called"))

    def test_it_saves_when_the_client_asks_and_on_sigterm(self):
        slot = Slot(checkpoint_period=1)
        process = self.start(LONG_NBODY, cwd="slot")
        wait_for(lambda: slot.status().get("checkpoint_cpu_time"))
        (slot.folder / "nbody_checkpoint").unlink()
        process.terminate()
        self.assertEqual(process.wait(), 0)
        self.assertTrue(slot.has("nbody_checkpoint") and not slot.has("boinc_finish_called"))

    def test_it_saves_and_exits_when_the_client_dies(self):
        client = self.start("sleep 600")
        slot = Slot(client_pid=client.pid)
        process = self.start(LONG_NBODY, cwd="slot")
        wait_for(lambda: cpu_seconds(process.pid) > 0.8)
        slot.send("suspend")
        client.kill()
        client.wait()
        self.assertEqual(process.wait(), 0)
        self.assertTrue(slot.has("nbody_checkpoint") and not slot.has("boinc_finish_called"))

    def test_a_script_cannot_read_outside_its_work_unit(self):
        script = Path("stream.lua").read_text()
        for name in "init_data.xml", "../data.hist":
            model = f"return generatemanualbodies{{ body_file = '{name}' }} or predefinedModels"
            Path("stream.lua").write_text(script.replace("return predefinedModels", model))
            slot = Slot()
            self.call(SHORT_NBODY, status=13, cwd="slot")
            self.assertIn(f"{name} is not a file of this work unit", slot.read("stderr.txt"))
            self.assertEqual(slot.read("boinc_finish_called"), "13\n")

    def test_it_takes_the_assigned_gpu_whatever_the_options_say(self):
        self.write_candidates(1)
        Slot(gpu_type="ATI", gpu_opencl_dev_index=1, ncpus=0.1)
        gpus = as_gpus("Advanced Micro Devices, Inc.", "basic pthread")
        self.call(BUNDLE + " --device 0 --backend cpu", env=gpus, cwd="slot")
        self.assertRegex(self.device()["name"], "^pthread")

    def test_a_gpu_that_is_missing_busy_or_lost_gives_a_temporary_exit(self):
        for vendor, index, failure, cause in [
            ("Intel(R) Corporation", 0, "", "NVIDIA GPU 0 is not available"),
            ("NVIDIA Corporation", 2, "", "NVIDIA GPU 2 is not available"),
            ("NVIDIA Corporation", 0, "clCreateContext:1+", "clCreateContext"),
            ("NVIDIA Corporation", 0, "clEnqueueNDRangeKernel:8+", "clEnqueueNDRangeKernel"),
        ]:
            slot = Slot(gpu_type="NVIDIA", gpu_opencl_dev_index=index)
            fault = {"LAYER_FAIL": failure} if failure else {}
            self.call(BUNDLE, env=as_gpus(vendor) | fault, cwd="slot")
            self.assertRegex(slot.read("boinc_temporary_exit"), "^120\n")
            self.assertIn(cause, slot.read("stderr.txt").splitlines()[-1])
            self.assertFalse(slot.has("boinc_finish_called") or Path("r.json").exists())
            (slot.folder / "boinc_temporary_exit").unlink()

    def test_a_gpu_that_can_never_work_fails_the_task(self):
        slot = Slot(gpu_type="NVIDIA", gpu_opencl_dev_index=0)
        gpus = as_gpus("NVIDIA Corporation") | {"LAYER_NO_DOUBLE": "1"}
        self.call(BUNDLE, status=1, env=gpus, cwd="slot")
        self.assertIn("it has no double precision", slot.read("stderr.txt"))
