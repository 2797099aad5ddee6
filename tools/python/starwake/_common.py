"""The types and errors that both apps share."""

import os
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

FilePath = str | os.PathLike[str]
Floats = NDArray[np.float64]
Backend = Literal["auto", "cpu", "opencl", "cuda"]
Arguments = Iterable[float | str]


class Error(Exception):
    """A file, script or value is at fault. The message names it."""


class DeviceError(Error):
    """A compute device is missing, lost or wrong. The job itself may be sound."""


def words_of(arguments: Arguments) -> list[str]:
    """A script's arguments as it would get them from a command line, with every bit kept."""
    if isinstance(arguments, str):
        raise Error("the script's arguments must be a list, not one string")
    return [str(float(a) if isinstance(a, np.floating) else a) for a in arguments]
