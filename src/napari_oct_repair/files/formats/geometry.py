"""Units, orientation, and where slices lie."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from ..scan import Planes, Spacing

MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e4),
    **dict.fromkeys(("m", "meter", "metre"), 1e6),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-3),
    **dict.fromkeys(("in", "inch"), 25400.0),
}
SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("us", "µs", "usec"), 1e-6),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
STEP_TOLERANCE = 0.1  # Of a step. Files round their positions, and trackers jitter.


def micrometres(value: object, unit: object) -> float | None:
    return _converted(value, MICROMETRES.get(str(unit).lower()))


def seconds(value: object, unit: object) -> float | None:
    return _converted(value, SECONDS.get(str(unit).lower()))


def _converted(value: object, factor: float | None) -> float | None:
    return abs(float(value)) * factor if factor and isinstance(value, Real) else None


def voxel_spacing(steps: Sequence[float], units: Sequence[str] = ()) -> Spacing:
    """Micrometres in a medical volume format, whose unit is the millimetre unless it names another.

    Writers that know no spacing put 1. No OCT pixel is a millimetre wide, so such a file's unit is unknown.
    """
    units = [unit if unit.lower() in MICROMETRES else "mm" for unit in units or [""] * len(steps)]
    lengths = [micrometres(step, unit) or 0 for step, unit in zip(steps, units, strict=True)]
    if max(lengths[-2:]) >= MICROMETRES["mm"]:
        return ()
    return tuple(None if length == MICROMETRES["mm"] else length for length in lengths)


def along_line(points: np.ndarray) -> np.ndarray | None:
    """How far along a line each of (n, dimensions) points lies, or None if they are no distinct points of one."""
    if len(points) < 2:
        return None
    widest = points[:, np.ptp(points, axis=0).argmax()]
    first, last = points[widest.argmin()], points[widest.argmax()]
    length = np.linalg.norm(last - first)
    if not length:
        return None
    direction = (last - first) / length
    distances = (points - first) @ direction
    aside = np.linalg.norm(points - first - np.outer(distances, direction), axis=1)
    on_line = aside.max() <= STEP_TOLERANCE * length
    return distances if on_line and np.diff(np.sort(distances)).all() else None


def even_step(distances: np.ndarray | None) -> float | None:
    """The distance between neighbours, if it is the same throughout."""
    if distances is None:
        return None
    steps = np.diff(distances)
    return abs(float(steps.mean())) if np.allclose(steps, steps.mean(), rtol=STEP_TOLERANCE, atol=0) else None


def upright(planes: Planes, orientation: int | None) -> Planes:
    """The planes as a viewer shows them, given their TIFF or EXIF orientation."""
    if orientation is None or not 2 <= orientation <= 8:
        return planes
    transposed = orientation >= 5
    down, across = -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1

    def read(index: int) -> np.ndarray:
        plane = planes.read(index)
        return (plane.swapaxes(0, 1) if transposed else plane)[::down, ::across]

    def turned(lengths: tuple) -> tuple:
        return (*lengths[:-2], lengths[-1], lengths[-2]) if transposed else lengths

    return replace(planes, read=read, shape=turned(planes.shape), spacing=turned(planes.spacing))
