"""Levelling B-scans along Bruch's membrane."""

import numpy as np


def flat_frame(membrane: np.ndarray, height: int) -> tuple[int, int]:
    """The membrane's row and the height of flattened scans that lose nothing off the top or bottom."""
    rows = np.rint(membrane[np.isfinite(membrane)])
    return (int(rows.max()), height + int(rows.max() - rows.min())) if rows.size else (0, height)


def flatten(scans: np.ndarray, membrane: np.ndarray, row: int, height: int) -> np.ndarray:
    """Move each A-line by whole rows, so that every value is one that was measured. Gaps get the scan's darkest.

    What a membrane that the frame was not made for pushes out of it is cut off.
    """
    flat = np.empty((*scans.shape[:-2], height, scans.shape[-1]), scans.dtype)
    drops = np.nan_to_num(row - np.rint(membrane)).astype(np.intp)
    for index in np.ndindex(scans.shape[:-2]):
        framed = np.full((height + 2, scans.shape[-1]), np.fmin.reduce(scans[index], None))
        rows = np.arange(1, scans.shape[-2] + 1)[:, None] + drops[index]
        np.put_along_axis(framed, rows.clip(0, height + 1), scans[index], 0)
        flat[index] = framed[1:-1]
    return flat
