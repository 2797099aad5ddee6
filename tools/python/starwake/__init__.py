"""Fits models of the Milky Way's stellar streams, with the same bits as the commands."""

from . import _core
from ._common import DeviceError, Error
from .nbody import (
    SOLAR_MASSES_PER_UNIT,
    Bodies,
    Histogram,
    Nbody,
    Observation,
    Run,
    View,
    read_bodies,
    read_histogram,
)
from .separation import Evaluation, ParameterFile, Separation, read_parameters, read_stars

__version__: str = _core.version
__all__ = [
    "SOLAR_MASSES_PER_UNIT",
    "Bodies",
    "DeviceError",
    "Error",
    "Evaluation",
    "Histogram",
    "Nbody",
    "Observation",
    "ParameterFile",
    "Run",
    "Separation",
    "View",
    "read_bodies",
    "read_histogram",
    "read_parameters",
    "read_stars",
]
