import multiprocessing
import os
import runpy
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import starwake
from conftest import ROOT, edit, result_of

SHORT_RUN = [0.05, 0.3, 12, 400]


@pytest.fixture
def stripe():
    return starwake.Separation("stripe.txt", "stars.txt.gz", modfit=True, threads=2)


def test_separation_agrees_with_the_command_and_keeps_shapes(stripe):
    command = "starwake-separation -a stripe.txt -s stars.txt.gz -f --memberships m.csv"
    unit = result_of(command)["work_units"][0]
    values = stripe.parameters.values
    assert stripe.likelihood(values) == unit["likelihood"]
    assert isinstance(stripe.likelihood(list(values)), float)
    assert list(stripe.evaluate(values).integrals[1:]) == unit["stream_integrals"]
    table = np.loadtxt("m.csv", delimiter=",", skiprows=1)
    assert np.array_equal(table, np.hstack([stripe.stars, stripe.memberships(values)]))

    models = np.asfortranarray(np.tile(values, (2, 3, 1)))
    models[1, 2, 1] = 0.7
    assert (stripe.likelihood(models) == unit["likelihood"]).tolist() == [[1, 1, 1], [1, 1, 0]]
    assert stripe.evaluate(np.empty((0, 8))).likelihoods.shape == (0, 2)
    assert stripe.parameters.names[3] == "mu1" and list(stripe.parameters.bounds[3]) == [310, 419]
    assert starwake.read_parameters("stripe.lua").bounds is None


def test_nbody_agrees_with_the_command():
    edit(
        "stream.lua",
        "theta = 1,",
        "theta = 1, SimpleOutput = false, MultiOutput = true, OutputFreq = 20,",
    )
    result = result_of(
        "starwake-nbody -f stream.lua -h data.hist -o b.out --reseed 3 0.05 0.3 12 400"
    )
    dwarf = starwake.Nbody(Path("stream.lua"), "data.hist")
    run = dwarf.run(np.array(SHORT_RUN), reseed=3, snapshot_period=20)
    assert (run.likelihood, run.terms) == (result["likelihood"], result["terms"])
    for name, histogram in ("model", run.histogram), ("data", starwake.read_histogram("data.hist")):
        for column, values in histogram.columns.items():
            assert list(values) == result[name][column]

    seen = run.bodies.observe(run.view)
    written = np.loadtxt("b.out", delimiter=",", skiprows=4)[:, [5, 6, 15, 16, 7, 12, 13, 14]]
    assert np.column_stack(list(vars(seen).values())) == pytest.approx(written, abs=1e-12)
    assert list(run.snapshots) == [19, 39]
    read = starwake.read_bodies("39")
    assert read.velocity == pytest.approx(run.snapshots[39].velocity, abs=1e-14)
    assert read.dark.sum() == 200 and list(read.id) == list(range(1, 401))
    assert dwarf.score(run.bodies).likelihood == pytest.approx(run.likelihood, rel=1e-12)
    assert starwake.Nbody("stream.lua", histogram=False).run(SHORT_RUN).histogram is None


def test_faults_are_exceptions_that_name_their_cause(stripe):
    values = stripe.parameters.values
    dwarf = starwake.Nbody("stream.lua")
    bodies = dwarf.run(SHORT_RUN).bodies
    for action, message in [
        (lambda: starwake.read_stars("none-\udce9"), "none-.: cannot be read"),
        (lambda: starwake.Separation("stripe.txt", [1, 2, 3]), "shape"),
        (lambda: starwake.Separation("stripe.txt", [[1, 2, np.nan]]), "star 0 is not finite"),
        (lambda: starwake.Nbody("stream.lua", backend="abacus"), "is not a backend"),
        (lambda: stripe.likelihood(values[:-1]), "not 13"),
        (lambda: stripe.likelihood([]), "not 0"),
        (lambda: stripe.likelihood([values, values * np.nan]), "row 1: a parameter of nan"),
        (lambda: stripe.memberships([values]), "one model"),
        (lambda: dwarf.run([1, -1]), r"stream.lua:\d+: .*radius must be positive"),
        (lambda: dwarf.run("1 2"), "must be a list"),
        (lambda: dwarf.score(replace(bodies, mass=-bodies.mass)), "body 0"),
        (lambda: dwarf.score(replace(bodies, position=bodies.position[:, :2])), "three numbers"),
    ]:
        with pytest.raises(starwake.Error, match=message):
            action()
    with pytest.raises(starwake.DeviceError):
        starwake.Separation("stripe.txt", stripe.stars, backend="opencl", device=99)


def test_notes_go_to_the_logger(caplog):
    edit("stripe.lua", "wedge = 82", "wedge = 82 print('100%s', ...)")
    starwake.read_parameters("stripe.lua", [0.1, np.float32(0.1)])
    assert caplog.messages == ["100%s\t0.1\t0.10000000149011612"]


@pytest.mark.parametrize("where", ["separation", "nbody", "script"])
def test_another_thread_can_run_and_interrupt(stripe, where):
    if where == "script":
        edit(
            "stream.lua",
            "local halo",
            "while given[5] do pcall(string.rep, 'x', 999) end\nlocal halo",
        )
    dwarf = starwake.Nbody("stream.lua", "data.hist", threads=1)
    values = stripe.parameters.values
    short, long = {
        "separation": (
            lambda: stripe.likelihood(values),
            lambda: stripe.likelihood(np.tile(values, (50_000, 1))),
        ),
    }.get(
        where, (lambda: dwarf.run(SHORT_RUN).likelihood, lambda: dwarf.run([500, 0.3, 12, 400, 1]))
    )
    before = short()
    start = time.monotonic()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        long()
    assert time.monotonic() - start < 20, "it ran to its end"
    assert short() == before


def test_threads_and_forked_processes_can_share_an_object(stripe):
    models = [stripe.parameters.values * (1 - i / 100) for i in range(4)]
    expected = list(stripe.likelihood(models))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(stripe.likelihood, models)) == expected
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=lambda: queue.put(stripe.likelihood(models[1])), daemon=True).start()
    assert queue.get(timeout=60) == expected[1]


def test_the_example_recovers_its_stream():
    example = runpy.run_path(str(ROOT / "examples/python/fit_stripe.py"))
    assert example["fit"]().x == pytest.approx([390, 27, 3], abs=1)
