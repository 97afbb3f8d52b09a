"""A first guess at layered tissue under a defect. Bands are (batch, lines, length), and layers cross the lines."""

import torch
import torch.nn.functional as F
from scipy import fft
from torch import Tensor

from .filters import nearest_true, sample

_FLANK = 3  # clear lines averaged on each side
_STEEPEST = 3.5  # pixels along the line for each line crossed


def across_layers(bands: Tensor, known: Tensor, defects: Tensor) -> Tensor:
    """Interpolate between the clear lines on both sides, along the slope that best aligns them."""
    _, height, length = bands.shape
    is_clear = known.any(2) & ~defects.any(2)
    before, after = nearest_true(is_clear)
    has_before, has_after = before >= 0, after < height
    before, after = torch.where(has_before, before, after), torch.where(has_after, after, before)
    before, after = before.clamp(0, height - 1), after.clamp(0, height - 1)

    # Each clear line is averaged with its clear neighbours, which lie away from the defect.
    line = torch.arange(height, device=bands.device)
    weights = (((line[:, None] - line).abs() < _FLANK) & is_clear[:, None]).float()
    weights = weights / weights.sum(2, keepdim=True).clamp(min=1)
    flanks, places = (weights @ bands).float(), (weights * line).sum(2)
    left, right = (flanks.gather(1, side[..., None].expand_as(bands)) for side in (before, after))
    behind, ahead = line - places.gather(1, before), places.gather(1, after) - line

    gap, widest = (behind + ahead).max(1, keepdim=True)
    first, second = (side.gather(1, widest[..., None].expand(-1, -1, length)) for side in (left, right))
    slope = _slope(first, second, gap[..., None].clamp(min=1))
    along = torch.arange(length, device=bands.device)
    shifts = slope * torch.stack([-behind, ahead])[..., None]
    left, right = sample(torch.stack([left, right]), along + shifts, 3)
    return torch.lerp(left, right, (behind / (behind + ahead).clamp(min=1)).clamp(0, 1)[..., None])


def _slope(left: Tensor, right: Tensor, gap: Tensor) -> Tensor:
    """From the peak of the two lines' cross-correlation, found to a quarter of a pixel."""
    size, fine = fft.next_fast_len(left.shape[2] + 128, True), 4
    frequency = torch.fft.rfftfreq(size, device=left.device)
    # Differences have no edge where the lines end, and this filter sums them back up to the scale of a layer.
    passed = (-(frequency / 0.15).square()).exp() / (frequency.square() + 0.01**2)
    first, second = (torch.fft.rfft(F.pad(side.diff(), (0, 1)), size) for side in (left, right))
    match = torch.fft.irfft(first.conj_physical() * second * passed, fine * size)
    slopes = torch.fft.fftfreq(fine * size, 1 / size, device=left.device) / gap
    return slopes.gather(2, match.masked_fill(slopes.abs() > _STEEPEST, -torch.inf).argmax(2, keepdim=True))
