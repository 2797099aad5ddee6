"""Both apps, as the server kit ships them, under Debian's BOINC client."""

import gzip
import json
import os
import re
import time
from pathlib import Path

from client import Client, raise_loopback
from scheduler import Scheduler, xml
from support import HERE, NBODY, SEPARATION, InFolder, as_gpus, cpu_seconds, science, wait_for

STRIPE = "-a stripe.lua -s stars.txt.gz -f --candidates list.txt"
STREAM = "-f stream.lua -h data.hist"


class RealClient(InFolder):
    def setUp(self):
        super().setUp()
        raise_loopback()
        self.call([HERE / "mock-project", "project", "--hold"])
        self.expected = {}

    def send(self, name, app, options, alone):
        self.call(f"starwake boinc {app} --project project --name {name} {options}")
        self.call(alone.format("--backend cpu --nthreads 1 --result r.json -e 0"))
        self.expected[f"{name}_0"] = science(Path("r.json").read_text())

    def send_separation(self, name, candidates):
        self.write_candidates(candidates)
        self.send(name, "separation", STRIPE, SEPARATION + " --scores-only {}")

    def send_nbody(self, name, arguments):
        self.send(name, "nbody", f"{STREAM} {arguments}", f"{NBODY} {{}} {arguments}")

    def serve(self, plans):
        server = self.enterContext(Scheduler(Path("project"), plans))
        self.addCleanup(server.shutdown)
        return server

    def start_client(self, url):
        gpus = as_gpus("NVIDIA Corporation") | {"POCL_MAX_PTHREAD_COUNT": "1"}
        client = Client("client", url, gpus)
        self.addCleanup(lambda: print(client.log()))
        self.addCleanup(client.stop)
        return client

    def test_tasks_survive_suspension_and_a_restart_on_the_cpu_and_two_gpus(self):
        # Each task must last about 4 s, however fast the machine is.
        self.write_candidates(200)
        before = os.times().children_user
        self.call(SEPARATION + " --backend cpu --nthreads 1")
        speed = 0.46 / (os.times().children_user - before)
        self.send_separation("cpu_stripe", round(1700 * speed))
        self.send_separation("gpu_stripe", round(350 * speed))
        self.send_nbody("cpu_stream", f"{6.5 * speed:.1f} 0.3 12 1500")
        self.send_nbody("gpu_stream", f"{1.8 * speed:.1f} 0.3 12 500")
        plans = dict(zip(self.expected, ["cpu", "nvidia", "mt", "nvidia"], strict=True))
        server = self.serve(plans)
        client = self.start_client(server.url)
        client.start()

        # Each is suspended as soon as it has saved.
        slots = {}

        def suspend_those_with_checkpoints():
            for checkpoint in client.folder.glob("slots/*/*_checkpoint"):
                task = (checkpoint.parent / "init_data.xml").read_text()
                name = re.search("<result_name>(.*)<", task)[1]
                if name not in slots:
                    client.command("--task", server.url, name, "suspend")
                    slots[name] = checkpoint.parent
            self.assertEqual(server.reports, {})
            self.assertNotIn("postponed", client.log())
            return len(slots) == len(plans)

        wait_for(suspend_those_with_checkpoints)
        gpus = {
            re.search("<gpu_opencl_dev_index>(.*)<", (slot / "init_data.xml").read_text())[1]
            for name, slot in slots.items()
            if name.startswith("gpu")
        }
        self.assertEqual(gpus, {"0", "1"})
        time.sleep(2)
        pids = [client.tasks()[name]["PID"] for name in plans if name.startswith("cpu")]
        paused = sum(map(cpu_seconds, pids))
        time.sleep(1)
        self.assertLess(sum(map(cpu_seconds, pids)), paused + 0.05)
        # The libraries are the version's own.
        self.assertRegex(Path(f"/proc/{pids[0]}/maps").read_text(), r"slots/\d/libboinc_api")

        for name in plans:
            client.command("--task", server.url, name, "resume")
        wait_for(lambda: sum(map(cpu_seconds, pids)) > paused + 0.1)
        client.stop()
        self.assertFalse(all((slot / "boinc_finish_called").exists() for slot in slots.values()))
        client.start()
        wait_for(lambda: len(server.reports) == len(plans))

        for name, report in server.reports.items():
            self.assertRegex(report, r"<exit_status>0</exit_status>\s*<state>5<")
            self.assertEqual(report.count("<search_application>"), 1)
            self.assertIn("<search_likelihood>", report)
            self.assertNotRegex(report, "(?i)error|not resumed|can't")
            result = gzip.decompress(server.uploads[name])
            self.assertEqual(science(result), self.expected[name])
            backend = json.loads(result)["device"]["backend"]
            self.assertEqual(backend, "opencl" if name.startswith("gpu") else "cpu")
            Path("upload").write_bytes(server.uploads[name])
            self.call("project/bin/starwake_check upload")

    def test_a_volunteers_own_build_runs_from_app_info(self):
        self.send_nbody("own", "0.1 0.3 12 200")
        server = self.serve({})
        client = self.start_client(server.url)
        self.call(f"starwake boinc app-info --project {client.project} --nthreads 2 --gpu nvidia")
        unit = json.loads(Path("project/work/own_0.json").read_text())
        files, inputs = [xml("file_info", name="out", max_nbytes=1e6, status=0)], []
        for logical, physical in unit["files"].items():
            (client.project / physical).symlink_to(Path("project/download", physical).absolute())
            files.append(xml("file_info", name=physical, status=1))
            inputs.append(xml("file_ref", file_name=physical, open_name=logical))
        settings = {k: v for k, v in unit.items() if k.startswith(("rsc_", "command_line"))}
        work = xml("workunit", *inputs, name="w", app_name=unit["appname"], **settings)
        output = xml("file_ref", file_name="out", open_name="result.json")
        task = {"name": "t", "wu_name": "w", "state": 2, "report_deadline": 2**31 - 1}
        platform = min(Path("project").glob("apps/*/*/*")).name.split("__")[0]
        result = xml("result", output, version_num=100, platform=platform, plan_class="mt", **task)
        project = xml("project", master_url=client.url, dont_request_more_work=True)
        state = xml("client_state", project, *files, work, result)
        (client.folder / "client_state.xml").write_text(state)
        client.start()
        wait_for((client.project / "out").exists, 60)
        text = (client.project / "out").read_text()
        self.assertEqual(science(text), self.expected["own_0"])
        self.assertRegex(json.loads(text)["device"]["name"], "2 threads")
