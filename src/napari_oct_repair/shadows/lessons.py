"""What each part of the shadow model learns from: phantoms, and the clear A-lines of B-scans."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..learning.draw import Draw, band_lines
from ..learning.filters import dilate
from ..models import Model
from ..shadows.detect import flag_lines, survey_scans
from ..shadows.multiscale import BAND_HEIGHT, level
from ..shadows.phantom import eye_phantom
from ..shadows.simulate import plant_lesions, shadowed_band
from ..shadows.wedges import without_wedges
from .pool import Pool, Source
from .real_shadows import find_shadows, real_bands

_HEIGHTS = (16, 24, 32, 40, 24, 32, 48, 24, 32, 40, 64, 32, 24, 40, 32, 48, 104)
_DEPTH = 192


def prepare(images: Sequence[Tensor], model: Model) -> list[Source]:
    """Each scan with its boundaries, and with its wedges and shadows blanked."""
    sources = []
    for image in images:
        survey = survey_scans(image[None], model.anatomy)
        shadowed = torch.from_numpy(flag_lines(survey.scores, 0.75)).to(image.device)
        lines = torch.stack([torch.from_numpy(line[0]) for line in (survey.surface, survey.membrane)]).to(image.device)
        row = torch.arange(len(image), device=image.device)[:, None]
        centres = (row > lines[0]) & (row < lines[1] + 40) & ~dilate(shadowed, 5)
        sources.append(Source(without_wedges(image[None])[0].masked_fill(shadowed, torch.nan), centres, lines=lines))
    return sources


def broaden(sources: Sequence[Source], draw: Draw) -> list[Source]:
    """Add noisier and squeezed copies and phantoms, for a model that must suit devices it has not seen."""
    one, added = Draw(1, draw.generator.initial_seed(), draw.device), []
    for source in sources:
        assert source.lines is not None
        noisy = source.image + one.uniform(0.02, 0.1)[0] * one.grain(source.image.shape, 0.7)[0]  # type: ignore[arg-type]
        added.append(replace(source, image=noisy.clamp(0, 1), weight=0.15 * source.weight))
        added.append(Source(source.image[:, ::2], source.centres[:, ::2], 0.45 * source.weight, source.lines[:, ::2]))
    count, total = min(len(sources), 100), sum(source.weight for source in sources)
    many = Draw(count, draw.generator.initial_seed(), draw.device)
    eyes = eye_phantom((320, 512), many.uniform(55, 130), many, disease=0.6, vessels=many.uniform(0, 0, (1, 512)))
    is_retina = (many.grid(eyes.clean.shape)[0] - eyes.membrane + 20).abs() < 50
    lines = torch.cat([eyes.surface, eyes.membrane], 1)
    for image, centres, boundaries in zip(eyes.clean, is_retina, lines, strict=True):
        added.append(Source(image, centres, 0.1 * total / count, boundaries))
    return [*sources, *added]


def with_real_shadows(
    simulated: Callable[[int], Tensor], model: Model, images: Sequence[Tensor], draw: Draw
) -> Callable[[int], Tensor]:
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


def lesson(part: str, model: Model, sources: Sequence[Source], draw: Draw) -> Callable[[int], Tensor]:
    pool = Pool(sources, draw)

    def bands(height: int, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
        clean, lines, top = pool.crops((_DEPTH, height), draw, upright=True)
        return clean, lines[:, :1] - top, lines[:, 1:] - top

    def flat_bands(draw: Draw) -> Tensor:
        clean, _, membrane = bands(BAND_HEIGHT, draw)
        return level(clean.mT, membrane[:, 0])

    def restorer(step: int) -> Tensor:
        clean, surface, membrane = bands(_HEIGHTS[step % len(_HEIGHTS)], draw)
        clean = plant_lesions(clean, surface, membrane, draw)
        damaged, mask = shadowed_band(clean, surface, membrane, draw)
        return model.restorer.loss(clean.mT, damaged.mT, mask.mT)

    def inpainter(step: int) -> Tensor:
        _, width = band_lines((24, 32, 40, 48, 24, 32, 40, 64)[step % 8], draw)
        line, _ = draw.grid((BAND_HEIGHT, 1))
        mask = (line - BAND_HEIGHT / 2 - draw.uniform(-2, 2)).abs() < width / 2
        return model.inpainter.loss(flat_bands(draw), mask.expand(-1, -1, _DEPTH))

    if part == "inpainter":
        model.inpainter.learn_dictionaries(flat_bands(Draw(600, draw.generator.initial_seed(), draw.device)))
    return {"restorer": restorer, "inpainter": inpainter}[part]
