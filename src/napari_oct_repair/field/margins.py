"""Even margins around a scan: frames, captions' strips, the corners of a round field and registration's wedges."""

import numpy as np
from scipy import ndimage

from ..lines import runs
from .lettering import without_lettering
from .outline import outline

_RUN = 16  # equal pixels in a row along the border, which speckle does not make
_RINGING, _RINGING_REACH = 0.04, 8  # how far JPEG noise strays from a margin's value, of the range, and in pixels
_LEAST_DEPTH = 3  # of a margin that can have such noise along it
_LEAST_FILL = 0.25  # with less in its box, it is a drawing on an even ground and not a scan in a margin
_FORWARD, _BACKWARD = np.s_[:, ::-1]


def inside_margin(image: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """The mask of what lies within the margin; None if there is no margin.

    A rectangular margin is taken off first and alone, so that a scan has the same field with or without one.
    """
    sample = image[::4, ::4][known[::4, ::4]]
    if not sample.size:
        return None
    tolerance = _RINGING * (float(sample.max()) - float(sample.min()))
    white = image.dtype.type(sample.max() - tolerance)
    values = _margin_values(np.minimum(_border(image), white), _border(known))
    if not values:
        return None
    differs = known.copy()
    for value in values:  # white beside a dark scan rings the most
        differs &= image < white - 3 * tolerance if value == white else image != value
    differs = without_lettering(differs)
    if not differs.any():
        return None

    def inset(turn: bool, way: slice) -> np.ndarray:
        """How deep the margin is along one side, with any JPEG noise that borders it."""
        pixels, marks = (one.T[way] if turn else one[way] for one in (image, differs))
        exact = _leading(marks)
        if np.median(exact) < _LEAST_DEPTH:
            return exact
        stands_out = marks.copy(order="K")
        for value in values:
            stands_out &= (pixels < value - tolerance) | (pixels > value + tolerance)
        with_noise = ndimage.median_filter(_leading(stands_out), 5)
        return with_noise if 0 < np.median(with_noise - exact) <= _RINGING_REACH else exact

    (height, width), inner = image.shape, np.zeros(image.shape, bool)
    top, bottom, left, right = (inset(turn, way) for turn in (False, True) for way in (_FORWARD, _BACKWARD))
    box = np.s_[top.min() : height - bottom.min(), left.min() : width - right.min()]
    if np.count_nonzero(differs) < _LEAST_FILL * inner[box].size:
        return None
    if inner[box].shape != image.shape:
        inner[box] = True
        return inner
    row = np.arange(height, dtype=np.int32)[:, None]
    return (row >= outline(top, height)) & (row < height - outline(bottom, height))


def _border(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[:, -1], image[-1, ::-1], image[::-1, 0]])


def _margin_values(border: np.ndarray, known: np.ndarray) -> list[float]:
    """The values of the longest even runs along the border."""
    _, starts, stops = runs(((border[1:] == border[:-1]) & known[1:])[None])
    longest = np.argsort(starts - stops, kind="stable")[: np.count_nonzero(stops - starts + 1 >= _RUN)]
    return list(dict.fromkeys(border[starts[longest]].tolist()))[:3]


def _leading(flags: np.ndarray) -> np.ndarray:
    """The first true row of each column, or the height."""
    height = len(flags)
    countdown = np.arange(height, 0, -1, dtype=np.min_scalar_type(height))[:, None]
    near = 4 * _RINGING_REACH  # most sides have no deeper margin, and then the rest need not be read
    found = (flags[:near] * countdown[:near]).max(0)
    deep = np.flatnonzero(found == 0)
    found[deep] = (flags[:, deep] * countdown).max(0)
    return height - found.astype(np.int32)
