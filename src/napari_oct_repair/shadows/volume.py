"""What the neighbouring slices of a volume tell about each other. Maps are (slices, A-lines)."""

import torch
from torch import Tensor

from ..learning.filters import blur

_STEADY_ROWS = 3
_SAME_EYE = 0.06  # of the retina's thickness: by how much the surfaces of two slices may differ in shape


def same_eye(surface: Tensor, membrane: Tensor) -> Tensor:
    """For each slice but the last, whether the next one continues it."""
    misfit = (surface[:-1] - _fitted(surface[1:], surface[:-1])).abs().mean(1)
    return misfit < _SAME_EYE * (membrane - surface)[:-1].abs().median(1).values


def steady(membranes: Tensor) -> Tensor:
    """Where a slice departs from two neighbours that agree with each other, follow them.

    The eye moves between slices, so the neighbours are first shifted and tilted to fit.
    """
    own = membranes[1:-1]
    before, after = _fitted(membranes[:-2], own), _fitted(membranes[2:], own)
    is_alike = ((before - after).abs() < _STEADY_ROWS).float().mean(1, keepdim=True) > 0.7
    excess = own - own.clamp(before.minimum(after), before.maximum(after))
    weight = (excess.abs() / _STEADY_ROWS - 0.5).clamp(0, 1) * is_alike
    return torch.cat([membranes[:1], own - blur((excess * weight).nan_to_num(), 2), membranes[1:][-1:]])


def _fitted(lines: Tensor, onto: Tensor) -> Tensor:
    """The lines, shifted and tilted to lie on others."""
    gap, place = onto - lines, torch.linspace(-1, 1, lines.shape[1], device=lines.device)
    left, right = (half.median(1, keepdim=True).values for half in gap.chunk(2, 1))
    tilt = (right - left) * place
    return lines + tilt + (gap - tilt).median(1, keepdim=True).values
