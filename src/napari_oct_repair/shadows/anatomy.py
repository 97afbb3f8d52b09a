"""The network that reads a B-scan: the retina's surface, Bruch's membrane, and which shadows vessels cast."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import levels, masked_mean
from ..learning.network import GatedUNet

FULL_OPACITY = 0.5  # a vessel that takes this share of the signal scores 1


class Reading(NamedTuple):
    """What the network sees in each A-line. Every field is (scans, A-lines)."""

    surface: Tensor
    membrane: Tensor
    certainty: Tensor  # the chance that the membrane is within two rows of there
    shadow: Tensor  # from 0 to 1


class Anatomy(nn.Module):
    """Works on scans shrunk by `shrink`."""

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.net = GatedUNet(2, 3, widths, depth)

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the surface's and the membrane's row, (scans, A-lines, rows), and of each A-line's shadow."""
        valid = ~scans.isnan()
        dark, span = levels(scans, valid)
        surface, membrane, shadow = self.net(((scans - dark) / span).nan_to_num().clamp(-3, 6).mT, valid.mT)
        return 4 * surface, 4 * membrane, (shadow * (4 * membrane).detach().softmax(-1)).sum(-1) - 2

    def read(self, scans: Tensor) -> Reading:
        _, height, width = scans.shape
        # A CPU compiles its convolutions anew for each shape, and the scans of a study often differ by a few pixels.
        surface, membrane, shadow = self(F.pad(scans, (0, -width % 32, 0, -height % 32), value=torch.nan))
        surface, membrane = surface[:, :width, :height], membrane[:, :width, :height]
        return Reading(_peak(surface)[0], *_peak(membrane), shadow[:, :width].sigmoid())

    def loss(self, scans: Tensor, surface: Tensor, membrane: Tensor, opacity: Tensor) -> Tensor:
        """Labels are (scans, A-lines). NaN means unknown, and a row outside the scan means that there is none."""
        *logits, shadow = self(scans)
        row = torch.arange(scans.shape[1], device=scans.device)
        cost = F.binary_cross_entropy_with_logits(
            shadow, (opacity.nan_to_num() / FULL_OPACITY).clamp(0, 1), reduction="none"
        )
        total = 8 * masked_mean(cost, ~opacity.isnan())
        for logit, label, weight in zip(logits, (surface, membrane), (0.3, 1), strict=True):
            target = (-(((row - label.nan_to_num()[..., None]) / 0.8) ** 2)).exp() + 1e-7
            cost = -(target / target.sum(-1, keepdim=True) * logit.log_softmax(-1)).sum(-1)
            total = total + weight * masked_mean(cost, ~label.isnan())
        return total.sum()


def shrink(scans: Tensor) -> tuple[Tensor, tuple[int, int]]:
    """Scans at the size that the network knows, and the factors down and across. NaN spreads."""
    factors = (max(round(scans.shape[1] / 450), 2), 2 if scans.shape[2] <= 1600 else 3)
    return F.avg_pool2d(scans, factors, ceil_mode=True), factors


def _peak(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The sub-pixel place of each line's strongest peak, and the chance that it holds."""
    near = logits.argmax(-1, keepdim=True) + torch.arange(-2, 3, device=logits.device)
    inside = near.clamp(0, logits.shape[-1] - 1)
    chances = logits.softmax(-1).gather(-1, inside) * (near == inside)
    return (chances * near).sum(-1) / chances.sum(-1), chances.sum(-1)
