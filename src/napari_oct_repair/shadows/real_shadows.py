"""Real shadows as training examples. Without them the restorer learns to undo only what its simulator does."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..learning.draw import Draw
from ..learning.filters import blur, levels
from ..learning.layers import across_layers
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage
from .simulate import as_single_frames, plant_lesions
from .survey import flag_lines, survey_upright, whole_shadows

_CLEAR_EDGE = 5  # A-lines that a band needs free of shadow on each side
_DEPTH_BLUR = 6  # rows over which the missing brightness is averaged
_MOST_GAIN = 2.5


def find_shadows(images: Sequence[Tensor], model: Model) -> list[PoolImage]:
    """Scans with crop centres in their shadows. The lines are the surface, the membrane, the start and the flags."""
    sources = []
    for scan in images:
        image, survey = survey_upright(scan, model.anatomy)
        flags = flag_lines(whole_shadows(survey.shadow), 0.5)
        lines = torch.cat([survey.surface, survey.membrane, survey.start(survey.membrane), flags.float()])
        is_middle = blur(lines[3], 2) > 0.9
        near = (torch.arange(len(image), device=image.device)[:, None] - lines[1]).abs() < 25
        sources.append(PoolImage(image, near & is_middle, float(is_middle.sum()), lines))
    return sources


def real_bands(pool: Pool, shape: tuple[int, int], draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """A target, the shadowed band and its mask.

    The target is the band with its own detail, raised to the brightness of the layers beside it. Lesions are then
    planted in both, so that the network does not learn to level those too.
    """
    scans, lines, top = pool.crops(shape, draw, upright=True)
    surface, membrane, start = (lines[:, :3] - top).split(1, 1)
    row, _ = draw.grid(shape)
    flags = lines[:, 3:] > 0
    has_flanks = ~(flags[..., :_CLEAR_EDGE].all(2, keepdim=True) | flags[..., -_CLEAR_EDGE:].all(2, keepdim=True))
    mask = flags & (row > start) & has_flanks & ~scans.isnan()
    known = ~mask & ~scans.isnan()
    dark, span = levels(scans, known)
    signal = (scans - dark).nan_to_num()
    beside = across_layers(signal.mT, known.mT, mask.mT).mT
    # A gain brings back the contrast of the layers, and an offset what is then still missing.
    wanted, left = (blur(plane.clamp(min=0) * mask, _DEPTH_BLUR, 1) + 0.1 * span for plane in (beside, signal))
    raised = signal + ((wanted / left).clamp(1, _MOST_GAIN) - 1) * blur(blur(signal, 1, 1), 0.7)
    target = scans + mask * (raised - signal + blur((beside - raised) * mask, _DEPTH_BLUR, 1))
    planted = plant_lesions(target, surface, membrane, draw)
    shadowed = scans + (planted - target) * (1 - mask * draw.uniform(0.2, 0.6))
    return *as_single_frames(planted, shadowed, draw), mask
