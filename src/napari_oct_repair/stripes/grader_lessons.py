"""What the grader learns from. Images are (batch, rows, columns), with 0 for black and 1 for white."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw, soften
from ..learning.filters import fill_missing, levels, masked_mean
from .dimming_lessons import dark_example
from .grader import Grade, Grader

_NOISE = 0.45, 1.0  # its deviation over the image's span, from where the signal may be low to where it is
_FADED = 0.1, 0.45  # the same for the share of the signal that a shadow takes from the whole image
_BLACKENED = 0.05, 0.14  # and for the share of a real scan's pixels that are black
_BLACK = 0.024


class Crops(NamedTuple):
    """A batch of angiograms with their `weakness`, and perhaps one of `others` that are none: B-scans, say."""

    scans: Tensor
    weakness: Tensor
    others: Tensor | None


def real_weakness(image: Tensor) -> float:
    """From 0 to 1. It grades the retinal training scans, whose device stretches a weak one until much is black."""
    return float(_ramp((image < _BLACK).sum() / (~image.isnan()).sum(), *_BLACKENED))


def grader_loss(grader: Grader, crops: Crops, draw: Draw) -> Tensor:
    image, truth = graded_example(crops, draw)
    grade = grader(image)
    weak = F.binary_cross_entropy_with_logits(grade.weak, truth.weak, 1 - truth.foreign)
    return F.binary_cross_entropy_with_logits(grade.foreign, truth.foreign) + weak


def graded_example(crops: Crops, draw: Draw) -> tuple[Tensor, Grade]:
    """Noise alone counts as a weak angiogram: a deep plexus can look much like it, and must not be ruled out."""
    clean, is_strong = crops.scans, crops.weakness == 0
    shape, known = (clean.shape[1], clean.shape[2]), ~clean.isnan()
    tissue = _as_other_devices_show_it(clean, draw)
    tissue = torch.where(draw.chance(0.25) & is_strong, dark_example(tissue, draw).image, tissue)

    dark, span = levels(tissue, known)
    # A cataract, a floater or the pupil's rim shades a wide area, with far softer edges than lost perfusion has.
    shade = (0.7 * draw.smooth_noise(shape, (110, 130)) + draw.uniform(-0.3, 0.8)).clamp(0, 1)
    shade = shade * (draw.chance(0.25) & is_strong)
    floor = dark - span * draw.uniform(0.2, 0.6)
    dimmed, sunk = torch.lerp(tissue, floor, shade), (tissue - 1.3 * span * shade).maximum(floor)
    tissue = torch.where(draw.chance(0.5), dimmed, sunk)

    grain = draw.grain(shape, 0.8)
    speckle = torch.lerp(grain, (grain.square() - 1) / 2**0.5, draw.uniform(0, 0.6))
    noise = torch.where(draw.chance(0.05), 20, draw.chance(0.3) * draw.log_uniform(0.1, 1.8))
    angiogram = (tissue + span * noise * speckle).maximum(dark - span * (1 + noise) * draw.log_uniform(0.2, 4))
    weak = _ramp(noise, *_NOISE).maximum(_ramp(masked_mean(shade, known), *_FADED)).maximum(crops.weakness)

    is_foreign = draw.chance(0.2)
    image = torch.where(is_foreign, _foreign_images(fill_missing(clean), speckle, crops.others, draw), angiogram)
    return image.masked_fill(~known, torch.nan), Grade(is_foreign.flatten().float(), weak.flatten())


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)


def _as_other_devices_show_it(clean: Tensor, draw: Draw) -> Tensor:
    """A deep plexus has no large vessels. Some devices smooth their images, and some clip them black or bright."""
    dark, span = levels(clean, ~clean.isnan())
    tissue = fill_missing(clean)
    tissue = torch.where(draw.chance(0.25), _capillaries_alone(tissue, span * draw.uniform(0.25, 0.6)), tissue)
    tissue = torch.where(draw.chance(0.15), tissue.minimum(dark + span * draw.uniform(0.6, 1.4)), tissue)
    sigma = draw.chance(0.35) * draw.uniform(0.4, 1.2)
    tissue = soften(tissue, sigma, sigma)
    black = tissue.mean((1, 2), keepdim=True) - span * draw.uniform(0, 0.4)
    return torch.where(draw.chance(0.15), tissue.maximum(black), tissue)


def _capillaries_alone(tissue: Tensor, contrast: Tensor) -> Tensor:
    """Vessels that stand out by more than `contrast` are covered with tissue from nearby."""
    sigma = torch.ones_like(contrast)
    ridges = soften(tissue, sigma, sigma) - soften(tissue, 12 * sigma, 12 * sigma)
    is_large = soften((ridges > contrast).float(), sigma, sigma) > 0.1
    for shift in ((9, 13), (-17, 6)):
        tissue = torch.where(is_large, tissue.roll(shift, (1, 2)), tissue)
        is_large = is_large & is_large.roll(shift, (1, 2))
    return tissue


def _foreign_images(tissue: Tensor, speckle: Tensor, others: Tensor | None, draw: Draw) -> Tensor:
    """Dark vessels as in a fundus photograph, shaded shapes as in any other picture, and the real `others`."""
    shape = tissue.shape[1], tissue.shape[2]
    outlines = (draw.smooth_noise(shape, (25, 50)) * draw.log_uniform(0.5, 2)).round()
    shapes = draw.smooth_noise(shape, (40, 40)) + draw.uniform(0, 2) * outlines + draw.uniform(0, 0.3) * speckle
    fundus = -soften(tissue, draw.uniform(0, 1.5), draw.uniform(0, 1.5))
    made = torch.where(draw.chance(0.5), fundus, shapes)
    if others is None:
        return made
    others = fill_missing(others)
    return torch.where(draw.chance(0.6), torch.where(draw.chance(0.2), others.mT, others), made)
