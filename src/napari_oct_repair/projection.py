"""En-face projection of a volume."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .arrays import Stack
from .progress import Progress, silent


@dataclass(frozen=True)
class Projection:
    """The arguments of `project`."""

    mode: str
    axis: int
    start: int
    stop: int | None


def en_face_image(image: Any, projection: Projection | None, progress: Progress = silent) -> Any:
    """A volume's projection, if one is wanted. An image is en face already, so this can be applied twice."""
    if projection is None or len(np.shape(image)) == 2:
        return image
    return project(image, **asdict(projection), progress=progress)


def project(
    volume: Stack,
    mode: str = "max",
    *,
    axis: int = 1,
    start: int = 0,
    stop: int | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """The maximum or mean of `volume` over indices `start` to `stop` of `axis`, read one slice at a time.

    NaN is ignored. A maximum keeps the dtype, and a mean is float32.
    """
    if len(volume.shape) != 3 or axis not in (0, 1, 2):
        raise ValueError(f"a projection needs a 3-D volume and axis 0, 1 or 2, not shape {volume.shape}, axis {axis}")
    if mode not in ("max", "mean"):
        raise ValueError(f"the projection must be 'max' or 'mean', not {mode!r}")
    length = volume.shape[axis]
    stop = length if stop is None else stop
    if not 0 <= start < stop <= length:
        raise ValueError(f"the slab {start} to {stop} is not within the {length} indices of axis {axis}")

    slab = [slice(0, size) for size in volume.shape]
    slab[axis] = slice(start, stop)
    indices = range(volume.shape[0])[slab[0]]
    shape = [part.stop - part.start for part in slab]
    shape[axis] = 1
    total, count = np.full(shape, np.nan if mode == "max" else 0.0), np.zeros(shape)
    for done, index in enumerate(indices):
        plane = np.asarray(volume[index : index + 1])[:, slab[1], slab[2]]
        target = slice(None) if axis == 0 else slice(index, index + 1)
        if mode == "max":
            total[target] = np.fmax(total[target], np.fmax.reduce(plane, axis, keepdims=True))
        else:
            total[target] += np.nansum(plane, axis, float, keepdims=True)
            count[target] += (~np.isnan(plane)).sum(axis, keepdims=True)
        progress(done + 1, len(indices))
    if mode == "max":
        return total.squeeze(axis).astype(volume.dtype)
    return (total / np.where(count > 0, count, np.nan)).squeeze(axis).astype(np.float32)
