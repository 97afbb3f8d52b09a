"""What each part of the stripe model learns from: the clear rows of angiograms, under simulated stripes."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.filters import dilate, resize
from ..models import Model
from ..stripes.detect import flag_rows, lifted_rows, runs_along_columns
from ..stripes.phantom import angiogram_phantom
from ..stripes.simulate import striped_band
from .pool import Pool, Source

_HEIGHTS = (16, 24, 32, 16, 24, 40, 24, 32, 48, 56, 24, 32, 16, 40, 24, 48, 96)


def prepare(images: Sequence[Tensor], model: Model) -> list[Source]:
    """Each angiogram with its stripes along the rows, and blanked."""
    sources = []
    for image in images:
        scores, turned_scores = (download(model.detector.scores(view[None])) for view in (image, image.T))
        if runs_along_columns(scores, turned_scores):
            image, scores = image.T, turned_scores
        striped = torch.from_numpy(flag_rows(scores, 0.6)).to(image.device) | lifted_rows(image[None])
        blanked = image.masked_fill(striped.T, torch.nan)
        sources.append(Source(blanked, ~dilate(striped, 1).T & ~image.isnan()))
    return sources


def broaden(sources: Sequence[Source], draw: Draw) -> list[Source]:
    """Add other magnifications and phantoms, for a model that must suit devices it has not seen."""
    rng, total = np.random.default_rng(draw.generator.initial_seed()), sum(source.weight for source in sources)
    added = []
    for source in sources:
        zoom = rng.choice([0.7, 1.3, 1.6, 2.2])
        image = resize(source.image[None], (int(zoom * source.image.shape[0]), int(zoom * source.image.shape[1])))[0]
        speckle = torch.from_numpy(rng.normal(1, rng.uniform(0, 0.15), image.shape)).to(image)
        added.append(Source((image * speckle).clamp(0, 1), ~image.isnan(), 0.2 * source.weight))
    count = min(len(sources), 120)
    for _ in range(count):
        widest = float(np.exp(rng.uniform(np.log(5), np.log(40))))
        image = torch.from_numpy(angiogram_phantom((384, 384), rng, widest, rng.uniform(1.8, 3 + widest / 8)))
        image = image.to(sources[0].image)
        added.append(Source(image, ~image.isnan(), 0.15 * total / count))
    return [*sources, *added]


def lesson(part: str, model: Model, sources: Sequence[Source], draw: Draw) -> Callable[[int], Tensor]:
    pool = Pool(sources, draw)

    def detector(step: int) -> Tensor:
        return model.detector.loss(pool.crops((128, (256, 320, 304, 512)[step % 4]), draw)[0], draw)

    def restorer(step: int) -> Tensor:
        clean = pool.crops((_HEIGHTS[step % len(_HEIGHTS)], 192), draw)[0]
        return model.restorer.loss(*striped_band(clean, draw))

    def segmenter(step: int) -> Tensor:
        shape = model.segmenter.least_height or _HEIGHTS[step % len(_HEIGHTS)], model.segmenter.crop_length
        return model.segmenter.loss(pool.crops(shape, draw)[0], model.restorer, draw)

    return {"detector": detector, "restorer": restorer, "segmenter": segmenter}[part]
