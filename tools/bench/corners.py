#!/usr/bin/env python3
"""Times every feature at a tenth and at ten times its usual size, on inputs made from a seed.

Prints CPU seconds of whole processes on one thread, as a command, in a BOINC slot and in Python
(less the import), and the command's peak memory at the large size.
"""

from __future__ import annotations

import argparse
import gzip
import os
import random
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from run import EXAMPLE, FEATURES, Timing, timed

USUAL_BODIES, USUAL_STARS, USUAL_CANDIDATES = 40_000, 100_000, 100
STRIPE = EXAMPLE.parent / "separation" / "stripe.lua"


@dataclass(frozen=True)
class Job:
    """Runs in a folder that has the files, and the shared inputs that the command names."""

    command: str
    python: str = ""
    files: dict[str, str] = field(default_factory=dict)


def script(*changes: tuple[str, str]) -> dict[str, str]:
    text = (EXAMPLE / "stream.lua").read_text()
    for pattern, replacement in changes:
        text, found = re.subn(pattern, replacement, text, count=1)
        assert found, pattern
    return {"s.lua": text}


def settings(text: str) -> tuple[str, str]:
    return "theta = 1,", f"theta = 1, {text},"


def steps(count: int) -> tuple[str, str]:
    return settings(f"Nstep_control = true, Ntsteps = {count}")


def bodies_from(call: str) -> tuple[str, str]:
    return r"(?s)return predefinedModels.*?\n  }", f"return {call}"


def generator(name: str, keys: str) -> tuple[str, str]:
    shared = "nbody = count, position = position, velocity = velocity, prng = DSFMT.create(3)"
    return bodies_from(f"predefinedModels.{name}{{ {shared}, {keys} }}")


def dwarf(profile: str, keys: str = "") -> tuple[str, str]:
    one = f"Dwarf.{profile}{{ mass = mass, scaleLength = radius, {keys} }}"
    return generator("mixeddwarf", f"nbody_baryon = count, comp1 = {one}, comp2 = {one}")


VERSION_196 = [
    ('"1.93"', '"1.96"'),
    ("eps2 = .*", "eps2 = { 1e-4, 1e-4, 1e-4 }, MomentumSigma = 2.5, MomentumCorrect = 1.111,"),
]
LUA_BODIES = """(function() local all, r = {}, DSFMT.create(3)
  for i = 1, count do all[i] = Body.create{ mass = mass / count, velocity = velocity,
    position = position + r:randomVector(radius * r:random()) } end return all end)()"""
GENERATORS = {
    "plummer": [generator("plummer", "mass = mass, scaleRadius = radius")],
    "nfw": [generator("nfw", "mass = mass, rho_0 = 30, scaleRadius = radius")],
    "hernq": [generator("hernq", "mass = mass, radius = radius, a = 1")],
    "two Plummer components": [],
    "Dwarf.nfw": [dwarf("nfw")],
    "Dwarf.cored": [dwarf("cored", "r1 = 0.3, rc = 0.2")],
    "Dwarf.king": [*VERSION_196, dwarf("king", "W0 = 7")],
    "Body.create": [bodies_from(LUA_BODIES)],
}
LUA_FIELD = (
    r"(?s)function makePotential.*?\nend\n(.*)local position, velocity = .*?\n  }",
    "function makePotential() return function(x, y, z) local k = -1e4 / (x*x + y*y + z*z + 144)"
    r" return k*x, k*y, k*z end end\n\1"
    "local position, velocity = Vector.create(20, 0, 0), Vector.create(0, 100, 0)",
)
CLOUD = "LMCmass = 4e5, LMCscale = 15, LMCDynaFric = true, coulomb_log = 0.5"
WITH_CLOUD = [
    settings(f"LMC = true, {CLOUD}"),
    (
        "reverseOrbit{",
        f"reverseOrbit_LMC{{ {CLOUD}, ftime = time, LMCposition = Vector.create(-1, -41, -28),"
        " LMCvelocity = Vector.create(-57, -226, 221),",
    ),
]


def nbody(options: str, bodies: int, python: str, *changes: tuple[str, str], time: float) -> Job:
    """`python` may use `dwarf`, and `given`, the script's arguments."""
    given = [time, 0.23, 9, bodies]
    data = "'data.hist'" if "-h " in options else "None"
    start = f"dwarf = starwake.Nbody('s.lua', {data}, backend='cpu', threads=1); given = {given}; "
    command = f"starwake-nbody -f s.lua -e 1 {options} {' '.join(map(str, given))}"
    return Job(command, python and start + python, script(*changes))


