#!/usr/bin/env python3
"""Compares what the scattering example printed with sasmodels in double precision."""

import argparse
import time

import numpy as np
from sasmodels.core import load_model
from sasmodels.direct_model import call_kernel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern")
    parser.add_argument("--points", type=int, default=32)
    parser.add_argument("--every", type=int, default=1, help="check only every Nth pixel")
    options = parser.parse_args()
    qx, qy, ours = np.ascontiguousarray(np.loadtxt(options.pattern)[:: options.every].T)

    settings: dict[str, float] = {"sld": 4, "sld_solvent": 1, "scale": 1, "background": 0}
    for name, mean, spread in (
        ("radius_polar", 200, 0.1),
        ("radius_equatorial", 50, 0.1),
        ("theta", 60, 10),
        ("phi", 30, 10),
    ):
        settings |= {name: mean, f"{name}_pd": spread}
        settings |= {f"{name}_pd_n": options.points, f"{name}_pd_nsigma": 3}
    kernel = load_model("ellipsoid", dtype="double!").make_kernel([qx, qy])
    start = time.process_time()
    theirs = call_kernel(kernel, settings, cutoff=0)
    seconds = time.process_time() - start
    worst = np.max(np.abs(ours / theirs - 1))
    print(f"{len(ours)} pixels: worst relative error {worst:.2g}; sasmodels took {seconds:.1f} s")


if __name__ == "__main__":
    main()
