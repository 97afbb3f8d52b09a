"""Finding stripes. Lines are rows throughout."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.draw import Draw
from ..learning.filters import levels, masked_mean, running_median
from ..learning.network import GatedUNet
from .simulate import add_level_vessel, add_motion, part_of_line

SEGMENT = 16  # pixels of a row that are summarised together
_FULL_LIFT = 0.4  # a row lifted by this share of the image's span scores 1


class StripeDetector(nn.Module):
    """Estimates how far motion has lifted each row, or a blink has blacked it out.

    It sees only a few statistics of each short segment. Those tell a raised background from a vessel that
    happens to run along the row, and say too little for the network to recognise its simulator.
    """

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.net = GatedUNet(5, 1, widths, depth)

    def forward(self, images: Tensor) -> Tensor:
        """Logits, (batch, segments, rows)."""
        dark, span = levels(images, ~images.isnan())
        scaled = ((images - dark) / span).clamp(-4, 8)
        quads = scaled[..., : scaled.shape[-1] // SEGMENT * SEGMENT].unflatten(-1, (-1, 4, 4))
        a, b, c, d = quads.unbind(-1)
        low, high = a.minimum(b).minimum(c.minimum(d)), a.maximum(b).maximum(c.maximum(d))
        statistics = [low.amin(-1), low.mean(-1), (a + b + c + d).mean(-1) / 4, high.mean(-1)]
        planes = [plane.nan_to_num().mT for plane in statistics]
        return self.net(*planes, ~statistics[0].isnan().mT)[0] - 3

    def scores(self, images: Tensor) -> Tensor:
        """From 0 to 1 for each row: the score that a third of its length reaches."""
        # An even border is padding, not a blink.
        even = images.nan_to_num().diff().abs().amax(-1) == 0
        padding = even.cummin(-1).values | even.flip(-1).cummin(-1).values.flip(-1)
        ranked = self(images.masked_fill(padding[..., None], torch.nan)).sort(1, descending=True).values
        return ranked[:, ranked.shape[1] // 3].sigmoid() * ~padding

    def loss(self, clean: Tensor, draw: Draw) -> Tensor:
        row, _ = draw.grid(clean.shape)
        damaged = clean = add_level_vessel(clean, draw)
        for widest, count in ((10, 3), (48, 1)):
            first = draw.uniform(-4, len(row), (1, count)).floor()
            width = draw.log_uniform(1, widest, (1, count)).round() * draw.chance(0.6, (1, count))
            rows = ((row >= first) & (row < first + width)).any(-1, keepdim=True)
            striped = add_motion(damaged, rows, part_of_line(clean, draw), draw, peaks=0.4)
            damaged = torch.lerp(damaged, striped, draw.uniform(0.2, 1.5).clamp(max=1))
        change = (damaged - clean) / levels(clean, ~clean.isnan())[1].clamp(min=1e-3)
        lift = F.avg_pool1d(change, SEGMENT).mT
        # A row that is only dim may be poorly perfused, so of the dark ones only black counts.
        is_black = F.avg_pool1d(damaged, SEGMENT).mT < 0.02
        target = (torch.where(is_black, -lift, lift).nan_to_num() / _FULL_LIFT).clamp(0, 1)
        cost = F.binary_cross_entropy_with_logits(self(damaged), target, reduction="none")
        return masked_mean(cost, ~lift.isnan()).mean()


def runs_along_columns(row_scores: np.ndarray, column_scores: np.ndarray) -> bool:
    """Whether the stripes are vertical. The edges where a scanner turns round are often bright, and count for less."""

    def evidence(scores: np.ndarray) -> float:
        line = np.arange(scores.shape[1])
        return float(np.sum(np.where(np.minimum(line, line[::-1]) < 8, scores / 2, scores) ** 3))

    return evidence(column_scores) > max(evidence(row_scores), 0.08)


def flag_rows(scores: np.ndarray, sensitivity: float) -> np.ndarray:
    """Rows above the threshold, with their fainter neighbours."""
    threshold = np.interp(sensitivity, (0, 0.5, 1), (0.95, 0.35, 0.08))
    flags = scores > threshold
    for _ in range(2):
        padded = np.pad(flags, ((0, 0), (1, 1)))
        flags |= (padded[:, 2:] | padded[:, :-2]) & (scores > 0.6 * threshold)
    return flags


def lifted_rows(images: Tensor) -> Tensor:
    """Rows that stand out from those around them. It needs no model, so it can screen the detector's training data."""
    excess = (images - running_median(images, 7, -2)) / levels(images, ~images.isnan())[1]
    # A vessel along the row leaves it somewhere, and a stripe does not.
    fifths = torch.stack([part.nanmean(-1) for part in excess.tensor_split(5, -1)], -1)
    return (fifths.amin(-1) > 0.05) & (excess.nanmedian(-1).values > 0.1)
