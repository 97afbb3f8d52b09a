"""Grey images and stacks with their calibration, from any source."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import check_slice_size
from .lazy import LazyStack

Spacing = tuple[float | None, ...]

AS_STORED = "as stored"
LUMINANCE = np.array([0.299, 0.587, 0.114])
JPEG_TINT = 2  # How far rounding can set apart the channels of a grey JPEG.
DEFAULT_AXES = {1: "Z", 2: "TZ", 3: "TZC"}


@dataclass(frozen=True, eq=False)
class Scan:
    """A grey image or stack.

    Attributes:
        data: (rows, columns) or (slices, rows, columns). A stack may be a `LazyStack`.
        spacing: Micrometres per pixel along each axis of `data`, or None where the source does not say.
        name: What its outputs are called.
        path: The file or folder that it was read from.
        axes: The length and spacing of each axis that was folded into the slices, by its letter: T, Z or C.
        intensity: How the values relate to those stored.
        notes: What the reader has warned of.
        interval: Seconds between the frames of a time series, if the file says.
        series: Which of its source's scans it is, or None if there is only one.
        files: Every file that it is read from.
    """

    data: Any
    spacing: Spacing
    name: str = "image"
    path: Path | None = None
    axes: dict[str, tuple[int, float | None]] = field(default_factory=dict)
    intensity: str = AS_STORED
    notes: list[str] = field(default_factory=list)
    interval: float | None = None
    series: int | None = None
    files: tuple[Path, ...] = ()

    @property
    def stack(self) -> Any:
        """The data as (slices, rows, columns), in which an image is one slice."""
        return self.data if len(self.data.shape) == 3 else self.data[None]


@dataclass
class Planes:
    """What a format's header says, and how to read one plane of it. Nothing is decoded yet.

    Attributes:
        shape: Any number of leading axes, then rows and columns. Colour is not among them.
        read: Gives the plane of a flat index, as (rows, columns) or (rows, columns, colours).
        spacing: Micrometres along the last axes of `shape`.
        letters: The leading axes' letters, if the format names them.
        interval: Seconds between time points.
    """

    shape: tuple[int, ...]
    dtype: Any
    read: Callable[[int], np.ndarray]
    spacing: Spacing = ()
    letters: str = ""
    intensity: str = AS_STORED
    notes: list[str] = field(default_factory=list)
    interval: float | None = None

    def __post_init__(self) -> None:
        self.shape = tuple(int(length) for length in self.shape)
        self.dtype = np.dtype(self.dtype).newbyteorder("=")
        if len(self.shape) < 2 or 0 in self.shape:
            raise ValueError(f"expected an image or a stack, not an array of shape {self.shape}")
        if self.dtype.kind not in "buif":
            raise ValueError(f"expected integer or float intensities, not {self.dtype}")
        check_slice_size(*self.shape[-2:])
        known = [float(f"{step:.9g}") if step and 0 < step < math.inf else None for step in self.spacing]
        self.spacing = (*[None] * len(self.shape), *known)[-len(self.shape) :]

    @classmethod
    def of(cls, array: Any, spacing: Spacing = (), *, rgb: bool = False) -> "Planes":
        """The planes of anything that can be indexed like an array."""
        shape = array.shape[:-1] if rgb else array.shape
        return cls(shape, array.dtype, lambda index: np.asarray(array[plane_key(index, shape)]), spacing)


@dataclass(frozen=True)
class Entry:
    """One of the images or stacks that a file holds.

    Attributes:
        open: Reads its header.
        label: What the file calls it. That may identify a patient, so it stays out of outputs.
        is_scan: False for what comes with a scan, such as a fundus image.
        is_default: Whether it is read, with a warning, when the caller chooses none of several.
        parts: The other files that belong to it.
    """

    open: Callable[[], Planes]
    label: str = ""
    is_scan: bool = True
    is_default: bool = False
    parts: tuple[Path, ...] = ()


def stack_shape(count: int, size: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of `count` planes, of which a single one is an image."""
    return size if count == 1 else (count, *size)


def plane_key(index: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Where the plane of a flat index lies along the leading axes of `shape`."""
    return tuple(int(position) for position in np.unravel_index(index, shape[:-2]))


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the source."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        if cause.startswith(f"cannot read {source}"):
            raise
        raise ValueError(f"cannot read {source}: {cause}") from error


def to_scan(planes: Planes, name: str, path: Path | None = None) -> Scan:
    """An image, read now, or a stack that is read on demand."""
    notes: list[str] = []

    def warn(note: str) -> None:
        if note not in notes:
            notes.append(note)
            warnings.warn(f"{path or name}: {note}", stacklevel=2)

    def read(index: int) -> np.ndarray:
        with reading(path or name):
            plane = planes.read(index)
            if plane.shape[:2] != size:
                raise ValueError(f"slice {index} has shape {plane.shape}, but the header says {size}")
        return _grey(plane, warn) if plane.ndim == 3 else plane

    leading, size = planes.shape[:-2], planes.shape[-2:]
    for note in planes.notes:
        warn(note)
    stack = LazyStack((math.prod(leading), *size), planes.dtype, read)
    last = stack[-1]  # A truncated file fails here, and not halfway through a run.
    if not leading:
        return Scan(last, planes.spacing, name, path, {}, planes.intensity, notes)

    steps = [step for length, step in zip(leading, planes.spacing, strict=False) if length > 1] or [planes.spacing[-3]]
    if len(steps) > 1 and path:
        warn(f"its axes of lengths {leading} are read as one stack of {len(stack)} slices")
    letters = planes.letters or DEFAULT_AXES.get(len(leading), "")
    axes = dict(zip(letters, zip(leading, planes.spacing, strict=False), strict=False))
    spacing = (steps[0] if len(steps) == 1 else None, *planes.spacing[-2:])
    return Scan(stack, spacing, name, path, axes, planes.intensity, notes, planes.interval)


def as_scan(
    data: Any, spacing: Sequence[float | None] | None = None, *, name: str = "image", rgb: bool = False
) -> Scan:
    """A layer's data as a grey image or stack. Lazy data stays lazy.

    Args:
        data: A numpy, dask, zarr or xarray array, or a multiscale sequence of them, whose finest level is taken.
            Axes before the last two are folded into one stack.
        spacing: Micrometres per pixel, or None, for each axis but colour.
        name: What its outputs are called.
        rgb: Whether the last axis is colour.
    """
    finest = data[0] if isinstance(data, Sequence) else data
    return to_scan(Planes.of(finest, tuple(spacing or ()), rgb=rgb), name)


def _grey(plane: np.ndarray, warn: Callable[[str], None]) -> np.ndarray:
    """Grey, grey with alpha, RGB or RGBA as grey."""
    colours = plane[..., :3]
    if plane.shape[-1] < 3 or all(np.array_equal(plane[..., 0], plane[..., c], equal_nan=True) for c in (1, 2)):
        return plane[..., 0]
    if plane.dtype.kind != "u" or np.ptp(colours, axis=-1).max() > JPEG_TINT:
        warn("it is in colour, so its luminance is used")
    luminance = colours @ LUMINANCE
    return luminance if plane.dtype.kind == "f" else np.rint(luminance)
