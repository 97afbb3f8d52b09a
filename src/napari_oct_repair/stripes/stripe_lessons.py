"""What the detector of bright stripes learns from. Images are (batch, rows, columns), from 0 to 1."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.draw import Draw
from ..learning.filters import levels, masked_mean, running_median
from .detect import SEGMENT, reached_by_a_third
from .dimming_lessons import dark_bands
from .simulate import add_level_vessel, add_motion, part_of_line

_FULL_LIFT = 0.4  # a row lifted by this share of the image's span scores 1


def stripe_loss(detector: nn.Module, clean: Tensor, draw: Draw) -> Tensor:
    row, _ = draw.grid(clean.shape)
    clean = add_level_vessel(clean, draw)
    dark, span = levels(clean, ~clean.isnan())
    # The clear rows between two dark bands must not pass for a stripe.
    dimming = dark_bands((clean.shape[1], clean.shape[2]), draw) * draw.chance(0.25)
    clean = torch.lerp(clean, dark * draw.uniform(), dimming)
    each = (1, 4)
    first = draw.uniform(-4, len(row), each).floor()
    width = torch.where(draw.chance(0.75, each), draw.log_uniform(1, 10, each), draw.log_uniform(1, 48, each)).round()
    inside = (row >= first) & (row < first + width) & draw.chance(0.6, each)
    strength = (inside * draw.uniform(0.2, 1.5, each).clamp(max=1)).amax(-1, keepdim=True)
    damaged = add_motion(clean, strength > 0, strength * part_of_line(clean, draw), draw, peaks=0.4)
    damaged = _at_its_fastest(damaged, clean, strength > 0, draw)
    lift = reached_by_a_third(F.avg_pool1d((damaged - clean) / span.clamp(min=1e-3), SEGMENT))
    target = (lift.nan_to_num() / _FULL_LIFT).clamp(0, 1)
    cost = F.binary_cross_entropy_with_logits(detector(damaged), target, reduction="none")
    return masked_mean(cost, ~lift.isnan()).mean()


def _at_its_fastest(damaged: Tensor, clean: Tensor, rows: Tensor, draw: Draw) -> Tensor:
    """Some stripes are clipped white as a large vessel is, and some have a core that is washed out toward one end."""
    height, length = clean.shape[1:]
    _, column = draw.grid(clean.shape)
    damaged = torch.lerp(clean, damaged, 1 + draw.chance(0.15) * draw.uniform(0.3, 3)).clamp(0, 1)
    core = rows * (draw.smooth_noise((height, 1), (2.5, 1)) + draw.uniform(0, 1.5)).clamp(0, 1)
    from_end = torch.where(draw.chance(0.5), column, length - column) / length
    end = (1 - from_end / draw.uniform(0.1, 0.55)).clamp(min=0) * draw.uniform(0.8, 2)
    return damaged * (1 - draw.chance(0.3) * core * end.clamp(max=0.95))


def lifted_rows(images: Tensor) -> Tensor:
    """Rows that stand out from those around them. It needs no model, so it can screen the detector's training data."""
    excess = (images - running_median(images, 7, -2)) / levels(images, ~images.isnan())[1]
    # A vessel along the row leaves it somewhere, and a stripe does not.
    fifths = torch.stack([part.nanmean(-1) for part in excess.tensor_split(5, -1)], -1)
    return (fifths.amin(-1) > 0.05) & (excess.nanmedian(-1).values > 0.1)
