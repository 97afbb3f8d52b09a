"""What each part of the shadow model learns from: phantoms, and the clear A-lines of B-scans."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..learning.course import Loss, Material
from ..learning.draw import Draw, band_lines, soften
from ..learning.filters import dilate, fill_missing, levels, sample
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage, balanced
from .multiscale import BAND_HEIGHT, level
from .phantom import eye_phantom
from .real_shadows import find_shadows, real_bands
from .simulate import plant_lesions, shadowed_band
from .stretches import Stretch, labelled_scans, lines_in
from .survey import flag_lines, survey_upright, whole_shadows

_HEIGHTS = (16, 24, 32, 40, 24, 32, 48, 24, 32, 40, 64, 32, 24, 40, 32, 48, 104, 24, 32, 40, 16, 32, 136)
_DEPTH = 192


def prepare(images: Sequence[Tensor], model: Model) -> list[PoolImage]:
    """Each scan with its boundaries, and with its shadows blanked."""
    sources = []
    for scan in images:
        image, survey = survey_upright(scan, model.anatomy)
        shadowed = flag_lines(whole_shadows(survey.shadow), 0.75)[0]
        lines = torch.cat([survey.surface, survey.membrane])
        row = torch.arange(len(image), device=image.device)[:, None]
        centres = (row > lines[0]) & (row < lines[1] + 40) & ~dilate(shadowed, 5)
        sources.append(PoolImage(image.masked_fill(shadowed, torch.nan), centres, lines=lines))
    return sources


def augment(sources: Sequence[PoolImage], draw: Draw) -> list[PoolImage]:
    """Add noisier and squeezed copies and phantoms, for a model that must suit devices it has not seen."""
    one, added = Draw(1, draw.generator.initial_seed(), draw.device), []
    for source in sources:
        assert source.lines is not None
        noisy = source.image + one.uniform(0.02, 0.1)[0] * one.grain(source.image.shape, 0.7)[0]  # type: ignore[arg-type]
        added.append(replace(source, image=noisy.clamp(0, 1), weight=0.15 * source.weight))
        added.append(
            PoolImage(source.image[:, ::2], source.centres[:, ::2], 0.45 * source.weight, source.lines[:, ::2])
        )
    count, total = min(len(sources), 100), sum(source.weight for source in sources)
    many = Draw(count, draw.generator.initial_seed(), draw.device)
    eyes = eye_phantom((320, 512), many.uniform(55, 130), many, disease=0.6, vessels=many.uniform(0, 0, (1, 512)))
    is_retina = (many.grid(eyes.clean.shape)[0] - eyes.membrane + 20).abs() < 50
    lines = torch.cat([eyes.surface, eyes.membrane], 1)
    for image, centres, boundaries in zip(eyes.clean, is_retina, lines, strict=True):
        added.append(PoolImage(image, centres, 0.1 * total / count, boundaries))
    return [*sources, *added]


def with_real_shadows(simulated: Loss, model: Model, images: Sequence[Tensor], draw: Draw) -> Loss:
    """The restorer's lesson, with a quarter as many real shadows added, if the scans have any."""
    sources = find_shadows(images, model)
    if not any(source.weight for source in sources):
        return simulated
    few = Draw(max(draw.batch // 4, 1), draw.generator.initial_seed(), draw.device)
    pool = Pool(sources, few)

    def loss(step: int) -> Tensor:
        bands = real_bands(pool, (_DEPTH, (32, 40, 48)[step % 3]), few)
        return simulated(step) + 0.25 * model.restorer.loss(*(band.mT for band in bands))

    return loss


def restorer_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    scans = [scan for scan, _ in labelled_scans(material)]
    return with_real_shadows(restoring(model, _clear_lines(model, material, draw), draw), model, scans, draw)


def inpainter_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    return inpainting(model, _clear_lines(model, material, draw), draw)


def restoring(model: Model, pool: Pool, draw: Draw) -> Loss:
    def loss(step: int) -> Tensor:
        clean, surface, membrane = _as_other_devices(*_bands(pool, _HEIGHTS[step % len(_HEIGHTS)], draw), draw)
        clean = plant_lesions(clean, surface, membrane, draw)
        clean, damaged, mask = shadowed_band(clean, surface, membrane, draw)
        return model.restorer.loss(clean.mT, damaged.mT, mask.mT)

    return loss


def inpainting(model: Model, pool: Pool, draw: Draw) -> Loss:
    """Learns the dictionaries now, and gives EDSR's loss."""
    model.inpainter.learn_dictionaries(_flat_bands(pool, Draw(600, draw.generator.initial_seed(), draw.device)))

    def loss(step: int) -> Tensor:
        _, width = band_lines((24, 32, 40, 48, 24, 32, 40, 64)[step % 8], draw)
        line, _ = draw.grid((BAND_HEIGHT, 1))
        mask = (line - BAND_HEIGHT / 2 - draw.uniform(-2, 2)).abs() < width / 2
        return model.inpainter.loss(_flat_bands(pool, draw), mask.expand(-1, -1, _DEPTH))

    return loss


def _clear_lines(model: Model, material: Material, draw: Draw) -> Pool:
    """A shadow of any cause that stayed in a target would teach the network to leave shadows."""
    sources = []
    for scan, labels in labelled_scans(material):
        [source] = prepare([scan], model)
        shaded = lines_in(Stretch.LESION | Stretch.DOUBTFUL | Stretch.DISC, labels, scan)
        image = source.image.masked_fill(shaded, torch.nan)
        sources.append(replace(source, image=image, centres=source.centres & ~dilate(shaded, 5)))
    return Pool(augment(balanced(sources), draw), draw)


def _bands(pool: Pool, height: int, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    clean, lines, top = pool.crops((_DEPTH, height), draw, upright=True)
    return clean, lines[:, :1] - top, lines[:, 1:] - top


def _as_other_devices(clean: Tensor, surface: Tensor, membrane: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """Some bands as a steep eye or a finer grid shows them, and some with the speckle of a single frame."""
    row, column = draw.grid(clean.shape)
    zoom = torch.where(draw.chance(0.15), draw.log_uniform(1.2, 3), 1)
    slope = draw.chance(0.2) * draw.uniform(-1, 1) * min(2.5, 80 / len(column))
    drop = (slope * (column - len(column) / 2) + (1 - zoom) * len(row) / 2).round()
    source = (row - drop) / zoom
    scans = sample(fill_missing(clean), source, 1)
    is_missing = sample(clean.isnan().float(), source, 1) > 0
    dark, span = levels(clean, ~clean.isnan())
    speckle = (draw.uniform(0.02, 1, (len(row), len(column))).log().neg() + 0.05).log() + 0.42  # of a dB display
    strength = draw.chance(0.15) * draw.uniform(0.02, 0.16) * torch.lerp(span, scans - dark, draw.uniform(0, 0.7))
    scans = (scans + strength * soften(speckle, draw.uniform(0, 0.8), draw.uniform(0, 0.5))).clamp(0, 1)
    is_missing |= (source < 0) | (source > len(row) - 1)
    return scans.masked_fill(is_missing, torch.nan), surface * zoom + drop, membrane * zoom + drop


def _flat_bands(pool: Pool, draw: Draw) -> Tensor:
    clean, _, membrane = _bands(pool, BAND_HEIGHT, draw)
    return level(clean.mT, membrane[:, 0])
