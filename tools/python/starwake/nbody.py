"""Drops a dwarf galaxy through the Galaxy's field, and scores its stream.

Units are kpc, Gyr, kpc/Gyr, degrees, mas/yr and SOLAR_MASSES_PER_UNIT.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._common import Arguments, Backend, Error, FilePath, Floats, words_of

SOLAR_MASSES_PER_UNIT: float = _core.solar_masses_per_unit

_MEASURED = (
    "fraction",
    "beta_dispersion",
    "velocity_dispersion",
    "velocity",
    "beta",
    "distance",
    "pm_dec",
    "pm_ra",
)
_COLUMNS = ("lambda_centre", "beta_centre", *(n + e for n in _MEASURED for e in ("", "_error")))
_LAYOUTS = ("simple", "full", "old", "old-lbr")


@dataclass(frozen=True, eq=False)
class Histogram:
    """`histogram["distance"]` is a column, with beta varying fastest.

    The names are those of the result file. An error of 0 or less means "not measured".
    """

    n: float
    mass_per_particle: float
    shape: tuple[int, int]
    """The bins along Lambda and along beta."""
    used: NDArray[np.bool_] = field(repr=False)
    columns: dict[str, Floats] = field(repr=False)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]


def _histogram(fields: dict[str, Any]) -> Histogram:
    used, *columns = fields.pop("rows").T
    return Histogram(**fields, used=used != 0, columns=dict(zip(_COLUMNS, columns, strict=True)))


def read_histogram(path: FilePath) -> Histogram:
    """Reads a histogram of any layout."""
    return _histogram(_core.read_histogram(path))


@dataclass(frozen=True)
class View:
    """Where the Sun is, and the Euler angles of the stream's frame."""

    sun_distance: float = _core.default_view["sun_distance"]
    sun_velocity: tuple[float, float, float] = _core.default_view["sun_velocity"]
    frame: tuple[float, float, float] = _core.default_view["frame"]
    lambda_start: float = -180
    """Lambda is given in the 360 degrees from here."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What is seen from the Sun. `velocity` is radial, in the Galactic standard of rest."""

    l: Floats  # noqa: E741
    b: Floats
    lambda_: Floats
    beta: Floats
    distance: Floats
    velocity: Floats
    pm_ra: Floats
    pm_dec: Floats


@dataclass(frozen=True, eq=False)
class Bodies:
    """Positions and velocities are Galactocentric rows of x, y and z."""

    position: Floats
    velocity: Floats
    mass: Floats
    id: NDArray[np.uint32]
    dark: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.mass)

    def observe(self, view: View | None = None) -> Observation:
        return Observation(*_core.observe(_rows(self), view or View()).T)


def _bodies(rows: Floats) -> Bodies:
    return Bodies(
        rows[:, :3], rows[:, 3:6], rows[:, 6], rows[:, 7].astype(np.uint32), rows[:, 8] != 0
    )


def _rows(bodies: Bodies) -> Floats:
    return np.column_stack([bodies.position, bodies.velocity, bodies.mass, bodies.id, bodies.dark])


def read_bodies(path: FilePath) -> Bodies:
    """Reads a bodies file, a snapshot or a list of manual bodies."""
    return _bodies(_core.read_bodies(path))


@dataclass(frozen=True, eq=False)
class Run:
    """The best scored step of a run, or its last."""

    likelihood: float | None
    """Higher is better. None without data."""
    terms: dict[str, float]
    histogram: Histogram | None
    bodies: Bodies = field(repr=False)
    snapshots: dict[int, Bodies] = field(repr=False)
    """By the number of steps taken."""
    step: int
    steps: int
    timestep: float
    view: View
    has_galaxy: bool
    device: str

    def write_bodies(
        self, path: FilePath, layout: Literal["simple", "full", "old", "old-lbr"] = "simple"
    ) -> None:
        """Writes the command's `-o` file. The old layouts are those of `-x` and `-b`."""
        if layout not in _LAYOUTS:
            raise Error(f"{layout!r} is not a layout; choose from {', '.join(_LAYOUTS)}")
        _core.write_bodies(
            path, _rows(self.bodies), _LAYOUTS.index(layout), self.view, self.has_galaxy
        )


class Nbody:
    """A script and, if it is to be scored, a data histogram. The device stays open between runs.

    A run makes a histogram if the script has `makeHistogram`, unless `histogram` is false and
    there are no data.
    """

    def __init__(
        self,
        script: FilePath,
        data: FilePath | None = None,
        *,
        histogram: bool = True,
        backend: Backend | None = None,
        threads: int = 0,
        device: int | None = None,
        platform: int | None = None,
    ) -> None:
        self._dwarf = _core.Dwarf(
            script, data, histogram, _core.Compute(backend, threads, device, platform)
        )

    def run(
        self,
        arguments: Arguments = (),
        *,
        seed: int = 0,
        reseed: int = 0,
        snapshot_period: int = 0,
    ) -> Run:
        """Runs the script with these arguments. `seed` and `reseed` are `-e` and `--reseed`."""
        return self._run(arguments, seed, reseed, snapshot_period, None)

    def score(self, bodies: Bodies, arguments: Arguments = ()) -> Run:
        """Observes and scores these bodies with the script's settings, without a run."""
        return self._run(arguments, 0, 0, 0, _rows(bodies))

    def _run(
        self,
        arguments: Arguments,
        seed: int,
        reseed: int,
        period: int,
        rows: Floats | None,
    ) -> Run:
        if period < 0:
            raise Error("snapshot_period must not be negative")
        fields = self._dwarf.run(words_of(arguments), seed % 2**32, reseed % 2**32, period, rows)
        fields.update(
            histogram=fields["histogram"] and _histogram(fields["histogram"]),
            bodies=_bodies(fields["bodies"]),
            snapshots={step: _bodies(rows) for step, rows in fields["snapshots"].items()},
            view=View(**fields["view"]),
        )
        return Run(**fields)
