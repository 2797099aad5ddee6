"""The types and errors that both apps share."""

import os
from typing import Literal

import numpy as np
from numpy.typing import NDArray

FilePath = str | os.PathLike[str]
Floats = NDArray[np.float64]
Backend = Literal["auto", "cpu", "opencl", "cuda"]


class Error(Exception):
    """A file, script or value is at fault. The message names it."""


class DeviceError(Error):
    """A compute device is missing, lost or wrong. The job itself may be sound."""
