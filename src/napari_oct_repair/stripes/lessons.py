"""What the detector and the restorer learn from: the clear rows of angiograms, under simulated stripes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.filters import dilate, resize
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, balanced
from .detect import flag_rows, lifted_rows, runs_along_columns
from .phantom import angiogram_phantom
from .simulate import striped_band

HEIGHTS = (16, 24, 32, 16, 24, 40, 24, 32, 48, 56, 24, 32, 16, 40, 24, 48, 96)


def prepare(images: Sequence[Tensor], model: Model) -> list[PoolImage]:
    """Each angiogram with its stripes along the rows, and blanked."""
    sources = []
    for image in images:
        scores, turned_scores = (download(model.detector.scores(view[None])) for view in (image, image.T))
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
    """There is no detector yet to screen the images, so a plain rule does."""
    images = [_blanked(image, lifted_rows(image[None])) for image in material.images]
    pool = Pool(augment(balanced(images), draw), draw)
    return lambda step: model.detector.loss(pool.crops((128, (256, 320, 304, 512)[step % 4]), draw)[0], draw)


def restorer_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    return restoring(model, clear_rows(model, material, draw), draw)


def restoring(model: Model, pool: Pool, draw: Draw) -> Loss:
    def loss(step: int) -> Tensor:
        clean = pool.crops((HEIGHTS[step % len(HEIGHTS)], 192), draw)[0]
        return model.restorer.loss(*striped_band(clean, draw))

    return loss


def _blanked(image: Tensor, striped: Tensor) -> PoolImage:
    return PoolImage(image.masked_fill(striped.T, torch.nan), ~dilate(striped, 1).T & ~image.isnan())
