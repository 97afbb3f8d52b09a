"""What the anatomy network learns from: phantoms first, then also real scans as it has read them itself."""

import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.draw import Draw
from ..learning.filters import bridge, sample
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, vary_contrast
from .anatomy import FULL_OPACITY, shrink
from .membrane import trace
from .phantom import eye_phantom
from .simulate import add_exudates
from .wedges import without_wedges

_SHAPE = (192, 256)
_NONE = -100.0  # a row outside every scan

Labelled = tuple[Tensor, Tensor, Tensor, Tensor]


def from_phantoms(model: Model, material: Material, draw: Draw) -> Loss:
    return lambda step: model.anatomy.loss(*_spoil(_phantoms(draw), draw))


def from_scans(model: Model, material: Material, draw: Draw) -> Loss:
    """Self-training: what the network reads with certainty in a scan, it must also read in a spoilt copy."""
    pool = Pool([_read(image, model) for image in material.images], draw)

    def loss(step: int) -> Tensor:
        batches = zip(_spoil(_phantoms(draw), draw), _spoil(_warped(pool, draw), draw), strict=True)
        return model.anatomy.loss(*map(torch.cat, batches))

    return loss


def _phantoms(draw: Draw) -> Labelled:
    eye = eye_phantom(_SHAPE, draw.log_uniform(22, 80), draw)
    membrane = eye.membrane.masked_fill(eye.disc, _NONE)
    return vary_contrast(eye.shadowed, draw), eye.surface[:, 0], membrane[:, 0], eye.opacity[:, 0]


def _read(image: Tensor, model: Model) -> PoolImage:
    small, _ = shrink(without_wedges(image[None]))
    reading, mirrored = model.anatomy.read(small), model.anatomy.read(small.flip(-1))
    membrane, trusted = trace(reading.membrane, reading.certainty)
    trusted &= trusted.float().mean() > 0.7  # a scan that is misread in part is not to be learnt from
    surface, agrees = reading.surface, (reading.surface - mirrored.surface.flip(-1)).abs() < 1.5
    opacity = FULL_OPACITY * (reading.shadow + mirrored.shadow.flip(-1)) / 2
    lines = torch.cat([surface.masked_fill(~agrees, torch.nan), membrane.masked_fill(~trusted, torch.nan), opacity])
    row = torch.arange(small.shape[1], device=image.device)[:, None]
    return PoolImage(small[0], ((row - membrane).abs() < 40) & ~small[0].isnan(), lines=lines)


def _warped(pool: Pool, draw: Draw) -> Labelled:
    """Real crops, stretched in depth, tilted, bent made noisier, and given exudates."""
    scans, lines, top = pool.crops(_SHAPE, draw, upright=True)
    row, column = draw.grid(_SHAPE)
    x = column / _SHAPE[1] * 2 - 1
    zoom = draw.log_uniform(0.75, 1.4)
    drop = draw.uniform(-50, 50) * x + draw.uniform(-30, 30) * (x.square() - 0.3) + draw.uniform(-20, 20)
    drop = drop + (1 - zoom) * _SHAPE[0] / 2
    source = (row - drop) / zoom
    warped = sample(scans, source, 1).masked_fill((source < 0) | (source > _SHAPE[0] - 1), torch.nan)
    noisy = warped + draw.chance(0.5) * draw.uniform(0, 0.1) * draw.grain(_SHAPE, 0.7)
    seen = ~scans.isnan().all(1, keepdim=True)
    surface, membrane = ((lines[:, :2] - top) * zoom + drop).masked_fill(~seen, torch.nan).unbind(1)
    extent = draw.chance(0.4) * (draw.smooth_noise((1, _SHAPE[1]), (1, 80)) + 0.7).clamp(0, 1)
    inner, outer = (bridge(line).nan_to_num()[:, None] for line in (surface, membrane))
    noisy = add_exudates(noisy, inner, outer, extent, draw)
    return noisy, surface, membrane, lines[:, 2].masked_fill(~seen[:, 0], torch.nan)


def _spoil(labelled: Labelled, draw: Draw) -> Labelled:
    """Add wedges, blacked-out A-lines and dark edges."""
    scans, surface, membrane, opacity = labelled
    row, column = draw.grid(_SHAPE)
    slope = draw.uniform(-0.3, 0.3) * (column - _SHAPE[1] / 2)
    top = (slope + draw.uniform(-30, 40)).minimum(surface.nan_to_num(_SHAPE[0]).amin(1)[:, None, None] - 5)
    bottom = (slope + _SHAPE[0] + draw.uniform(-40, 30)).maximum(membrane.nan_to_num()[:, None] + 15)
    wedge = draw.chance(0.4) & ((row < top) | (row > bottom))
    filling = torch.where(draw.chance(0.7), torch.nan, draw.chance(0.5).float())
    bars = draw.chance(0.25) & (
        (column - _SHAPE[1] * draw.uniform(shape=(3, 1))).abs() < draw.uniform(1, 8, (3, 1))
    ).any(1, keepdim=True)
    scans = torch.where(bars, torch.where(draw.chance(0.7), torch.nan, 0.0), torch.where(wedge, filling, scans))
    inset = torch.where(draw.chance(0.5), column, _SHAPE[1] - 1 - column)
    is_edge = draw.chance(0.3) & (inset < draw.log_uniform(0.5, 12))
    scans = torch.where(is_edge, torch.where(draw.chance(0.5), scans * draw.uniform(0, 0.7), filling), scans)
    return scans, surface, membrane, opacity.masked_fill(bars[:, 0], torch.nan).masked_fill(is_edge[:, 0], 0)
