"""From the chance of a boundary at each pixel to one smooth, complete line. Lines are (scans, A-lines)."""

import numba
import numpy as np
import torch
from scipy.linalg import solveh_banded
from torch import Tensor

from ..learning.devices import download

_LONGEST_STEP = 6  # rows from one A-line to the next
_STEP_COST = 0.3  # for each squared row of a step, against the logarithm of the chances
_LEAST_CHANCE = 0.01  # where nothing is likely, the path is free to run straight
_PEAK = 2  # rows on each side of the path that count as being on it
_UNSEEN = 0.25  # below this certainty, the line is interpolated
_TENSION = 0.002  # levels a line that runs on beyond its last certain A-line


def trace(logits: Tensor, stiffness: float) -> tuple[Tensor, Tensor]:
    """The line that logits of shape (scans, A-lines, rows) draw, and the chance that it is right in each A-line.

    Stretches where the boundary cannot be seen, such as the optic disc, are interpolated.
    """
    chances = logits.softmax(-1)
    path = torch.from_numpy(_best_paths(download((chances + _LEAST_CHANCE).log()))).to(logits.device)
    near = path[..., None] + torch.arange(-_PEAK, _PEAK + 1, device=logits.device)
    inside = near.clamp(0, logits.shape[-1] - 1)
    peak = chances.gather(-1, inside) * (near == inside) + 1e-9
    certainty = peak.sum(-1)
    rows, weights = (peak * near).sum(-1) / certainty, (certainty - _UNSEEN).clamp(min=0).square() + 1e-7
    return torch.from_numpy(smooth(download(rows), download(weights), stiffness)).float().to(rows.device), certainty


def smooth(rows: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """Whittaker's smoother: the lines nearest to the weighted rows that bend least. One banded system holds all."""
    bands = np.zeros((3, *rows.shape))  # the diagonal and the two below it
    bands[0] = weights
    for stencil, cost in (((1, -2, 1), stiffness), ((1, -1), _TENSION)):
        places = rows.shape[1] - len(stencil) + 1
        for first, value in enumerate(stencil):
            for offset, other in enumerate(stencil[first:]):
                bands[offset, :, first : first + places] += cost * value * other
    pull = weights.astype(float) * rows
    return solveh_banded(bands.reshape(3, -1), pull.ravel(), lower=True, check_finite=False).reshape(rows.shape)


@numba.njit(cache=True, nogil=True)
def _best_paths(gains: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm: for each scan, the row in each A-line that gives the most gain for the least steps."""
    count, width, height = gains.shape
    paths, totals = np.empty((count, width), np.int64), np.empty((width, height), np.float32)
    for scan in range(count):
        totals[0] = gains[scan, 0]
        for column in range(1, width):
            before, best = totals[column - 1], totals[column]
            best[:] = before
            for step in range(1, _LONGEST_STEP + 1):
                cost = np.float32(_STEP_COST * step * step)
                for row in range(height - step):
                    best[row] = max(best[row], before[row + step] - cost)
                for row in range(height - step):
                    best[row + step] = max(best[row + step], before[row] - cost)
            best += gains[scan, column]
        row = paths[scan, -1] = totals[-1].argmax()
        for column in range(width - 2, -1, -1):
            rows = np.arange(max(row - _LONGEST_STEP, 0), min(row + _LONGEST_STEP + 1, height))
            row = paths[scan, column] = rows[(totals[column][rows] - _STEP_COST * (rows - row) ** 2).argmax()]
    return paths
