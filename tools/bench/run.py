#!/usr/bin/env python3
"""Times whole processes, beside a peer if its path is given. docs/performance.md has the results.

A work unit is a folder with its inputs and a file `args` that holds its command line.
A force peer is run as `PEER BODIES THETA EPS2 OUT`: it reads x, y, z and mass as doubles, prints
its milliseconds for forces with tree build, and writes three doubles for each body.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def timed(command: list[str], folder: Path) -> Timing:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if status != 0:
        raise SystemExit(f"{shlex.join(command)} failed:\n{output}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def median_of(runs: int, command: list[str], folder: Path) -> Timing:
    return sorted((timed(command, folder) for _ in range(runs)), key=lambda t: t.seconds)[runs // 2]


def report(row: Row) -> None:
    short = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in row.items()}
    print(json.dumps(short), flush=True)


def linked_copy(work_unit: Path, scratch: Path) -> tuple[Path, list[str]]:
    """A writable folder that stands for the work unit, and the unit's arguments."""
    folder = scratch / "unit"
    folder.mkdir()
    for source in work_unit.iterdir():
        (folder / source.name).symlink_to(source)
    for sibling in work_unit.parent.iterdir():
        (scratch / sibling.name).symlink_to(sibling)
    return folder, shlex.split((work_unit / "args").read_text())


def separation(options: argparse.Namespace, scratch: Path) -> None:
    folder, given = linked_copy(options.work_unit, scratch)
    ours = [str(options.bin / "starwake-separation"), *options.extra, "-i"]
    stars = given[given.index("-s") + 1]
    # Streamed, because a child's peak memory counts from its parent's.
    with (folder / "ten").open("w") as ten:
        for copy in range(10):
            with (folder / stars).open() as rows:
                count = int(rows.readline())
                ten.write("" if copy else f"{10 * count}\n")
                ten.writelines(rows)
    for name, more in (("as given", []), ("-y", ["-y"]), ("ten times the stars", ["-s", "ten"])):
        mine = median_of(11, ours + given + more, folder)
        row: Row = {"work": name, "seconds": mine.seconds, "MB": mine.megabytes}
        if options.peer and "ten" not in more:
            row["peer"] = timed([str(options.peer), "-i", *given, *more], folder).seconds
            row["ratio"] = row["peer"] / mine.seconds
        report(row)

    inputs = given[: given.index("-np")]
    bench = [str(options.bin / "starwake-bench"), "separation", *inputs, "--print", "--draws=300"]
    draws = [json.loads(line) for line in timed(bench, folder).output.splitlines()]
    times = sorted(timed(ours + inputs + [repr(v) for v in d], folder).seconds for d in draws)
    report({"work": "random", "median": times[150], "p99": times[296], "worst": times[-1]})


def nbody(options: argparse.Namespace, scratch: Path) -> None:
    folder, given = linked_copy(options.work_unit, scratch)
    if options.replace:
        given[given.index(options.replace[0])] = options.replace[1]
    programs = {"starwake": [str(options.bin / "starwake-nbody"), *options.extra]}
    if options.peer:
        programs["peer"] = [str(options.peer), "--nthreads", "1"]
    for name, program in programs.items():
        run = timed([*program, "-t", *given], folder)
        evolution = float(re.findall(r"<run_time> (\S+)", run.output)[0])
        report(
            {"program": name, "seconds": run.seconds, "evolution": evolution, "MB": run.megabytes}
        )


EXAMPLE = Path(__file__).parents[2] / "examples" / "nbody"
# Each replaces the first match of a pattern in the example's script.
FEATURES = {
    "plain": ("theta = 1,", "theta = 1,"),
    "scored": ("theta = 1,", "theta = 1, useBestLike = true, BestLikeStart = 0,"),
    "bar": (
        "Disk.none{.*}",
        "Disk.orbitingBar{ mass = 3e4, scaleLength = 5, patternSpeed = 39, startAngle = 0.5 }",
    ),
    "exponential": ("miyamotoNagai", "doubleExponential"),
    "freeman": ("Disk.miyamotoNagai{.*}", "Disk.freeman{ mass = 4e5, scaleLength = 3 }"),
    "nfw": ("Halo.logarithmic{.*}", "Halo.nfwmass{ mass = 2e6, scaleLength = 16 }"),
    "allen-santillan": (
        "Halo.logarithmic{.*}",
        "Halo.allenSantillan{ mass = 1e5, scaleLength = 2, gamma = 2.02, lambda = 200 }",
    ),
    "caustic": ("Halo.logarithmic{.*}", "Halo.caustic{ vhalo = 74, scaleLength = 12 }"),
}


