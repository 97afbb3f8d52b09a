"""One side of a scan's outline, told apart from the dark or saturated tissue that touches it."""

import numpy as np
from scipy.optimize import isotonic_regression

from ..lines import runs

_STAIR = 2  # rows by which a sloping edge strays from its line
_NEAR = 8  # rows within which the data follow an edge
_WIDE_BAY, _SHALLOW_BAY = 0.25, 0.15  # a bent wedge's least share of the side, and its greatest depth for its width
_LEAST_CORNER = 64  # pixels


def outline(inset: np.ndarray, height: int) -> np.ndarray:
    """The rows to leave out at the top of each column, given those that look like margin.

    A scan is convex, so bays in it are scan too: lost perfusion, a blink or a saturated vessel. Two things are not: a
    corner that is cut off along a clean line or arc, and the wide, shallow bay of a bent B-scan.
    """
    lowest = inset.min()
    # The greatest convex line under the insets has their steps, made to rise.
    hull = inset[0] + np.cumsum([0, *isotonic_regression(np.diff(inset)).x]) if len(inset) > 1 else inset
    excess = inset - hull
    edge = np.where(hull > lowest + 1e-6, np.minimum(inset, hull + _STAIR), lowest)
    is_clean = excess <= _NEAR
    for _, start, stop in zip(*runs((excess > _STAIR)[None]), strict=True):
        bay, width = slice(start, stop), stop - start
        has_data = inset[bay] < height
        is_smooth = has_data.any() and np.abs(np.diff(inset[bay][has_data])).max(initial=0) <= _NEAR
        if width >= _WIDE_BAY * len(inset) and is_smooth and np.median(excess[bay]) <= _SHALLOW_BAY * width:
            edge[bay], is_clean[bay] = np.interp(range(width), np.flatnonzero(has_data), inset[bay][has_data]), True
    level = np.flatnonzero(inset == lowest)
    for corner in (slice(0, level[0]), slice(level[-1] + 1, None)):
        cut = edge[corner] - lowest
        if cut.sum() < _LEAST_CORNER or cut.max() <= _STAIR or is_clean[corner].mean() < 0.5:
            edge[corner] = lowest
    return edge.astype(np.int32)
