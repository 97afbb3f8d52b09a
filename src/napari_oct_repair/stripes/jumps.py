"""Finding eye jumps: places where the vessels above a line do not go on below it. Lines are rows throughout."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import nearest_true, standardised
from .row_network import RowNetwork

WIDEST_GAP = 14  # rows; across more, even an eye that kept still shows no match
NEAR = 5  # pixels: vessels displaced by no more are the same vessels, and the restorer joins them
_SIDE = 5  # rows on each side, along which a vessel's course is followed
_SLOPES = (-1.2, -0.5, 0.0, 0.5, 1.2)  # columns for each row
_STATISTICS = 9


class JumpDetector(nn.Module):
    """Correlates each clear row with the next one, across any gap, both as pixels and as the courses of vessels.

    The network weighs each match against the gap, the vessels that there are to match, and the rows nearby.
    """

    def __init__(self, **network: Any) -> None:
        super().__init__()
        self.net = RowNetwork(_STATISTICS, 1, **network)

    def forward(self, images: Tensor) -> Tensor:
        """For each row, the logit that the next clear row shows other tissue. Spoilt rows are NaN."""
        with torch.autocast(images.device.type, enabled=False):
            statistics = _match_statistics(images)
        return self.net(*(statistic[..., None] for statistic in statistics))[0]


def steps_to_next(is_clear: Tensor) -> Tensor:
    """For each clear row, how far below the next clear row lies; NaN if too far to compare them."""
    rows = is_clear.shape[-1]
    following = F.pad(nearest_true(is_clear)[1][:, 1:], (0, 1), value=rows)
    steps = following - torch.arange(rows, device=is_clear.device)
    return torch.where(is_clear & (following < rows) & (steps <= WIDEST_GAP + 1), steps, torch.nan)


def _match_statistics(images: Tensor) -> list[Tensor]:
    count, rows, columns = images.shape
    steps = steps_to_next(images.isnan().sum(-1) < 2 * columns / 3)
    distance = steps.nan_to_num().long()
    owner = torch.arange(count, device=images.device)[:, None]
    below = torch.arange(rows, device=images.device) + distance

    scaled = standardised(images)
    frequency = 2 * math.pi * torch.fft.rfftfreq(columns, device=images.device)
    ridge_filter = (-0.5 * frequency**2).exp() - (-0.5 * (5 * frequency) ** 2).exp()
    spectra = torch.fft.rfft((scaled - scaled.nanmean(-1, keepdim=True)).nan_to_num()) * ridge_filter
    pixels = _correlation(spectra[None], spectra[owner, below][None], columns)

    courses = _vessel_courses(torch.fft.irfft(spectra, columns))
    # Each course is carried on straight, from the middle of its rows to the middle of those beyond the gap.
    shifts = images.new_tensor(_SLOPES)[:, None, None, None] * (distance[..., None] + _SIDE - 1)
    upper, lower = courses[:, :, :rows], courses[:, owner, below + _SIDE - 1]
    vessels = _correlation(upper, lower * torch.polar(torch.ones_like(frequency), shifts * frequency), columns)
    strengths = [(_power(side) / columns**2 + 1e-3).log() / 3 for side in (upper, lower)]
    return [(steps - 1) / 5, *_best_matches(pixels), *_best_matches(2 * vessels), *strengths]


def _vessel_courses(ridges: Tensor) -> Tensor:
    """For each slope and row, the spectrum of the vessels that run at that slope through the `_SIDE` rows up to it."""
    padded, count = F.pad(ridges, (0, 0, _SIDE - 1, _SIDE - 1)), ridges.shape[1] + _SIDE - 1
    courses = ridges.new_zeros(len(_SLOPES), len(ridges), count, ridges.shape[2])
    for course, slope in zip(courses, _SLOPES, strict=True):
        for row in range(_SIDE):
            course += padded[:, row : row + count].roll(-round(slope * (row - _SIDE // 2)), -1)
    courses = courses.relu_().square_()
    return torch.fft.rfft(courses - courses.mean(-1, keepdim=True))


def _correlation(upper: Tensor, lower: Tensor, columns: int) -> Tensor:
    """At each sideways lag, of two sets of rows given as spectra. The first axis is summed over."""
    scale = columns / (2 * (_power(upper) * _power(lower)).sqrt() + 1e-6)
    return torch.fft.irfft((upper * lower.conj()).sum(0), columns) * scale[..., None]


def _power(spectra: Tensor) -> Tensor:
    return torch.view_as_real(spectra).square().flatten(-2).sum((0, -1))


def _best_matches(correlation: Tensor) -> list[Tensor]:
    """In place, a little to either side, and far off."""
    lags = correlation.roll(NEAR, -1)
    return [2 * correlation[..., 0], 2 * lags[..., : 2 * NEAR + 1].amax(-1), 2 * lags[..., 2 * NEAR + 1 :].amax(-1)]
