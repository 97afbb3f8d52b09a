"""Finding bright stripes. Lines are rows throughout."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import standardised
from ..learning.network import GatedUNet
from .row_network import RowNetwork, running_extreme, segment_means

SEGMENT = 16  # pixels of a row that are summarised together


class StripeDetector(nn.Module):
    """Estimates how far motion has lifted each row.

    It sees only a few statistics of each short segment. Those tell a raised background from a vessel that
    happens to run along the row, and say too little for the network to recognise its simulator.
    """

    def __init__(self, **network: Any) -> None:
        super().__init__()
        self.net = RowNetwork(4, 1, **network)

    def forward(self, images: Tensor) -> Tensor:
        """Logits, (batch, rows)."""
        scaled = standardised(images)
        low, high = (running_extreme(scaled, pick, (1, 2)) for pick in (torch.minimum, torch.maximum))
        lowest = running_extreme(low, torch.minimum, (4,))
        lowest, low, mean, high = (segment_means(plane, SEGMENT) for plane in (lowest, low, scaled, high))
        return self.net(2 * lowest, 2 * low, mean, high)[0]


class GatedStripeDetector(nn.Module):
    """The detector in the model files of version 0.1. It strides across the rows, so a crop changes its scores."""

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.net = GatedUNet(5, 1, widths, depth)

    def forward(self, images: Tensor) -> Tensor:
        """Logits, (batch, rows)."""
        scaled = standardised(images)
        count = max(scaled.shape[-1] // SEGMENT, 1)
        quads = F.pad(scaled, (0, count * SEGMENT - scaled.shape[-1]), "replicate").unflatten(-1, (count, 4, 4))
        low, high = quads.amin(-1), quads.amax(-1)
        statistics = [low.amin(-1), low.mean(-1), quads.mean((-2, -1)), high.mean(-1)]
        planes = [plane.nan_to_num().mT for plane in statistics]
        logits = self.net(*planes, ~statistics[0].isnan().mT)[0].mT - 3
        return reached_by_a_third(logits.masked_fill(statistics[0].isnan(), torch.nan)).nan_to_num(-torch.inf)


def reached_by_a_third(segments: Tensor) -> Tensor:
    """For each row, the value that a third of its segments reach."""
    return segments.nanquantile(2 / 3, -1, interpolation="lower")
