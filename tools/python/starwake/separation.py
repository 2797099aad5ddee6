"""Scores a halo and its streams against the stars of a stripe."""

import os
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._common import Arguments, Backend, Error, FilePath, Floats, words_of

_STREAM_NAMES = ("epsilon", "mu", "r", "theta", "phi", "sigma")


@dataclass(frozen=True, eq=False)
class ParameterFile:
    """The values of a parameter file, in the order of the command line."""

    values: Floats
    bounds: Floats | None
    """A row of least and greatest for each value. Only the legacy format has them."""
    free: NDArray[np.bool_] | None
    stripe: int
    mu_range: tuple[float, float]
    frame: Floats
    """Takes the unit vector at the stripe's (mu, nu) to that at the Galactic (l, b)."""

    @property
    def names(self) -> list[str]:
        streams = range(1, len(self.values) // 6 + 1)
        return ["halo_weight", "q"] + [f"{name}{j}" for j in streams for name in _STREAM_NAMES]


def read_parameters(path: FilePath, arguments: Arguments = ()) -> ParameterFile:
    """Reads a parameter file of either format. A Lua file gets the arguments as its `...`."""
    fields = _core.read_parameters(path, words_of(arguments))
    return ParameterFile(
        np.array(fields.pop("values")),
        np.reshape(bounds, (-1, 2)) if (bounds := fields.pop("bounds")) else None,
        np.array(free) if (free := fields.pop("free")) else None,
        **fields,
    )


def read_stars(path: FilePath) -> Floats:
    """Returns a row of l, b (degrees) and r (kpc) for each star."""
    return _core.read_stars(path)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The last axis of `integrals` and `likelihoods` has the background, then the streams."""

    integrals: Floats
    likelihoods: Floats
    likelihood: Floats


class Separation:
    """A stripe's volume and stars, prepared once for any number of models.

    `stars` is a file, or rows of l, b and r. `modfit` and `power_law` are the command's `-f` and
    `-y`. A model is 2 + 6n numbers; n need not be that of the parameter file.
    """

    def __init__(
        self,
        parameter_file: FilePath,
        stars: FilePath | ArrayLike,
        *,
        arguments: Arguments = (),
        modfit: bool = False,
        power_law: bool = False,
        method: Literal["fast", "direct"] = "fast",
        backend: Backend | None = None,
        threads: int = 0,
        device: int | None = None,
        platform: int | None = None,
    ) -> None:
        if method not in ("fast", "direct"):
            raise Error(f"{method!r} is not a method; choose from fast, direct")
        words = words_of(arguments)
        self.parameters = read_parameters(parameter_file, words)
        self.stars = (
            read_stars(stars) if isinstance(stars, str | os.PathLike) else np.array(stars, float)
        )
        self.stars.flags.writeable = False
        compute = _core.Compute(backend, threads, device, platform)
        self._stripe = _core.Stripe(
            parameter_file, words, self.stars, modfit, power_law, method == "direct", compute
        )
        self.device = self._stripe.device

    def evaluate(self, models: ArrayLike) -> Evaluation:
        """Scores each model along the last axis. The other axes are kept."""
        given = np.atleast_1d(np.asarray(models, float))
        rows = self._stripe.evaluate(given.reshape(given[..., :1].size, given.shape[-1]))
        rows = rows.reshape(*given.shape[:-1], rows.shape[1])
        components = rows.shape[-1] // 2
        return Evaluation(rows[..., :components], rows[..., components:-1], rows[..., -1][()])

    def likelihood(self, models: ArrayLike) -> Floats:
        """The mean log10 probability of a star, for each model; -999 if it is not finite."""
        return self.evaluate(models).likelihood

    def memberships(self, model: ArrayLike) -> Floats:
        """For each star, the probability of the background and of each stream."""
        given = np.asarray(model, float)
        if given.ndim != 1:
            raise Error(f"memberships take one model, not an array of shape {given.shape}")
        return self._stripe.memberships(given[np.newaxis]).T
