from typing import Any

from ._common import FilePath, Floats

version: str
solar_masses_per_unit: float
default_view: dict[str, Any]

class Compute:
    def __init__(
        self, backend: str | None, threads: int, device: int | None, platform: int | None, /
    ) -> None: ...

class Stripe:
    def __init__(
        self,
        path: FilePath,
        arguments: list[str],
        stars: Floats,
        modfit: bool,
        power_law: bool,
        is_direct: bool,
        compute: Compute,
        /,
    ) -> None: ...
    @property
    def device(self) -> str: ...
    def evaluate(self, rows: Floats, /) -> Floats: ...
    def memberships(self, row: Floats, /) -> Floats: ...

class Dwarf:
    def __init__(
        self, script: FilePath, data: FilePath | None, histogram: bool, compute: Compute, /
    ) -> None: ...
    def run(
        self, arguments: list[str], seed: int, reseed: int, period: int, bodies: Floats | None, /
    ) -> dict[str, Any]: ...

def read_stars(path: FilePath, /) -> Floats: ...
def read_parameters(path: FilePath, arguments: list[str], /) -> dict[str, Any]: ...
def read_histogram(path: FilePath, /) -> dict[str, Any]: ...
def read_bodies(path: FilePath, /) -> Floats: ...
def write_bodies(
    path: FilePath, rows: Floats, layout: int, view: object, has_galaxy: bool, /
) -> None: ...
def observe(rows: Floats, view: object, /) -> Floats: ...
