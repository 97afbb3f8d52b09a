"""Grading a whole image: whether it is an angiogram, and whether its vessels stand clear of the noise."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import masked_mean, resize, standardised

_CELL = 16


class Grade(NamedTuple):
    """One value for each image."""

    foreign: Tensor  # it is no angiogram
    weak: Tensor  # its signal is too low to show the small vessels


class Grader(nn.Module):
    """Halves the image once for each of `widths`, and judges by the mean of what it finds."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.halve = nn.ModuleList(nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise([3, *widths]))
        self.head = nn.Sequential(nn.Linear(widths[-1], widths[-1]), nn.ReLU(), nn.Linear(widths[-1], 2))

    def forward(self, images: Tensor) -> Grade:
        """Logits."""
        known = ~images.isnan()
        scaled = standardised(images).nan_to_num(0.5)
        # The texture alone, which uneven light and large dark areas do not change.
        detail = scaled - _local_mean(scaled)
        texture = detail / (_local_mean(detail.abs()) + 0.02)
        features = torch.stack([2 * scaled - 1, texture * known, known.float()], -1).permute(0, 3, 1, 2)
        for layer in self.halve:
            features = layer(features).relu()
        has_data = F.avg_pool2d(known[:, None].float(), 2 ** len(self.halve)) > 0.5
        return Grade(*self.head(masked_mean(features.float(), has_data).flatten(1)).float().unbind(1))


def _local_mean(images: Tensor) -> Tensor:
    return resize(F.avg_pool2d(images, _CELL, ceil_mode=True), (images.shape[1], images.shape[2]))
