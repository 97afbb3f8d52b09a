"""What the anatomy network learns from: phantoms first, then also real scans as it has read them itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, balanced
from .anatomy import FULL_OPACITY, Anatomy, likely_shrinkage, shrink
from .augment import ABSENT, Labelled, augment
from .membrane import smooth
from .phantom import eye_phantom
from .stretches import Stretch, labelled_scans, lines_in

_SHAPES = ((160, 128), (128, 160), (256, 80), (160, 128), (128, 160))
_CROP_DEPTH, _CROP_WIDENING, _CROP_MARGIN = 192, 1.6, 45
_PHANTOM_SHAPE = (192, 256)
_PHANTOMS_FOR_EACH_IN_A_BATCH = 32
_PHANTOM_SHARE = 0.35
_LESION_EMPHASIS = 2  # to brighten a lesion's shadow does more harm than to leave a vessel's
_SURE = 0.6
_SPAN_STIFFNESS = 1e5
_AGREEMENT = 1.5  # rows between the readings of a scan and of its mirror image


def from_phantoms(model: Model, material: Material, draw: Draw) -> Loss:
    return _lesson(model.anatomy, _phantoms(draw), draw)


def from_scans(model: Model, material: Material, draw: Draw) -> Loss:
    """Self-training: what the network reads with certainty in a scan, it must also read in an altered copy."""
    labelled = labelled_scans(material)
    unread = balanced([PoolImage(image, ~image.isnan()) for image, _ in labelled])
    scans = [_read(scan, row, model.anatomy) for scan, (_, row) in zip(unread, labelled, strict=True)]
    phantoms = _phantoms(draw)
    weight = sum(scan.weight for scan in scans) * _PHANTOM_SHARE / (1 - _PHANTOM_SHARE) / len(phantoms)
    return _lesson(model.anatomy, [*scans, *(replace(one, weight=weight or 1) for one in phantoms)], draw)


def _lesson(anatomy: Anatomy, images: Sequence[PoolImage], draw: Draw) -> Loss:
    pool = Pool(images, draw)

    made: dict[int, Labelled] = {}

    def batch(shape: tuple[int, int]) -> Labelled:
        with torch.autocast(draw.device.type, enabled=False):
            scans, lines, top = pool.crops((_CROP_DEPTH, round(_CROP_WIDENING * shape[1])), draw, upright=True)
            surface, membrane, opacity, lesion = lines.split(1, 1)
            return augment(Labelled(scans, surface - top, membrane - top, opacity, lesion), shape, draw)

    def loss(step: int) -> Tensor:
        # Making a batch costs as much as learning from it, so each comes back once, mirrored.
        if (kind := step % len(_SHAPES)) in made:
            eye = Labelled(*(plane.flip(-1) for plane in vars(made.pop(kind)).values()))
        else:
            eye = made[kind] = batch(_SHAPES[kind])
        emphasis = 1 + _LESION_EMPHASIS * eye.lesion
        return anatomy.loss(eye.scans, eye.surface[:, 0], eye.membrane[:, 0], eye.opacity[:, 0], emphasis[:, 0])

    return loss


def _phantoms(draw: Draw) -> list[PoolImage]:
    images = []
    for _ in range(_PHANTOMS_FOR_EACH_IN_A_BATCH):
        eyes = eye_phantom(_PHANTOM_SHAPE, draw.log_uniform(28, 66), draw)
        lines = torch.cat(
            [eyes.surface, eyes.membrane.masked_fill(eyes.disc, ABSENT), eyes.opacity, 0 * eyes.opacity], 1
        )
        for image, membrane, labels in zip(eyes.shadowed, eyes.membrane, lines, strict=True):
            images.append(PoolImage(image, _near(membrane, image), lines=labels))
    return images


def _read(scan: PoolImage, stretches: np.ndarray, anatomy: Anatomy) -> PoolImage:
    small = shrink(scan.image[None], likely_shrinkage(len(scan.image)))
    reading = anatomy.read(torch.cat([small, small.flip(-1)]))
    surface, membrane, certainty, shadow = (torch.stack([own, mirrored.flip(0)]) for own, mirrored in reading)
    is_in = {kind: lines_in(kind, stretches, small) for kind in Stretch}

    def agreed(lines: Tensor) -> Tensor:
        return lines.mean(0).masked_fill((lines[0] - lines[1]).abs() > _AGREEMENT, torch.nan)

    rows = agreed(membrane).masked_fill((certainty.mean(0) < _SURE) | is_in[Stretch.DISC], torch.nan)
    rows = _spanned(rows, is_in[Stretch.RAISED]).masked_fill(is_in[Stretch.DISC], ABSENT)
    is_misread = rows.isnan().float().mean() > 0.4
    is_unknown = is_misread | is_in[Stretch.DOUBTFUL] | is_in[Stretch.DISC]
    opacity = (FULL_OPACITY * shadow.mean(0)).masked_fill(is_unknown, torch.nan).masked_fill(is_in[Stretch.LESION], 0)
    lines = torch.stack(
        [agreed(surface), rows.masked_fill(is_misread, torch.nan), opacity, is_in[Stretch.LESION].float()]
    )
    return PoolImage(small[0], _near(membrane[0], small[0]), scan.weight, lines)


def _spanned(rows: Tensor, is_raised: Tensor) -> Tensor:
    """Under a raised epithelium the membrane runs on as it does on both sides, whatever the network reads there."""
    known = ~rows.isnan() & ~is_raised
    curve = smooth(download(rows.nan_to_num())[None], download(known)[None] + 1e-6, _SPAN_STIFFNESS)
    span = torch.from_numpy(curve[0]).to(rows).masked_fill(is_raised[0] | is_raised[-1], torch.nan)
    return torch.where(is_raised & ~((rows - span).abs() < 2 * _AGREEMENT), span, rows)


def _near(membrane: Tensor, image: Tensor) -> Tensor:
    """Where to centre crops: in the retina, and not at the very ends."""
    row, column = (torch.arange(size, device=image.device) for size in image.shape)
    ends = min(_CROP_MARGIN, len(column) // 4)
    return ((row[:, None] - membrane + 15).abs() < 10) & (column >= ends) & (column < len(column) - ends)
