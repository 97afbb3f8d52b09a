"""The network that reads a B-scan: the retina's surface, Bruch's membrane, and which shadows vessels cast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import levels, masked_mean
from ..learning.network import GatedUNet
from .membrane import trace

FULL_OPACITY = 0.5  # a vessel that takes this share of the signal scores 1
THICKNESS = 42  # rows that a retina fills at the network's scale
_THINNEST = 4
_STRIP, _SIGHT = 1024, 64  # A-lines that are read at once, and that the network sees on each side
_MEMBRANE_STIFFNESS, _SURFACE_STIFFNESS = 20, 0.5


class Reading(NamedTuple):
    """What the network sees in each A-line. Every field is (scans, A-lines)."""

    surface: Tensor
    membrane: Tensor
    certainty: Tensor  # the chance that the membrane is within two rows of there
    shadow: Tensor  # from 0 to 1


class Anatomy(nn.Module):
    """Works on upright scans that `shrink` has brought to its scale."""

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.net = GatedUNet(2, 3, widths, depth)

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the surface's and the membrane's row, (scans, A-lines, rows), and of each A-line's shadow."""
        valid = ~scans.isnan()
        dark, span = levels(scans, valid)
        surface, membrane, shadow = self._in_strips(((scans - dark) / span).nan_to_num().clamp(-3, 6).mT, valid.mT)
        return 4 * surface, 4 * membrane, (shadow * (4 * membrane).detach().softmax(-1)).sum(-1) - 2

    def read(self, scans: Tensor) -> Reading:
        _, height, width = scans.shape
        # A CPU compiles its convolutions anew for each shape, and the scans of a study often differ by a few pixels.
        surface, membrane, shadow = self(F.pad(scans, (0, -width % 32, 0, -height % 32), value=torch.nan))
        membrane, certainty = trace(membrane[:, :width, :height], _MEMBRANE_STIFFNESS)
        surface, _ = trace(surface[:, :width, :height], _SURFACE_STIFFNESS)
        return Reading(surface.minimum(membrane - _THINNEST), membrane, certainty, shadow[:, :width].sigmoid())

    def loss(self, scans: Tensor, surface: Tensor, membrane: Tensor, opacity: Tensor, emphasis: Tensor) -> Tensor:
        """Labels are (scans, A-lines). NaN means unknown, and a row outside the scan means that there is none.

        `emphasis` weighs each A-line's opacity.
        """
        *logits, shadow = self(scans)
        row = torch.arange(scans.shape[1], device=scans.device)
        cost = F.binary_cross_entropy_with_logits(
            shadow, (opacity.nan_to_num() / FULL_OPACITY).clamp(0, 1), reduction="none"
        )
        total = 8 * masked_mean(cost * emphasis, ~opacity.isnan())
        for logit, label, weight in zip(logits, (surface, membrane), (0.3, 1), strict=True):
            target = (-((row - label.nan_to_num()[..., None]) / 0.8).square().clamp(max=30)).exp() + 1e-7
            cost = -(target / target.sum(-1, keepdim=True) * logit.log_softmax(-1)).sum(-1)
            total = total + weight * masked_mean(cost, ~label.isnan())
        return total.sum()

    def _in_strips(self, *planes: Tensor) -> Sequence[Tensor]:
        """The network's output, a strip of A-lines at a time, so that a long scan needs no more memory for each."""
        strips = []
        for start in range(0, planes[0].shape[1], _STRIP):
            before = min(start, _SIGHT)
            outputs = self.net(*(plane[:, start - before : start + _STRIP + _SIGHT] for plane in planes))
            strips.append([output[:, before : before + _STRIP] for output in outputs])
        return [torch.cat(parts, 1) for parts in zip(*strips, strict=True)]


def likely_shrinkage(height: int) -> float:
    """By how much to shrink a scan's depth. Taller frames are in part finer, and in part deeper."""
    return 2 * (max(height, 280) / 450) ** 0.6


def shrink(scans: Tensor, down: float) -> Tensor:
    """Scans shrunk `down` times in depth. Across, more A-lines mean in part finer ones, and in part a wider field."""
    _, height, width = scans.shape
    across = np.clip((width / 384) ** 0.75, 0.6, 5)
    size = (max(round(height / down), 8), round(width / across))

    def resampled(planes: Tensor) -> Tensor:
        return F.interpolate(planes[:, None], size, mode="bilinear", antialias=True)[:, 0]

    missing = scans.isnan()
    if not missing.any():
        return resampled(scans)
    cover = resampled((~missing).float())
    return (resampled(scans.nan_to_num()) / cover).masked_fill(cover < 0.5, torch.nan)
