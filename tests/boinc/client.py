"""Debian's BOINC client, offline. It must be run in a network namespace of its own."""

import fcntl
import os
import socket
import struct
import subprocess
from pathlib import Path

from scheduler import xml

OPTIONS = """no_info_fetch dont_contact_ref_site suppress_net_info skip_cpu_benchmarks dont_use_vbox
    no_alt_platform allow_multiple_clients report_results_immediately use_all_gpus"""
PREFERENCES = "run_if_user_active run_gpu_if_user_active run_on_batteries leave_apps_in_memory"


def raise_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("the client may have no network but loopback; use `unshare -rn`")
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


class Client:
    def __init__(self, folder, url, env):
        raise_loopback()
        self.folder, self.url = Path(folder), url
        self.env = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()} | env
        site = url.removeprefix("http://").strip("/").replace(":", "_").replace("/", "_")
        self.project = self.folder / "projects" / site
        self.project.mkdir(parents=True)
        options = dict.fromkeys(OPTIONS.split(), 1)
        options |= {"ncpus": 4, "max_file_xfers": 40, "max_file_xfers_per_project": 40}
        preferences = dict.fromkeys(PREFERENCES.split(), 1)
        preferences |= {"suspend_cpu_usage": 0, "disk_interval": 1, "disk_min_free_gb": 0}
        for name, text in {
            "cc_config.xml": xml("cc_config", xml("options", **options)),
            "global_prefs_override.xml": xml("global_preferences", **preferences),
            "gui_rpc_auth.cfg": "test",
            f"account_{site}.xml": xml("account", master_url=url, authenticator="key"),
        }.items():
            (self.folder / name).write_text(text)

    def start(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                ["boinc", "--dir", self.folder.absolute()], env=self.env, stdout=log, stderr=log
            )

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def command(self, *words):
        line = ["boinccmd", "--host", "127.0.0.1", "--passwd", "test", *words]
        return subprocess.run(line, cwd=self.folder, capture_output=True, text=True).stdout

    def tasks(self):
        """What the client says of each task, by name."""
        blocks = self.command("--get_tasks").split(") -----------\n")[1:]
        rows = ([line.strip().partition(": ") for line in block.splitlines()] for block in blocks)
        return {t["name"]: t for t in ({k: v for k, _, v in row} for row in rows)}
