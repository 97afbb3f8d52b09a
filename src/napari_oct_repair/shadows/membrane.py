"""From a noisy row in each A-line to a smooth, complete boundary. Boundaries are (scans, A-lines)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.filters import blur, bridge, nearest_true, running_median, shifted

_LEAST_CERTAINTY = 0.5
_STEADY_ROWS = 3


def trace(rows: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor]:
    """A smooth line through the rows that can be trusted, and which those are.

    Stretches without any, such as the optic disc, are interpolated.
    """
    trusted = certainty >= (0.7 * certainty.amax(-1, keepdim=True)).clamp(max=_LEAST_CERTAINTY)
    # A jump to another layer and back leaves a short stretch between two steps.
    steps = (rows - shifted(rows, -1)).abs() > 2.5
    before, after = nearest_true(steps | ~trusted)
    length = torch.where(trusted, after - before, 0)
    trusted = length >= length.amax(-1, keepdim=True).clamp(max=6)
    for radius, tolerance in ((45, 6), (15, 2)):
        line = _smooth(bridge(rows.masked_fill(~trusted, torch.nan)), radius)
        agrees = trusted & ((rows - line).abs() < tolerance)
        trusted = torch.where(agrees.any(-1, keepdim=True), agrees, trusted)
    return _blur_sloped(bridge(rows.masked_fill(~trusted, torch.nan)), 3), trusted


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


def _smooth(line: Tensor, radius: int) -> Tensor:
    """A running median that follows steep and curved lines."""
    trend = _blur_sloped(line, radius / 2)
    return trend + running_median(line - trend, radius // 2)


def _blur_sloped(line: Tensor, sigma: float) -> Tensor:
    """A blur that keeps slopes at the ends, and most curvature."""
    reach = min(int(3 * sigma), line.shape[-1] - 1)
    padded = 2 * F.pad(line, (reach, reach), "replicate") - F.pad(line, (reach, reach), "reflect")
    once = blur(padded, sigma)
    return (2 * once - blur(once, sigma))[..., reach:-reach]
