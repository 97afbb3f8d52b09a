"""The user's corrections of the membrane. Lines have a row for each A-line. It needs no torch."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

SAME_ROW = 0.05  # a line that was saved, or found on another device, comes back only this nearly
_LEAST_REACH = 0.1  # of the width, on each side of a moved point
_REACH_FOR_EACH_ROW = 5
_BLEND = 2  # rows of correction from which the slices between follow it in full


def redraw(line: np.ndarray, column: int, row: float, pinned: Iterable[int] = ()) -> np.ndarray:
    """`line` with one point moved to `row`. The further it moves, the longer the stretch that follows it smoothly.

    The stretch ends at the nearest of the `pinned` columns: the points that the user has placed before.
    """
    if np.isnan(line[column]):
        return np.full_like(line, row)
    reach = round(max(_LEAST_REACH * len(line), _REACH_FOR_EACH_ROW * abs(row - line[column]), 2))
    left = max([column - reach, *(pin for pin in pinned if pin < column)])
    right = min([column + reach, *(pin for pin in pinned if pin > column)])
    slopes = np.gradient(ndimage.gaussian_filter1d(line.astype(float), 3, mode="nearest"))
    stretch = np.arange(max(left, 0), min(right + 1, len(line)))
    redrawn = line.copy()
    if left >= 0 and right < len(line):
        ends = ((1, slopes[left]), (1, slopes[right]))
        redrawn[stretch] = CubicSpline((left, column, right), (line[left], row, line[right]), bc_type=ends)(stretch)
    else:  # with an end beyond the scan there is nothing to span, so the stretch keeps its shape
        share = np.interp(stretch, (left, column, right), (0, 1, 0))
        redrawn[stretch] += (row - line[column]) * np.sin(share * np.pi / 2) ** 2
    return redrawn


def carry(found: np.ndarray, given: np.ndarray, is_linked: np.ndarray) -> np.ndarray:
    """(slices, A-lines): `given`, with what is `found` where that is NaN, and corrections carried between slices.

    A stretch that is corrected in two slices is interpolated in those between them, unless the user gave those too.

    Args:
        is_linked: For each slice but the last, whether the next one is of the same eye.
    """
    membrane = np.where(np.isnan(given), found, given)
    for first, last in pairwise(np.flatnonzero(~np.isnan(given).all(1))):
        ends = [first, last]
        moves = np.abs(np.nan_to_num(membrane[ends] - found[ends]))
        stretches, _ = ndimage.label((moves > SAME_ROW).any(0))
        is_shared = np.isin(stretches, stretches[(moves > SAME_ROW).all(0)])
        if not (is_shared.any() and is_linked[first:last].all()):
            continue
        weight = is_shared * (moves.max(0) / _BLEND).clip(max=1)
        for index in range(first + 1, last):
            before, after = (membrane[end] + _motion(found[index] - found[end], ~is_shared) for end in ends)
            between = before + (after - before) * (index - first) / (last - first)
            membrane[index] += weight * (between - found[index])
    return membrane


def _motion(gap: np.ndarray, is_trusted: np.ndarray) -> np.ndarray:
    """The shift, tilt and bend from one slice to another, from the gap between their membranes."""
    if is_trusted.mean() < 0.5:
        return gap
    place, weights = np.linspace(-1, 1, len(gap)), is_trusted.astype(float)
    for _ in range(3):
        fitted = np.polyval(np.polyfit(place, gap, 2, w=weights), place)
        weights = is_trusted / (1 + np.abs(gap - fitted))
    return fitted