def grid_job(bins: tuple[int, int], window_steps: int) -> Job:
    """A cloud that hardly moves, so that no step of the window can be passed over."""
    draw = random.Random(3)
    rows = [(i, j) for i in range(bins[0]) for j in range(bins[1])]
    counts = [draw.randrange(5, 25) for _ in rows]
    total = sum(counts)
    text = f"n = {total}\nmassPerParticle = 0.001\n" + "".join(
        f"1 {(i + 0.5) * 60 / bins[0] - 30} {(j + 0.5) * 30 / bins[1] - 15} {c / total} 0.01\n"
        for (i, j), c in zip(rows, counts, strict=True)
    )
    job = nbody(
        "-h data.hist",
        USUAL_BODIES,
        "dwarf.run(given)",
        steps(window_steps),
        settings("useBestLike = true, BestLikeStart = 0"),
        ("useBetaDisp = .*", "useBetaDisp = false,"),
        ("lambdaBins = 20", f"lambdaBins = {bins[0]}"),
        ("betaBins = 1", f"betaBins = {bins[1]}"),
        generator("plummer", "mass = mass, scaleRadius = 4"),
        time=0.01,
    )
    return Job(job.command, job.python, job.files | {"data.hist": text})


def nbody_jobs(scale: float) -> Iterator[tuple[str, Job]]:
    count = int(USUAL_BODIES * scale)
    run = "dwarf.run(given)"

    def short(options: str, python: str, length: int, *changes: tuple[str, str]) -> Job:
        return nbody(options, count, python, *changes, steps(length), time=0.01)

    yield "start-up, n-body", nbody("-t", int(10 * scale) + 2, run, steps(1), time=0.01)
    for name, changes in GENERATORS.items():
        yield f"bodies: {name}", short("-t", run, 0, *changes)
    for name, change in (FEATURES | {"Lua": LUA_FIELD}).items():
        if name != "scored":
            yield f"10 steps: {name}", short("-t", run, 10, change)
    for name, change in FEATURES.items():
        if name != "scored":
            job = nbody("-t", 10, run, change, *WITH_CLOUD, steps(0), time=min(4 * scale, 12))
            yield f"LMC's reverse orbit: {name}", job
    yield "write bodies", short("-o out", f"{run}.write_bodies('out', 'simple')", 0)
    full = settings("SimpleOutput = false")
    yield (
        "write bodies, all columns",
        short("-o out", f"{run}.write_bodies('out', 'full')", 0, full),
    )
    manual = bodies_from(f'predefinedModels.manual_bodies{{ body_file = "bodies-{count}" }}')
    yield "read bodies", short(f"-t # bodies-{count}", run, 0, manual)
    yield "10 steps with checkpoints", short("-t --checkpoint-interval 1e-9", "", 10)
    snapshots = settings("MultiOutput = true, OutputFreq = 1")
    yield (
        "10 steps with snapshots",
        short("-t", "dwarf.run(given, snapshot_period=1)", 10, snapshots),
    )
    yield "10 scored steps, one β bin", grid_job((int(50 * scale), 1), 10)
    yield "10 scored steps, several β bins", grid_job((10, 3) if scale < 1 else (100, 34), 10)


def separation_jobs(scale: float) -> Iterator[tuple[str, Job]]:
    stars = f"stars-{int(USUAL_STARS * scale)}"
    draw = random.Random(3)

    def job(options: str, python: str, name: str = stars, keys: str = "", more: str = "") -> Job:
        start = f"s = starwake.Separation('p.lua', '{name}', backend='cpu', threads=1, {keys}); "
        return Job(
            f"starwake-separation -a p.lua -s {name} {options}",
            python and f"{start}v = s.parameters.values; {python}",
            {"p.lua": STRIPE.read_text() + more},
        )

    def stream() -> list[float]:
        limits = [(-3, 0), (310, 419), (5, 50), (0, 3), (0, 3), (0.3, 6)]
        return [draw.uniform(*limit) for limit in limits]

    score = "s.likelihood(v)"
    yield "start-up, separation", job("", score, "stars-10")
    yield "stars", job("", score)
    yield "stars, gzipped", job("", score, f"{stars}.gz")
    yield "stars, named columns", job("", score, f"{stars}.csv")
    yield "power law", job("-y", score, keys="power_law=True")
    yield "memberships", job("--memberships out", "s.memberships(v)")
    yield "assignment", job("-o out -e 1", "")
    tubes = "".join(
        "{{ epsilon = {}, mu = {}, r = {}, theta = {}, phi = {}, sigma = {} }},".format(*stream())
        for _ in range(max(1, int(3 * scale)))
    )
    yield "streams", job("", score, f"stars-{USUAL_STARS}", more=f"streams = {{ {tubes} }}")
    cut = "{{ r_min = 16, r_max = 22, r_steps = 700, mu_min = {}, mu_max = {}, mu_steps = 20,"
    cut += " nu_min = -1, nu_max = 1, nu_steps = 320 }}"
    cuts = "".join(
        f"area[{k + 2}] = {cut.format(312 + 3 * k, 313 + 3 * k)}\n" for k in range(int(3 * scale))
    )
    yield "cuts", job("", score, "stars-10", more=cuts)
    rows = [[0.99, 0.6, *stream(), *stream()] for _ in range(int(USUAL_CANDIDATES * scale))]
    many = job("--candidates c --result r", "s.likelihood(numpy.loadtxt('c'))", "stars-1000")
    table = "".join(" ".join(map(repr, row)) + "\n" for row in rows)
    yield "candidates", Job(many.command, many.python, many.files | {"c": table})
    catalogue = f"starwake histogram -c {stars}.csv -f s.lua --star-mass 5 -z out"
    yield (
        "catalogue",
        Job(
            catalogue,
            files=script(
                ("-30, lambdaEnd = 30", "-180, lambdaEnd = 180"),
                ("-15, betaEnd = 15", "-90, betaEnd = 90"),
            ),
        ),
    )


