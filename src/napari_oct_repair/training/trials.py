"""Hiding clear lines behind a simulated artifact, so that a repair can be compared with the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..api import open_repair
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.filters import fill_missing
from ..models import Model
from ..results import Result
from ..settings import Artifact, Settings, StripeSettings
from ..shadows.simulate import cross_section, shade
from ..stripes.simulate import bulk_motion
from .pool import Source

_CONTEXT = 40  # lines kept on each side
_LONGEST_ROW = 1024


@dataclass(frozen=True)
class Trial:
    """A piece of an image from 0 to 1, with one artifact in the middle."""

    clean: np.ndarray
    damaged: np.ndarray
    mask: np.ndarray
    scored: np.ndarray
    membrane: np.ndarray | None = None

    def repair(self, settings: Settings, model: Model | None = None) -> Result:
        """The result for a stack of one."""
        if isinstance(settings, StripeSettings):
            settings = replace(settings, axis="rows")
        repair = open_repair(self.damaged, settings, membrane=self.membrane)
        repair.model = model or repair.model
        return repair.repair(slice(None), self.mask[None])

    def psnr(self, restored: np.ndarray) -> float:
        return float(-10 * np.log10(np.square(restored - self.clean)[self.scored].mean() + 1e-10))


def line_axis(artifact: Artifact) -> int:
    """The axis of a prepared image that counts its lines."""
    return int(artifact == "shadows")


def make_trials(sources: Sequence[Source], artifact: Artifact, width: int, count: int, seed: int = 0) -> list[Trial]:
    """Trials on lines that hold crop centres. There are none if no `width` such lines lie side by side."""
    rng, draw, axis = np.random.default_rng(seed), Draw(1, seed), line_axis(artifact)
    places = []
    for source in sources:
        clear = download(source.centres.any(1 - axis)).astype(int)
        starts = np.flatnonzero(np.convolve(clear, np.ones(width, int))[width - 1 :] == width)
        places += [(source, starts)] if len(starts) and len(clear) >= width + 16 else []
    trials, order = [], rng.permutation(len(places))
    for index in np.resize(order, count if places else 0):
        source, starts = places[index]
        start = int(rng.choice(starts))
        lines = slice(max(start - _CONTEXT, 0), start + width + _CONTEXT)
        hide = _shade_columns if artifact == "shadows" else _stripe_rows
        trials.append(hide(source, lines, start - lines.start + (width - 1) / 2, width, draw))
    return [trial for trial in trials if trial.scored.any()]


def _stripe_rows(source: Source, lines: slice, middle: float, width: int, draw: Draw) -> Trial:
    left = max(source.image.shape[1] - _LONGEST_ROW, 0) // 2
    clean = source.image[None, lines, left : left + _LONGEST_ROW].cpu()
    mask = ((draw.grid(clean.shape)[0] - middle).abs() < width / 2) & ~clean.isnan()
    damaged = torch.where(mask, bulk_motion(fill_missing(clean), draw).clamp(0, 1), clean)
    return _trial(clean, damaged, mask, mask)


def _shade_columns(source: Source, lines: slice, middle: float, width: int, draw: Draw) -> Trial:
    assert source.lines is not None
    clean, (surface, membrane) = source.image[None, :, lines].cpu(), source.lines[:, lines].cpu()
    row, column = draw.grid(clean.shape)
    opacity = draw.uniform(0.35, 0.85) * cross_section((column - middle) / (width / 2), draw.uniform(0.3, 1))
    start = torch.lerp(surface, membrane, 0.3)
    mask = (opacity > 0) & (row > start) & ~clean.isnan()
    damaged = torch.where(mask, shade(clean, opacity, start, draw).clamp(0, 1), clean)
    is_tissue = row < membrane + 0.7 * (membrane - surface)
    return replace(_trial(clean, damaged, mask, mask & is_tissue), membrane=membrane.numpy())


def _trial(*planes: Tensor) -> Trial:
    return Trial(*(plane[0].numpy() for plane in planes))
