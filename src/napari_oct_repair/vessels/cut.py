"""From the network's logits to a mask with the density that they predict."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_CELL = 32  # pixels; a cut rests on the 3 x 3 cells around it
_BIN, _REACH = 0.25, 6.0  # of the logits' histogram, which runs from -_REACH to _REACH
_BINS = round(2 * _REACH / _BIN)
_LOWEST_CUT, _HIGHEST_CUT = -1.0, 0.5


def margin_over_cut(logits: Tensor, valid: Tensor, repaired: Tensor | None = None) -> Tensor:
    """The logits less a cut that leaves, in each neighbourhood, as many vessel pixels as are expected there.

    A cut at one half would drop the capillaries that are uncertain or finer than a pixel, so the density would
    follow the image's quality. Repaired pixels are less certain than those beside them, and get cuts of their own.
    No pixel under a chance of about one in four is a vessel, so tissue without flow stays empty.
    """
    count, rows, columns = logits.shape
    down, across = math.ceil(rows / _CELL), math.ceil(columns / _CELL)
    kinds = 1 if repaired is None else 2
    row, column = (torch.arange(size, device=logits.device) // _CELL for size in (rows, columns))
    bins = ((logits + _REACH) / _BIN).clamp_(0, _BINS - 1).long()
    if repaired is not None:
        bins.add_(repaired, alpha=_BINS)
    bins.add_(row[:, None] * across + column, alpha=kinds * _BINS)
    histograms = logits.new_zeros(count, down * across * kinds * _BINS)
    histograms.scatter_add_(1, bins.flatten(1), valid.flatten(1).float())
    histograms = histograms.view(count, down, across, -1).movedim(-1, 1)
    histograms = F.avg_pool2d(histograms, 3, 1, 1).unflatten(1, (kinds, _BINS))

    cuts = F.interpolate(_cuts(histograms), scale_factor=_CELL, mode="bilinear")[..., :rows, :columns]
    cut = cuts[:, 0] if repaired is None else torch.where(repaired, cuts[:, 1], cuts[:, 0])
    return (logits - cut).masked_fill_(~valid, -_REACH)


def _cuts(histograms: Tensor) -> Tensor:
    """For histograms along the third axis from the end, the logit with as many pixels above it as they expect."""
    middles = (torch.arange(_BINS, device=histograms.device)[:, None, None] + 0.5) * _BIN - _REACH
    background = (histograms * (-middles).sigmoid()).sum(-3, keepdim=True)
    below = histograms.cumsum(-3) - histograms
    share_under_cut = ((background - below) / histograms.clamp(min=1e-6)).clamp(0, 1)
    return (share_under_cut.sum(-3) * _BIN - _REACH).clamp(_LOWEST_CUT, _HIGHEST_CUT)
