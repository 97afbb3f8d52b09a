"""Trying the shadow repair on clear A-lines, under a simulated shadow."""

from dataclasses import replace

import numpy as np
import torch

from ..learning.draw import Draw
from ..learning.filters import bridge
from ..learning.model import Model
from ..learning.pool import PoolImage
from ..learning.trial import OURS, Likeness, Trial
from ..supplied import Supplied
from .correct import ShadowRepair
from .result import ShadowResult
from .settings import ShadowSettings
from .simulate import cross_section, shade


def hide(source: PoolImage, lines: slice, middle: float, width: int, draw: Draw) -> Trial:
    assert source.lines is not None
    clean, (surface, membrane) = source.image[None, :, lines].cpu(), source.lines[:, lines].cpu()
    row, column = draw.grid(clean.shape)
    opacity = draw.uniform(0.35, 0.85) * cross_section((column - middle) / (width / 2), draw.uniform(0.3, 1))
    start = torch.lerp(surface, membrane, 0.3)
    mask = (opacity > 0) & (row > start) & ~clean.isnan()
    damaged = torch.where(mask, shade(clean, opacity, start, draw).clamp(0, 1), clean)
    is_tissue = row < membrane + 0.7 * (membrane - surface)
    return replace(Trial.of(clean, damaged, mask, mask & is_tissue), line=membrane.numpy())


def repair(trial: Trial, settings: ShadowSettings, model: Model) -> ShadowResult:
    supplied = Supplied(mask=trial.mask[None], field=trial.field, membrane=trial.line)
    return ShadowRepair(trial.damaged[None], settings, model, supplied).repair().slices[0]


def compare(trial: Trial, settings: ShadowSettings, model: Model) -> dict[str, Likeness]:
    """The repair and its classical baseline, against the clean A-lines."""
    interpolated = bridge(torch.from_numpy(np.where(trial.mask, np.nan, trial.damaged))).nan_to_num().numpy()
    return {
        OURS: trial.likeness(repair(trial, settings, model).restored),
        "interpolation": trial.likeness(interpolated),
    }
