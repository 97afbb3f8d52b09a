"""Where in an image the scan is: inside any margins, frames, captions and photographs, and without no-data values."""

import numpy as np

from ..arrays import MIN_SIDE
from .margins import inside_margin
from .no_data import has_data
from .photographs import beside_photograph

_MOST_LAYERS = 8  # such as a page, a frame, a caption's strip and a photograph


def find_field(image: np.ndarray) -> np.ndarray:
    """True where a 2-D image holds scan data. What surrounds the scan is peeled off one layer at a time."""
    field = has_data(image)
    for _ in range(_MOST_LAYERS):
        box = bounding_box(field)
        view, known = image[box], field[box]
        if min(view.shape) < MIN_SIDE:
            break
        for peel in (inside_margin, beside_photograph):
            inner = peel(view, known)
            if inner is not None and _is_large_enough(inner):
                known &= inner
                if bounding_box(field) != box:
                    break
        else:
            break
    return field


def bounding_box(mask: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that a 2-D mask spans; empty if it is."""
    rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    if not len(rows):
        return slice(0, 0), slice(0, 0)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def _is_large_enough(field: np.ndarray) -> bool:
    return min(field[bounding_box(field)].shape) >= MIN_SIDE
