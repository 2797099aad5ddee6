"""The package gives the digests that the C++ tests pin."""

import ctypes
import math
import re
from pathlib import Path

import numpy as np
import pytest
import starwake
import xxhash
from conftest import ROOT, edit, result_of


def pinned_in(path):
    return re.findall(r'"([0-9a-f]{32})"', (ROOT / "tests" / path).read_text())


def digest_of(pieces):
    digest = ""
    for piece in pieces:
        digest = xxhash.xxh3_128_hexdigest(piece, xxhash.xxh3_64_intdigest(digest.encode()))
    return digest


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_separation(backend):
    # What Separation.GivesTheSameBitsEverywhere draws from its generator.
    inputs = np.load(ROOT / "tests/python/pinned_inputs.npz")
    Path("p.lua").write_text(
        "wedge, background, streams = 10, { epsilon = 1, q = 1 }, {}\n"
        "area = {{ r_min = 16, r_max = 22.5, r_steps = 40, mu_min = 200, mu_max = 330,"
        " mu_steps = 60, nu_min = -1.25, nu_max = 1.25, nu_steps = 24 }}"
    )
    pieces = []
    for count, options in (6, {}), (1, {"method": "direct"}), (1, {"power_law": True}):
        stripe = starwake.Separation(
            "p.lua", inputs["stars"], modfit=True, backend=backend, **options
        )
        assert backend in stripe.device
        found = stripe.evaluate(inputs["models"][:count])
        for unit in zip(found.integrals, found.likelihoods, found.likelihood, strict=True):
            pieces += [values.tobytes() for values in unit]
    assert digest_of(pieces) in pinned_in("separation/evaluator_test.cpp")


def test_nbody():
    edit("stream.lua", "3 * radius", "radius^0.3")
    run = starwake.Nbody("stream.lua", "data.hist").run([2, 0.3, 12, 300])
    run.write_bodies("bodies.out", "old-lbr")
    scores = {"": run.likelihood} | {f"_{name}": value for name, value in run.terms.items()}
    tags = "".join(
        f"<search_likelihood{k}>{v:.15f}</search_likelihood{k}>\n" for k, v in scores.items()
    )
    digest = digest_of([tags.encode(), Path("bodies.out").read_bytes()])
    assert digest in pinned_in("nbody/command_test.cpp")


def test_the_processs_rounding_mode_changes_nothing_and_is_kept():
    def scores():
        stripe = starwake.Separation("stripe.lua", "stars.txt.gz", modfit=True)
        run = starwake.Nbody("stream.lua", "data.hist").run(["0.02", "0.3", 12, 200])
        return stripe.likelihood(stripe.parameters.values), run.likelihood

    expected = scores()
    libm = ctypes.CDLL("libm.so.6")
    # FE_TOWARDZERO of x86-64, or of Arm.
    assert libm.fesetround(0xC00) == 0 or libm.fesetround(0xC00000) == 0
    try:
        found, mode = scores(), libm.fegetround()
    finally:
        libm.fesetround(0)
    assert found == expected and mode != 0


def test_luas_power_is_the_commands_and_not_the_c_librarys():
    bases = [1 + i / 7 for i in range(1, 400)]
    # Lua's compiler works out the powers of constants, and its interpreter the others.
    streams = "".join(
        f"{{ epsilon = 0, mu = {x}^1.3, r = tonumber('{x}')^1.3, theta = 0, phi = 0, sigma = 1 }},"
        for x in bases
    )
    edit("stripe.lua", "area =", f"streams = {{ {streams} }}\narea =")
    values = starwake.read_parameters("stripe.lua").values
    for powers in values[3::6], values[4::6]:
        of_the_c_library = [math.pow(x, 1.3) for x in bases]
        assert powers == pytest.approx(of_the_c_library, rel=1e-15)
        assert list(powers) != of_the_c_library
    edit(
        "stripe.lua",
        "area =",
        "area = {{ r_min = 16, r_max = 17, r_steps = 1, mu_min = 0, mu_max = 1,"
        " mu_steps = 1, nu_min = 0, nu_max = 1, nu_steps = 1 }}\nunused =",
    )
    Path("one.txt").write_text("1 2 3")
    result = result_of("starwake-separation -a stripe.lua -s one.txt")
    assert list(values) == result["work_units"][0]["parameters"]
