"""From a noisy row in each A-line to a smooth, complete boundary. Boundaries are (scans, A-lines)."""

from functools import lru_cache

import numpy as np
import torch
from scipy.interpolate import BSpline
from torch import Tensor

from ..learning.filters import blur

_KNOT_SPACING = 6
# Each round's stiffness, and the distance in rows beyond which a point counts as an outlier.
_ROUNDS = ((3e3, 1e3), (3e3, 10), (1e3, 5), (300, 3), (100, 2), (30, 2), (10, 2))
_STEADY_ROWS = 3


def trace(rows: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor]:
    """A smooth line through the rows that are certain and agree with each other, and which those are.

    A stiff spline sheds the stretches that jumped to another layer, and ever suppler ones then follow the rest.
    Stretches without certain rows, such as the optic disc, are interpolated.
    """
    basis, bending, tension = _spline(rows.shape[1], rows.device)
    middle = rows.median(1, keepdim=True).values
    rows, line = rows - middle, torch.zeros_like(rows)
    for stiffness, tolerance in _ROUNDS:
        weights = certainty**4 / (1 + ((rows - line) / tolerance).square()).square() + 1e-6
        weighted = basis.T * weights[:, None]
        system = weighted @ basis + stiffness * bending + 1e-3 * tension
        line = (basis @ torch.linalg.solve_ex(system, weighted @ rows[..., None])[0])[..., 0]
    return line + middle, (certainty > 0.5) & ((rows - line).abs() < 2)


def steady(membranes: Tensor) -> Tensor:
    """Where a slice departs from two neighbours that agree with each other, follow them.

    The eye moves between slices, so the neighbours are first shifted and tilted to fit.
    """
    own, x = membranes[1:-1], torch.linspace(-1, 1, membranes.shape[1], device=membranes.device)

    def fitted(neighbour: Tensor) -> Tensor:
        gap = own - neighbour
        left, right = (half.median(1, keepdim=True).values for half in gap.chunk(2, 1))
        gap = gap - (right - left) * x
        return neighbour + (right - left) * x + gap.median(1, keepdim=True).values

    before, after = fitted(membranes[:-2]), fitted(membranes[2:])
    is_alike = ((before - after).abs() < _STEADY_ROWS).float().mean(1, keepdim=True) > 0.7
    excess = own - own.clamp(before.minimum(after), before.maximum(after))
    weight = (excess.abs() / _STEADY_ROWS - 0.5).clamp(0, 1) * is_alike
    return torch.cat([membranes[:1], own - blur((excess * weight).nan_to_num(), 2), membranes[1:][-1:]])


@lru_cache(8)
def _spline(width: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Cubic B-splines at each A-line, and the penalties on their weights' second and first differences."""
    knots = _KNOT_SPACING * np.arange(-3, width // _KNOT_SPACING + 5)
    basis = torch.from_numpy(BSpline.design_matrix(np.arange(width), knots, 3).toarray()).float().to(device)
    # In torch, since a product in numpy wakes BLAS threads that then spin and slow the network down.
    second, first = (torch.eye(basis.shape[1], device=device).diff(order, 0) for order in (2, 1))
    return basis, second.T @ second, first.T @ first
