"""The images that each part learns from: the clear rows of angiograms."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.draw import Draw
from ..learning.filters import dilate, resize
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, balanced
from ..lines import turned
from .dimming_lessons import dimming_loss, stepped_rows
from .frame import find_frames
from .grader_lessons import Crops, grader_loss, real_weakness
from .jump_lessons import jump_loss
from .phantom import angiogram_phantom
from .simulate import striped_band, within_field
from .stripe_lessons import lifted_rows, stripe_loss
from .survey import read_lines, runs_along_columns

HEIGHTS = (16, 24, 32, 16, 24, 40, 24, 32, 48, 56, 24, 32, 16, 40, 24, 48, 96)
_LENGTHS = (256, 320, 192, 320, 256, 320, 128, 448)
_GRADED = (208, 208)


def prepare(images: Sequence[Tensor], model: Model) -> list[PoolImage]:
    """Each angiogram on its own grid, with its lines along the rows, and the defective ones blanked."""
    sources = []
    for scan in map(_scan_of, images):
        readings = {axis: read_lines(model, turned(scan, axis)) for axis in ("rows", "columns")}
        axis = "columns" if runs_along_columns(readings["rows"], readings["columns"]) else "rows"
        [reading] = readings[axis]
        straight = reading.tilt.straighten(turned(scan, axis))
        spoilt = torch.from_numpy(reading.flags(0.6)).to(scan.device) | lifted_rows(straight)
        sources.append(_blanked(straight[0], spoilt))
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
    scans = [_graded(scan[0]) for scan in map(_scan_of, material.images)]
    weak = [scan for scan in scans if real_weakness(scan.image)]
    if len(weak) > len(scans) / 2:  # then black is how this device shows any scan
        weak = []
    strong = [replace(scan, lines=None) for scan in scans if not (weak and real_weakness(scan.image))]
    pictures = [torch.tensor(image / image.max(), dtype=torch.float32) for image in material.extras.get("others", [])]
    others = [PoolImage(image, image > image.mean()) for image in pictures]
    strong_pool = Pool(augment(balanced(strong), draw), draw)
    weak_pool, other_pool = (Pool(images, draw) if images else None for images in (weak, others))

    def loss(step: int) -> Tensor:
        clean, weakness = within_field(strong_pool.crops(_GRADED, draw)[0], draw), draw.uniform(0, 0)
        if weak_pool:
            is_weak, (crops, grades, _) = draw.chance(0.25), weak_pool.crops(_GRADED, draw)
            clean, weakness = torch.where(is_weak, crops, clean), is_weak * grades[..., :1]
        foreign = other_pool.crops(_GRADED, draw)[0] if other_pool else None
        return grader_loss(model.grader, Crops(clean, weakness, foreign), draw)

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
    images = [_blanked(scan[0], spoilt_rows(scan)) for scan in map(_scan_of, material.images)]
    return Pool(augment(balanced(images), draw), draw)


def _whole_rows(pool: Pool, rows: int, step: int, draw: Draw) -> Tensor:
    return within_field(pool.crops((rows, _LENGTHS[step % len(_LENGTHS)]), draw)[0], draw)


def _scan_of(image: Tensor) -> Tensor:
    """As a batch of one."""
    [frame] = find_frames(image[None])
    return frame.to_scan(image[None]).clamp(0, 1)


def _graded(image: Tensor) -> PoolImage:
    """The grade is that of the whole scan, so crops keep to its middle rows."""
    is_middle = (torch.linspace(-1, 1, len(image), device=image.device).abs() < 0.4)[:, None]
    return PoolImage(image, is_middle & ~image.isnan(), lines=torch.full_like(image[:1], real_weakness(image)))


def _blanked(image: Tensor, striped: Tensor) -> PoolImage:
    return PoolImage(image.masked_fill(striped.T, torch.nan), ~dilate(striped, 1).T & ~image.isnan())
