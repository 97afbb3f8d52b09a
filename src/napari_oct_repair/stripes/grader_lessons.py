"""What the grader learns from. Images are (batch, rows, columns), with 0 for black and 1 for white."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw, soften
from ..learning.filters import fill_missing, levels
from .dimming_lessons import dark_example
from .grader import Grade, Grader

_NOISE = 0.45, 1.0  # its deviation over the image's span, from where the signal may be low to where it is
_BLACK = 0.024
MOST_BLACK_IF_STRONG, LEAST_BLACK_IF_WEAK = 0.05, 0.085


class Crops(NamedTuple):
    """A batch of each kind of real image. `others` are no angiograms: B-scans, say."""

    strong: Tensor
    weak: Tensor | None
    others: Tensor | None


def black_share(image: Tensor) -> float:
    """It sorts the retinal training scans: their device stretches a weak one until much of it is black."""
    return float((image < _BLACK).sum() / (~image.isnan()).sum())


def grader_loss(grader: Grader, crops: Crops, draw: Draw) -> Tensor:
    image, truth = graded_example(crops, draw)
    grade = grader(image)
    weak = F.binary_cross_entropy_with_logits(grade.weak, truth.weak, 1 - truth.foreign)
    return F.binary_cross_entropy_with_logits(grade.foreign, truth.foreign) + weak


def graded_example(crops: Crops, draw: Draw) -> tuple[Tensor, Grade]:
    """Noise alone counts as a weak angiogram: a deep plexus can look much like it, and must not be ruled out."""
    is_weak = draw.chance(0 if crops.weak is None else 0.15)
    clean = crops.strong if crops.weak is None else torch.where(is_weak, crops.weak, crops.strong)
    shape, known = (clean.shape[1], clean.shape[2]), ~clean.isnan()
    tissue = _as_other_devices_show_it(clean, draw)
    tissue = torch.where(draw.chance(0.3) & ~is_weak, dark_example(tissue, draw).image, tissue)

    dark, span = levels(tissue, known)
    grain = draw.grain(shape, 0.8)
    speckle = torch.lerp(grain, (grain.square() - 1) / 2**0.5, draw.uniform(0, 0.6))
    noise = torch.where(draw.chance(0.05), 20, draw.chance(0.35) * draw.log_uniform(0.1, 1.8))
    angiogram = (tissue + span * noise * speckle).maximum(dark - span * (1 + noise) * draw.log_uniform(0.2, 4))
    weak = ((noise - _NOISE[0]) / (_NOISE[1] - _NOISE[0])).clamp(0, 1).maximum(0.8 * is_weak)

    is_foreign = draw.chance(0.2)
    image = torch.where(is_foreign, _foreign_images(fill_missing(clean), speckle, crops.others, draw), angiogram)
    return image.masked_fill(~known, torch.nan), Grade(is_foreign.flatten().float(), weak.flatten())


def _as_other_devices_show_it(clean: Tensor, draw: Draw) -> Tensor:
    """A deep plexus has no large vessels. Some devices smooth their images, and some show them very bright."""
    dark, span = levels(clean, ~clean.isnan())
    tissue = fill_missing(clean)
    tissue = torch.where(draw.chance(0.25), tissue.minimum(dark + span * draw.uniform(0.6, 1.4)), tissue)
    sigma = draw.chance(0.35) * draw.uniform(0.4, 1.2)
    tissue = soften(tissue, sigma, sigma)
    return torch.lerp(tissue, torch.ones_like(tissue), draw.chance(0.2) * draw.uniform(0, 0.7))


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
