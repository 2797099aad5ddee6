"""The client's side of one slot, so that a test can choose the moment of a message."""

import mmap
import os
import re
from pathlib import Path

from support import wait_for

CHANNEL = 1024
CONTROL, STATUS = 0, 5 * CHANNEL


class Slot:
    """Makes the folder `slot`, with the working folder as the project's."""

    def __init__(self, **task):
        self.folder = Path("slot")
        self.folder.mkdir(exist_ok=True)
        for name in [*(p.name for p in Path().iterdir() if p.is_file()), "r.json"]:
            (self.folder / name).write_text(f"<soft_link>../{name}</soft_link>\n")
        task = {
            "authenticator": "the-account-key",
            "client_pid": os.getpid(),
            "shm_key": -1,
            "ncpus": 1,
            "checkpoint_period": 300,
        } | task
        elements = "".join(f"<{tag}>{value}</{tag}>\n" for tag, value in task.items())
        (self.folder / "init_data.xml").write_text(f"<app_init_data>\n{elements}</app_init_data>\n")
        with open(self.folder / "boinc_mmap_file", "w+b") as file:
            file.truncate(8 * CHANNEL)
            self.memory = mmap.mmap(file.fileno(), 0)

    def send(self, message):
        """Returns once the app's library has taken it."""
        text = f"<{message}/>\0".encode()
        self.memory[CONTROL + 1 : CONTROL + 1 + len(text)] = text
        self.memory[CONTROL] = 1
        wait_for(lambda: self.memory[CONTROL] == 0)

    def status(self):
        """The waiting status message, if there is one."""
        if self.memory[STATUS] == 0:
            return {}
        text = self.memory[STATUS + 1 : STATUS + CHANNEL].partition(b"\0")[0].decode()
        self.memory[STATUS] = 0
        return {tag: float(value) for tag, value in re.findall(r"<(\w+)>(.+)</", text)}

    def has(self, name):
        return (self.folder / name).exists()

    def read(self, name):
        return (self.folder / name).read_text()
