"""Calibrated TIFFs, written a few slices at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile

from .scan import Scan

SOFTWARE = "napari-oct-repair TIFF 1"
CLASSIC_TIFF_BYTES = 2**32 - 2**25
PAGE_BYTES = 512
IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
OME_TYPES = (*IMAGEJ_TYPES, "int8", "uint32", "int32", "float64")
OME_UUID = "00000000-0000-0000-0000-000000000000"  # A random one would make two runs differ.


def tiff_options(like: Scan, dtype: np.dtype, rows: int | None = None) -> dict[str, Any]:
    """tifffile's keywords for an output with the axes and calibration of `like`.

    It is an ImageJ TIFF where that format can hold it, since Fiji opens those without a dialog, and else OME-TIFF.
    """
    *slices, height, width = like.data.shape
    axes = like.axes or ({"Z": (slices[0], like.spacing[0])} if slices else {})
    shape = (*(length for length, _ in axes.values()), rows or height, width)
    letters = "".join(axes)
    depth, (row_step, column_step) = axes.get("Z", (1, None))[1], like.spacing[-2:]
    big = math.prod(shape) * dtype.itemsize + PAGE_BYTES * math.prod(slices) > CLASSIC_TIFF_BYTES
    imagej = not big and dtype.name in IMAGEJ_TYPES and letters == "".join(sorted(letters, key="TZC".index))
    ome = not imagej and dtype.name in OME_TYPES

    metadata: dict[str, Any] = {"axes": f"{letters}YX"}
    options = {"shape": shape, "dtype": dtype, "imagej": imagej, "ome": ome, "bigtiff": big, "metadata": metadata}
    if like.interval:
        metadata["TimeIncrement" if ome else "finterval"] = like.interval
    steps = {"Z": depth, "Y": row_step, "X": column_step}
    if ome:
        metadata |= {"UUID": OME_UUID, "Creator": SOFTWARE}
        metadata |= {f"PhysicalSize{axis}": step for axis, step in steps.items() if step}
    elif any(steps.values()):
        units = zip(("zunit", "yunit", "unit"), steps.values(), strict=True)
        metadata |= {key: "micron" if step else "pixel" for key, step in units} | {"spacing": depth or 1}
        options |= {"resolution": (1 / (column_step or 1), 1 / (row_step or 1)), "resolutionunit": "NONE"}
    return options | {"photometric": "minisblack", "software": SOFTWARE}


@contextmanager
def open_tiff(path: Path, like: Scan, dtype: np.dtype, rows: int | None = None) -> Iterator[BinaryIO]:
    """A new TIFF with its headers in place, positioned for the bytes of its slices to be written in order."""
    start, _ = tifffile.imwrite(path, returnoffset=True, **tiff_options(like, dtype, rows))  # type: ignore[misc]
    with path.open("r+b") as file:
        file.seek(start)
        yield file


def as_stored(array: np.ndarray) -> np.ndarray:
    """An array as it is written. A mask becomes 0 and 255, which any viewer shows."""
    if array.dtype == bool:
        return np.ascontiguousarray(array * np.uint8(255))
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def is_own_tiff(path: Path) -> bool:
    """Whether this package wrote the file."""
    try:
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.software == SOFTWARE
    except Exception:
        return False
