"""What the grader learns from. Images are (batch, rows, columns), with 0 for black and 1 for white."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw, soften
from ..learning.filters import fill_missing, levels
from .dimming_lessons import dark_example
from .grader import Grade, Grader

_CLEAR, _DROWNED = 0.25, 0.8  # the deviation of the added noise, as a share of the image's span


def grader_loss(grader: Grader, clean: Tensor, others: Tensor | None, draw: Draw) -> Tensor:
    image, truth = graded_example(clean, others, draw)
    grade = grader(image)
    is_angiogram = 1 - truth.foreign
    drowned = F.binary_cross_entropy_with_logits(grade.drowned, truth.drowned, is_angiogram)
    return F.binary_cross_entropy_with_logits(grade.foreign, truth.foreign) + drowned


def graded_example(clean: Tensor, others: Tensor | None, draw: Draw) -> tuple[Tensor, Grade]:
    """Angiograms in more or less noise, and images that are none. `others` are real ones of those, such as B-scans."""
    shape = clean.shape[1], clean.shape[2]
    dark, span = levels(clean, ~clean.isnan())
    whole, grain = fill_missing(clean), draw.grain(shape, 0.8)
    # A deep plexus has no large vessels, and some devices smooth their images.
    tissue = torch.where(draw.chance(0.25), whole.minimum(dark + span * draw.uniform(0.8, 1.5)), whole)
    tissue = soften(tissue, *2 * [draw.chance(0.3) * draw.uniform(0.4, 1.1)])
    dark, span = levels(tissue, ~clean.isnan())
    tissue = torch.where(draw.chance(0.3), dark_example(tissue, draw).image, tissue)
    noise = draw.chance(0.5) * draw.log_uniform(0.1, 1.4)
    speckle = torch.lerp(grain, (grain.square() - 1) / 2**0.5, draw.uniform(0, 0.6))
    angiogram = (tissue + span * noise * speckle).maximum(dark - span * draw.log_uniform(0.1, 4))

    is_foreign = draw.chance(0.35)
    image = torch.where(is_foreign, _foreign_images(tissue, speckle, others, draw), angiogram)
    drowned = ((noise - _CLEAR) / (_DROWNED - _CLEAR)).clamp(0, 1)
    return image.masked_fill(clean.isnan(), torch.nan), Grade(is_foreign.flatten().float(), drowned.flatten())


def _foreign_images(tissue: Tensor, speckle: Tensor, others: Tensor | None, draw: Draw) -> Tensor:
    """Noise, dark vessels as in a fundus photograph, and shaded shapes as in any other picture."""
    shape = tissue.shape[1], tissue.shape[2]
    shading = draw.smooth_noise(shape, (40, 40))
    shapes = shading + draw.uniform(0, 2) * (draw.smooth_noise(shape, (25, 50)) * draw.log_uniform(0.5, 2)).round()
    kind = draw.uniform()
    made = torch.where(kind < 0.4, speckle, torch.where(kind < 0.65, -tissue, shapes + draw.uniform(0, 0.5) * speckle))
    if others is None:
        return made
    others = fill_missing(others)
    return torch.where(draw.chance(0.5), torch.where(draw.chance(0.2), others.mT, others), made)
