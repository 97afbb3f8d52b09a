"""Finding dark bands, where the eyelid or lost focus took the signal. Lines are rows throughout."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import standardised
from .row_network import RowNetwork, running_extreme, segment_means

_SEGMENT = 32  # pixels of a row that are summarised together
_STATISTICS = 5


class Dimming(NamedTuple):
    """For each row, (batch, rows)."""

    dark: Tensor  # it lies in a dark band
    lost: Tensor  # no signal is left in it


class DimmingDetector(nn.Module):
    """Tells a dark band from lost perfusion by its edge, which follows a scan line from one side to the other."""

    def __init__(self, **network: Any) -> None:
        super().__init__()
        self.net = RowNetwork(_STATISTICS, len(Dimming._fields), **network)

    def forward(self, images: Tensor) -> Dimming:
        """Logits."""
        scaled = standardised(images)
        above = F.pad(scaled, (0, 0, 1, -1))
        mean, contrast = segment_means(scaled, _SEGMENT), segment_means(scaled.square(), _SEGMENT)
        contrast = (contrast - mean.square()).clamp(min=0).sqrt() + 0.01
        low, high = (running_extreme(scaled, pick, (1, 2)) for pick in (torch.minimum, torch.maximum))
        # Vessels go on into the next row, and noise does not.
        shared = segment_means(scaled * above, _SEGMENT) - mean * F.pad(mean, (0, 0, 1, -1))
        likeness = shared / (contrast * F.pad(contrast, (0, 0, 1, -1), value=torch.nan))
        low, high = segment_means(low, _SEGMENT), segment_means(high, _SEGMENT)
        return Dimming(*self.net(2 * low, mean, high, contrast.log() + 1, likeness))
