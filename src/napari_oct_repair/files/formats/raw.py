"""Pixel values as files store them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..scan import Planes, Spacing

RESCALED = "rescaled by the slope and intercept that the file gives"
INVERTED = "inverted, since the file stores white as its lowest value"


def check_length(path: Path, length: int) -> None:
    if path.stat().st_size < length:
        raise ValueError("the file is truncated")


def read_values(path: Path, dtype: Any, shape: tuple[int, ...], start: int) -> np.ndarray:
    """The array that begins at byte `start`."""
    check_length(path, start + math.prod(shape) * np.dtype(dtype).itemsize)
    return np.fromfile(path, dtype, math.prod(shape), offset=start).reshape(shape)


def raw_planes(path: Path, dtype: Any, shape: tuple[int, ...], start: int = 0, spacing: Spacing = ()) -> Planes:
    """Planes that lie one after another from byte `start`, row by row."""
    size = shape[-2:]
    plane_bytes = math.prod(size) * np.dtype(dtype).itemsize
    return Planes(shape, dtype, lambda index: read_values(path, dtype, size, start + index * plane_bytes), spacing)


def inverted(values: np.ndarray, bits: int) -> np.ndarray:
    """The negative of an image, within the range of its bits."""
    if values.dtype.kind == "f":
        return -values
    return 2**bits - 1 - values if values.dtype.kind == "u" else ~values
