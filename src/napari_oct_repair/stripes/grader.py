"""Grading a whole image: whether it is an angiogram, and whether its vessels stand clear of the noise."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.filters import masked_mean, standardised


class Grade(NamedTuple):
    """One value for each image."""

    foreign: Tensor  # it is no angiogram
    drowned: Tensor  # noise hides its small vessels


class Grader(nn.Module):
    """Halves the image once for each of `widths`, and judges by the mean of what it finds."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.halve = nn.ModuleList(nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise([2, *widths]))
        self.head = nn.Sequential(nn.Linear(widths[-1], widths[-1]), nn.ReLU(), nn.Linear(widths[-1], 2))

    def forward(self, images: Tensor) -> Grade:
        """Logits."""
        known = ~images.isnan()
        centred = (2 * standardised(images) - 1).nan_to_num()
        features = torch.stack([centred, known.float()], -1).permute(0, 3, 1, 2)
        for layer in self.halve:
            features = layer(features).relu()
        has_data = F.avg_pool2d(known[:, None].float(), 2 ** len(self.halve)) > 0.5
        return Grade(*self.head(masked_mean(features.float(), has_data).flatten(1)).float().unbind(1))