def features(options: argparse.Namespace, scratch: Path) -> None:
    for name in options.only:
        script = re.sub(*FEATURES[name], (EXAMPLE / "stream.lua").read_text(), count=1)
        (scratch / "s.lua").write_text(script)
        command = [str(options.bin / "starwake-nbody"), *options.extra, "-i", "-f", "s.lua"]
        command += ["-h", str(EXAMPLE / "data.hist"), "--result", "r.json"]
        timed([*command, str(options.time), "0.3", "12", str(options.count)], scratch)
        result = json.loads((scratch / "r.json").read_text())
        report({"feature": name, "ms": 1e3 * result["timings"]["compute"] / result["steps"]})


def launches(options: argparse.Namespace, scratch: Path) -> None:
    """The durations of a command's OpenCL launches, by the device's own clock."""
    layer = (options.bin.parent / "tests" / "libstarwake-test-layer.so").resolve(strict=True)
    os.environ.update(OPENCL_LAYERS=str(layer), LAYER_LAUNCHES=str(scratch / "launches"))
    timed(options.command, Path.cwd())
    rows = [line.split() for line in (scratch / "launches").read_text().splitlines()]
    times = sorted((1e3 * float(seconds), kernel) for kernel, seconds in rows)
    long = [ms for ms, _ in times if ms > 1] or [0.0]
    report(
        {"launches": len(times), "p99_ms": times[len(times) * 99 // 100][0]}
        | {"p99_of_those_over_1_ms": long[len(long) * 99 // 100]}
        | {"worst_ms": times[-1][0], "worst": times[-1][1]}
    )


def forces(options: argparse.Namespace, scratch: Path) -> None:
    eps2 = str(options.eps2)
    for count in options.counts:
        bench = [str(options.bin / "starwake-bench"), "step", f"--count={count}", f"--eps2={eps2}"]
        for theta in options.thetas:
            command = [*bench, f"--theta={theta}", f"--steps={options.steps}", *options.extra]
            report(
                {"program": "Starwake", "theta": theta} | json.loads(timed(command, scratch).output)
            )
        timed([*bench, "--export=bodies"], scratch)
        for theta in options.peer_thetas if options.peer else []:
            ms = float(
                timed([str(options.peer), "bodies", str(theta), eps2, "out"], scratch).output
            )
            errors = json.loads(timed([*bench, "--errors-of=out"], scratch).output)
            report({"program": options.peer.name, "theta": theta, "ms": ms} | errors)


DRIFT_EPS2 = 0.0143
DRIFT_SCRIPT = """
function makeContext()
  local settings = { timeEvolve = %(time)s, timestep = 0.000514, eps2 = %(eps2)s, theta = 1 }
  for _, q in ipairs{ "Beta", "Vel", "Dist", "PM" } do
    settings[q .. "Sigma"], settings[q .. "Correct"] = 2.5, 1.111
  end
  return NBodyCtx.create(settings)
end
function makePotential() return nil end
function makeHistogram() return HistogramParams.create() end
function makeBodies()
  return predefinedModels.%(bodies)s
end
"""
DRIFT_DWARF = """mixeddwarf{ nbody = 4000, prng = DSFMT.create(argSeed),
    comp1 = Dwarf.plummer{ mass = 12, scaleLength = 0.2 }, position = Vector.create(1.3, 0.7, -2.1),
    comp2 = Dwarf.plummer{ mass = 48, scaleLength = 0.8 }, velocity = Vector.create() }"""


def read_bodies(path: Path) -> list[list[float]]:
    return [[float(v) for v in line.split(",")] for line in path.read_text().splitlines()[4:]]


def energy_and_motion(bodies: list[list[float]]) -> tuple[float, list[float]]:
    """The total energy, and the velocity of the centre of mass."""
    points = [(body[2:5], body[8]) for body in bodies]
    energy = sum(body[8] * math.hypot(*body[5:8]) ** 2 / 2 for body in bodies)
    for i, (x, m) in enumerate(points):
        energy -= m * sum(n / math.sqrt(math.dist(x, y) ** 2 + DRIFT_EPS2) for y, n in points[:i])
    masses = [m for _, m in points]
    return energy, [statistics.fmean([b[5 + k] for b in bodies], masses) for k in range(3)]


def drift(options: argparse.Namespace, scratch: Path) -> None:
    ours = [str(options.bin / "starwake-nbody"), *options.extra]

    def evolve(program: list[str], time: float, bodies: str) -> list[list[float]]:
        script = DRIFT_SCRIPT % {"time": time, "eps2": DRIFT_EPS2, "bodies": bodies}
        (scratch / "s.lua").write_text(script)
        timed([*program, "-f", "s.lua", "-o", "out", "-i", "-e", str(options.seed)], scratch)
        return read_bodies(scratch / "out")

    start = evolve(ours, 1e-9, DRIFT_DWARF)
    rows = (f"{-1 if b[0] else 1} {b[1]:.0f} {' '.join(map(repr, b[2:]))}\n" for b in start)
    (scratch / "start").write_text("".join(rows))
    energy, motion = energy_and_motion(start)
    programs = {"starwake": ours} | ({"peer": [str(options.peer), "-n1"]} if options.peer else {})
    for name, program in programs.items():
        now, moving = energy_and_motion(evolve(program, 4, 'manual_bodies{ body_file = "start" }'))
        report({"program": name, "energy": now / energy - 1, "velocity": math.dist(motion, moving)})


def plot(options: argparse.Namespace, _: Path) -> None:
    from matplotlib import pyplot

    rows = [json.loads(line) for path in options.results for line in path.read_text().splitlines()]
    panels = sorted({row["bodies"] for row in rows})
    figure, axes = pyplot.subplots(1, len(panels), figsize=(4.2 * len(panels), 3.6), squeeze=False)
    for bodies, axis in zip(panels, axes[0], strict=True):
        for program in dict.fromkeys(row["program"] for row in rows):
            own = [row for row in rows if (row["program"], row["bodies"]) == (program, bodies)]
            axis.loglog([r["ms"] for r in own], [r["median"] for r in own], "o-", label=program)
        axis.set(title=f"{bodies:,} bodies", xlabel="milliseconds", ylabel="median force error")
        axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
        axis.grid(True, which="both", alpha=0.25)
        axis.legend()
    figure.tight_layout()
    figure.savefig(options.output, dpi=110)


def main() -> None:
    def resolved(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    subs = {}
    for action in (separation, nbody, features, launches, forces, drift, plot):
        sub = subs[action.__name__] = commands.add_parser(action.__name__)
        sub.set_defaults(action=action)
        sub.add_argument("--bin", type=resolved, default="build/bin")
        sub.add_argument("--peer", type=resolved)
        sub.add_argument(
            "--with", dest="extra", type=shlex.split, default="--backend cpu --nthreads 1"
        )
    for name in ("separation", "nbody"):
        subs[name].add_argument("work_unit", type=resolved)
    subs["nbody"].add_argument("--replace", nargs=2, help="an argument, and what to give instead")
    subs["features"].add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    subs["features"].add_argument("--count", type=int, default=40_000)
    subs["features"].add_argument("--time", type=float, default=0.1, help="in Gyr")
    subs["launches"].add_argument("command", nargs=argparse.REMAINDER)
    subs["forces"].add_argument("--counts", type=int, nargs="+", default=[40_000, 400_000])
    subs["forces"].add_argument("--thetas", type=float, nargs="+", default=[1, 0.85, 0.72, 0.6])
    subs["forces"].add_argument(
        "--peer-thetas", type=float, nargs="+", default=[1, 0.85, 0.7, 0.55, 0.4]
    )
    subs["forces"].add_argument("--steps", type=int, default=3)
    subs["forces"].add_argument("--eps2", type=float, default=1.6e-7, help="squared softening")
    subs["drift"].add_argument("--seed", type=int, default=1)
    subs["plot"].add_argument("output", type=Path)
    subs["plot"].add_argument("results", type=Path, nargs="+", help="what `forces` printed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.action(options, Path(scratch))


if __name__ == "__main__":
    main()
