"""Finds a stream's place and width with SciPy, and draws the stars that belong to it."""

from pathlib import Path

import numpy as np
import starwake
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, differential_evolution
from starwake.plot import stripe_figure

FOLDER = Path(__file__).parents[1] / "separation"
BOUNDS = {"mu1": (360, 419), "r1": (15, 45), "sigma1": (1, 8)}

stripe = starwake.Separation(FOLDER / "stripe.txt", FOLDER / "stars.txt.gz", modfit=True)


def models_of(guesses: NDArray[np.float64]) -> NDArray[np.float64]:
    """The file's values, with each row of guesses in place of the free ones."""
    models = np.tile(stripe.parameters.values, (len(guesses), 1))
    models[:, [stripe.parameters.names.index(name) for name in BOUNDS]] = guesses
    return models


def fit() -> OptimizeResult:
    # SciPy hands over a whole generation, one guess a column, and Starwake scores it in one call.
    return differential_evolution(
        lambda columns: -stripe.likelihood(models_of(columns.T)),
        list(BOUNDS.values()),
        vectorized=True,
        updating="deferred",
        popsize=6,
        tol=3e-5,
        seed=1,
    )


if __name__ == "__main__":
    best = fit()
    for name, value in zip(BOUNDS, best.x, strict=True):
        print(f"{name} = {value:.2f}")
    print(f"likelihood = {-best.fun:.6f}")
    stripe_figure(stripe, models_of(best.x[np.newaxis])[0]).savefig("stripe.png")
