#!/usr/bin/env python3
"""Times a command in a BOINC slot, with the files of the working folder as its inputs.

benchmark.py progress COMMAND...   the largest gap between the share shown and that of the time
benchmark.py latency COMMAND...    seconds from the client's message to a pause, and to an exit
"""

import os
import random
import shutil
import subprocess
import sys
import time

from slot import Slot
from support import cpu_seconds, wait_for

THREADS, TRIALS = 32, 10


def progress(command):
    slot = Slot()
    process = subprocess.Popen(command, cwd=slot.folder)
    start, shown = time.monotonic(), []
    while "search_likelihood" not in (slot.read("stderr.txt") if slot.has("stderr.txt") else ""):
        assert process.poll() is None, slot.read("stderr.txt")
        if status := slot.status():
            shown.append((time.monotonic() - start, status.get("fraction_done", 0)))
        time.sleep(0.05)
    seconds, used = time.monotonic() - start, cpu_seconds(process.pid)
    process.wait()
    assert [share for _, share in shown] == sorted(share for _, share in shown)
    gap = max((share - at / seconds for at, share in shown), key=abs)
    print(f"{seconds:.1f} s, {used:.1f} s of CPU; the largest gap is {100 * gap:+.1f} points")


def running_threads(pid):
    tasks = f"/proc/{pid}/task"
    return sum(") R " in open(f"{tasks}/{thread}/stat").read() for thread in os.listdir(tasks))


def latency(command):
    draw, pauses, quits = random.Random(1), [], []
    for _ in range(TRIALS):
        slot = Slot(ncpus=THREADS)
        process = subprocess.Popen(command, cwd=slot.folder)
        time.sleep(draw.uniform(0.1, 2))
        start = time.monotonic()
        slot.send("suspend")
        last_busy = time.monotonic()
        # Two threads wake briefly many times a second, so being busy takes two samples in a row.
        was_busy = True
        while time.monotonic() < last_busy + 0.5:
            used = cpu_seconds(process.pid)
            time.sleep(0.02)
            is_busy = cpu_seconds(process.pid) > used or running_threads(process.pid) > 2
            last_busy = time.monotonic() if is_busy and was_busy else last_busy
            was_busy = is_busy
        pauses.append(last_busy - start)
        slot.send("resume")
        time.sleep(draw.uniform(0.1, 1))
        start = time.monotonic()
        slot.send("quit")
        wait_for(lambda process=process: process.poll() == 0)
        quits.append(time.monotonic() - start)
    for name, times in ("pause", sorted(pauses)), ("quit", sorted(quits)):
        print(f"{name}: median {times[TRIALS // 2]:.2f} s, worst {times[-1]:.2f} s")


if len(sys.argv) < 3 or os.path.exists("slot"):
    sys.exit(__doc__ + "\nThe working folder must have no `slot`.")
try:
    {"progress": progress, "latency": latency}[sys.argv[1]](sys.argv[2:])
finally:
    shutil.rmtree("slot", ignore_errors=True)
