"""The images that each part learns from: the clear rows of angiograms."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.filters import dilate, resize
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, balanced
from .detect import flag_rows, runs_along_columns
from .dimming_lessons import dimming_loss, stepped_rows
from .grader_lessons import grader_loss
from .jump_lessons import jump_loss
from .phantom import angiogram_phantom
from .simulate import striped_band, within_field
from .stripe_lessons import lifted_rows, stripe_loss

HEIGHTS = (16, 24, 32, 16, 24, 40, 24, 32, 48, 56, 24, 32, 16, 40, 24, 48, 96)
_LENGTHS = (256, 320, 192, 320, 256, 320, 128, 448)


def prepare(images: Sequence[Tensor], model: Model) -> list[PoolImage]:
    """Each angiogram with its stripes along the rows, and blanked."""
    sources = []
    for image in images:
        scores, turned_scores = (download(model.detector(view[None]).sigmoid()) for view in (image, image.T))
        if runs_along_columns(scores, turned_scores):
            image, scores = image.T, turned_scores
        striped = torch.from_numpy(flag_rows(scores, 0.6)).to(image.device) | lifted_rows(image[None])
        sources.append(_blanked(image, striped))
    return sources


def augment(sources: Sequence[PoolImage], draw: Draw) -> list[PoolImage]:
    """Add other magnifications and phantoms, for a model that must suit devices it has not seen."""
    rng, total = np.random.default_rng(draw.generator.initial_seed()), sum(source.weight for source in sources)
    added = []
    for source in sources:
        zoom = rng.choice([0.7, 1.3, 1.6, 2.2])
        image = resize(source.image[None], (int(zoom * source.image.shape[0]), int(zoom * source.image.shape[1])))[0]
        speckle = torch.from_numpy(rng.normal(1, rng.uniform(0, 0.15), image.shape)).to(image)
        added.append(PoolImage((image * speckle).clamp(0, 1), ~image.isnan(), 0.2 * source.weight))
    count = min(len(sources), 120)
    for _ in range(count):
        widest = float(np.exp(rng.uniform(np.log(5), np.log(40))))
        image = torch.from_numpy(angiogram_phantom((384, 384), rng, widest, rng.uniform(1.8, 3 + widest / 8)))
        image = image.to(sources[0].image)
        added.append(PoolImage(image, ~image.isnan(), 0.15 * total / count))
    return [*sources, *added]


def clear_rows(model: Model, material: Material, draw: Draw) -> Pool:
    return Pool(augment(balanced(prepare(material.images, model)), draw), draw)


def detector_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = _screened_by_rule(material, draw, lifted_rows)
    return lambda step: stripe_loss(model.detector, _whole_rows(pool, 96, step, draw), draw)


def dimming_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = _screened_by_rule(material, draw, stepped_rows)
    return lambda step: dimming_loss(model.dimming, _whole_rows(pool, 192, step, draw), draw)


def jump_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = _screened_by_rule(material, draw, lifted_rows)
    return lambda step: jump_loss(model.jumps, _whole_rows(pool, 128, step, draw), draw)


def grader_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    """The extra images called "others" are real ones that are no angiograms."""
    pool, shape = _screened_by_rule(material, draw, stepped_rows), (128, 128)
    pictures = [torch.tensor(image / image.max(), dtype=torch.float32) for image in material.extras.get("others", [])]
    others = Pool([PoolImage(image, image > image.mean()) for image in pictures], draw) if pictures else None

    def loss(step: int) -> Tensor:
        clean = within_field(pool.crops(shape, draw)[0], draw)
        return grader_loss(model.grader, clean, others.crops(shape, draw)[0] if others else None, draw)

    return loss


def restorer_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    return restoring(model, clear_rows(model, material, draw), draw)


def restoring(model: Model, pool: Pool, draw: Draw) -> Loss:
    def loss(step: int) -> Tensor:
        clean = pool.crops((HEIGHTS[step % len(HEIGHTS)], 192), draw)[0]
        return model.restorer.loss(*striped_band(clean, draw))

    return loss


def _screened_by_rule(material: Material, draw: Draw, spoilt_rows: Callable[[Tensor], Tensor]) -> Pool:
    """For the parts that come first, when there is no detector yet to screen the images."""
    images = [_blanked(image, spoilt_rows(image[None])) for image in material.images]
    return Pool(augment(balanced(images), draw), draw)


def _whole_rows(pool: Pool, rows: int, step: int, draw: Draw) -> Tensor:
    return within_field(pool.crops((rows, _LENGTHS[step % len(_LENGTHS)]), draw)[0], draw)


def _blanked(image: Tensor, striped: Tensor) -> PoolImage:
    return PoolImage(image.masked_fill(striped.T, torch.nan), ~dilate(striped, 1).T & ~image.isnan())
