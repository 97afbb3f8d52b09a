"""What the detector of dark bands learns from. Images are (batch, rows, columns), with 0 for black and 1 for white.

Bands and lost perfusion are darkened in the same way, so that only their outlines tell them apart.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw
from ..learning.filters import dilate, levels, masked_mean, running_median
from .dimming import Dimming, DimmingDetector

_FAINTEST, _PLAIN = 0.12, 0.4  # shares of the signal: a row that loses less is clear, and one that loses more is dark


class DarkExample(NamedTuple):
    image: Tensor
    truth: Dimming
    unperfused: Tensor  # the share of the flow that each pixel lacks


def dimming_loss(detector: DimmingDetector, clean: Tensor, draw: Draw) -> Tensor:
    example = dark_example(clean, draw)
    has_data = ~clean.isnan().all(-1)
    # Brightening tissue that has no flow is the worse mistake.
    caution = 1 + 4 * example.unperfused.mean(-1) * (1 - example.truth.dark)
    costs = [
        F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        for logits, truth in zip(detector(example.image), example.truth, strict=True)
    ]
    return masked_mean(costs[0] * caution + costs[1], has_data).mean()


def dark_example(clean: Tensor, draw: Draw) -> DarkExample:
    """Lost perfusion, dark bands and bright stripes, each in some of the images."""
    shape = clean.shape[1], clean.shape[2]
    dark, span = levels(clean, ~clean.isnan())
    grain = draw.grain(shape)
    floor = (dark - span * draw.uniform(0, 0.7)).clamp(min=0)

    unperfused = lost_perfusion(shape, draw)
    is_spared = draw.chance(0.5) & (clean > dark + 1.5 * span)  # large vessels often run on through it
    tissue = torch.lerp(clean, floor + span * draw.log_uniform(0.02, 0.25) * grain, unperfused * ~is_spared)

    loss = dark_bands(shape, draw)
    is_black = draw.chance(0.25)
    noise = span * draw.log_uniform(0.01, 0.25) * ~(is_black & draw.chance(0.5))
    # Vessels that the display clips have signal to spare, and stay bright in a band.
    spare = (tissue - dark - 1.2 * span).relu() * draw.chance(0.3) * draw.uniform(0, 3)
    dimmed = torch.lerp(tissue, floor * ~is_black + noise * grain, loss)
    image = dimmed + spare * loss * (1 - loss)
    row_loss = loss.mean(-1, keepdim=True)
    is_lost = (1 - row_loss) * span < (0.3 * noise).maximum(0.02 * span)

    lift = _bright_stripes(shape[0], draw) * (row_loss == 0)
    image = image.hypot(lift * (dark + span) * (1 + draw.uniform(0.05, 0.3) * grain))
    is_lost |= (image < 1).sum(-1, keepdim=True) < 0.03 * (~image.isnan()).sum(-1, keepdim=True)  # clipped white
    truth = Dimming(((row_loss - _FAINTEST) / (_PLAIN - _FAINTEST)).clamp(0, 1)[..., 0], is_lost[..., 0].float())
    return DarkExample(image.clamp(0, 1), truth, unperfused)


def dark_bands(shape: tuple[int, int], draw: Draw) -> Tensor:
    """The share of the signal that each pixel loses. A band has one sharp edge, and may fade out at the other."""
    rows, columns = shape
    row, _ = draw.grid(shape)
    each = (1, 3)
    width = torch.where(draw.chance(0.7, each), draw.uniform(4, 48, each), draw.log_uniform(1, 48, each))
    is_eyelid = draw.chance(0.12, each)  # it sinks slowly, and a blink ends that at once
    width = torch.where(is_eyelid, draw.uniform(40, 130, each), width).round()
    inside = (row - draw.uniform(0, rows, each).floor()) * torch.where(draw.chance(0.5, each), 1, -1)
    onset = (inside + 1) / draw.uniform(0, 2.5, each).clamp(min=1)
    fading = torch.where(is_eyelid, draw.uniform(0.2, 1, each), draw.log_uniform(0.03, 1, each))
    fade = (width - inside) / (width * fading).clamp(min=1)
    depth = draw.uniform(0.25, 1.15, each).clamp(max=1) * draw.chance(0.35, each)
    loss = (depth * onset.minimum(fade).clamp(0, 1)).amax(-1, keepdim=True)
    # Unevenness leaves a row that lost nothing, or everything, as it is.
    flicker = draw.uniform(0, 0.2) * draw.smooth_noise((rows, 1), (2, 1))
    drift = draw.log_uniform(0.05, 0.8) * draw.smooth_noise((1, columns), (1, 130))
    return 1 - (1 - loss) ** (flicker + drift).exp()


def lost_perfusion(shape: tuple[int, int], draw: Draw) -> Tensor:
    """The share of its flow that each pixel lacks: in patches, an avascular zone, a block, or a belt right across."""
    rows, columns = shape
    row, column = draw.grid(shape)
    ragged = draw.smooth_noise(shape, (9, 12))
    down, across = row - draw.uniform(0, rows), column - draw.uniform(0, columns)
    # Each is the distance inside its outline, in pixels.
    patches = 25 * (draw.smooth_noise(shape, (45, 80)) - draw.uniform(-0.3, 1))
    radius = draw.log_uniform(10, 110)
    zone = radius - down.hypot(across / draw.log_uniform(0.8, 4))
    block = (radius / 2 - down.abs()).minimum(draw.uniform(0.05, 0.3) * columns - across.abs())
    bend = draw.log_uniform(3, 25) * draw.smooth_noise((1, columns), (1, 60)) + draw.uniform(-0.1, 0.1) * across
    is_hazy = draw.chance(0.3)  # a belt may also be straight, if both of its edges are soft
    belt = draw.log_uniform(5, 120) - (down + bend * ~is_hazy).abs()

    kind = draw.uniform()
    depth = torch.where(kind < 0.25, patches, torch.where(kind < 0.45, zone, torch.where(kind < 0.55, block, belt)))
    depth = depth + draw.uniform(-1, 4).clamp(min=0) * ragged
    softness = torch.where(is_hazy, draw.log_uniform(12, 50), draw.log_uniform(1, 12))
    return (depth / softness).clamp(0, 1) * draw.uniform(0.5, 1.4).clamp(max=1) * draw.chance(0.55)


def _bright_stripes(rows: int, draw: Draw) -> Tensor:
    """A level for each row. The clear rows between two stripes must not pass for a dark band."""
    row, _ = draw.grid((rows, 1))
    each = (1, 4)
    first = draw.uniform(0, rows, each)
    inside = (row >= first) & (row < first + draw.log_uniform(1, 40, each))
    level = draw.uniform(0.4, 1.4, each) * torch.where(draw.chance(0.08, each), 5, 1)
    return (inside * level).amax(-1, keepdim=True) * draw.chance(0.35)


def stepped_rows(images: Tensor) -> Tensor:
    """Rows near a sudden step in brightness. It needs no model, so it can screen real bands out of the lessons."""
    span = levels(images, ~images.isnan())[1]
    background = running_median(F.avg_pool1d(images, 16), 10, -2)  # without the vessels that run along the rows
    steps = ((background[:, 4:] - background[:, :-4]) / span).nanmedian(-1).values.abs()
    return dilate(F.pad(steps > 0.17, (2, 2)), 24)
