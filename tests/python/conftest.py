import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with the examples' files in it."""
    for app in ("nbody", "separation"):
        shutil.copytree(ROOT / "examples" / app, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def result_of(command):
    program, *words = command.split()
    # A subcommand's name comes before its options.
    first = next(i for i, word in enumerate(words) if word.startswith("-"))
    subprocess.run([program, *words[:first], "--result", "r.json", *words[first:]], check=True)
    return json.loads(Path("r.json").read_text())


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