def shared_input(name: str, folder: Path) -> None:
    """stars-N, stars-N.gz, stars-N.csv or bodies-N. Streamed, to keep this process small."""
    kind, count, suffix = re.findall(r"(\w+)-(\d+)(.*)", name)[0]
    draw = random.Random(3)
    real = [
        [float(value) for value in line.split()]
        for line in gzip.decompress(STRIPE.with_name("stars.txt.gz").read_bytes()).splitlines()[1:]
    ]
    with gzip.open(folder / name, "wt", 1) if suffix == ".gz" else (folder / name).open("w") as out:
        out.write("id,b,l,distance\n" if suffix == ".csv" else "")
        for i in range(int(count)):
            l_deg, b_deg, r = (value + draw.uniform(0, 0.1) for value in draw.choice(real))
            if kind == "bodies":
                out.write(f"1 {i} {' '.join(str(draw.gauss(9, 1)) for _ in range(6))} 1e-4\n")
            elif suffix == ".csv":
                out.write(f"s{i},{b_deg:.6f},{l_deg:.6f},{r:.6f}\n")
            else:
                out.write(f"{l_deg:.6f} {b_deg:.6f} {r:.6f}\n")


def make_slot(folder: Path) -> None:
    task = f"<client_pid>{os.getpid()}</client_pid>\n<shm_key>-1</shm_key>\n<ncpus>1</ncpus>\n"
    (folder / "init_data.xml").write_text(f"<app_init_data>\n{task}</app_init_data>\n")
    (folder / "boinc_mmap_file").write_bytes(bytes(8192))


def time_job(job: Job, options: argparse.Namespace, shared: Path) -> dict[str, float]:
    def in_new_folder(words: list[str], prepare: Callable[[Path], None] | None = None) -> Timing:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for file, text in job.files.items():
                (folder / file).write_text(text)
            for file in re.findall(r"(?:stars|bodies)-\d\S*", job.command):
                if not (shared / file).exists():
                    shared_input(file, shared)
                (folder / file).hardlink_to(shared / file)
            if prepare:
                prepare(folder)
            return timed(words, folder)

    program, *words = shlex.split(re.sub(r"# \S+", "", job.command))
    is_app = program != "starwake"
    command = [str(options.bin / program), *(["--backend=cpu"] if is_app else []), *words]
    plain = in_new_folder(command)
    figures = {"command": plain.cpu_seconds, "MB": plain.megabytes}
    if is_app and "boinc" in options.also:
        figures["BOINC"] = in_new_folder(command, make_slot).cpu_seconds
    if job.python and "python" in options.also:
        code = f"import numpy, starwake, time; start = time.process_time(); {job.python}"
        code += "; print(time.process_time() - start)"
        figures["Python"] = float(in_new_folder([sys.executable, "-c", code]).output.split()[-1])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=lambda text: Path(text).resolve(), default="build/bin")
    parser.add_argument("--only", default="", help="a regular expression for the features")
    parser.add_argument("--also", nargs="*", choices=["boinc", "python"], default=[])
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    small, large = ({**dict(nbody_jobs(s)), **dict(separation_jobs(s))} for s in (0.1, 10))
    print(f"{'':44} {'command':>15} {'BOINC':>15} {'Python':>15} {'MB':>6}")
    with tempfile.TemporaryDirectory() as shared:
        for name in filter(re.compile(options.only).search, small):
            sizes = [time_job(jobs[name], options, Path(shared)) for jobs in (small, large)]
            cells = [
                f"{figures[way]:7.3f}" if way in figures else " " * 7
                for way in ("command", "BOINC", "Python")
                for figures in sizes
            ]
            print(f"{name:44}", *cells, f"{sizes[1]['MB']:6.0f}", flush=True)


if __name__ == "__main__":
    main()
