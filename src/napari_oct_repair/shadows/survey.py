"""Surveying B-scans: their boundaries, which A-lines are shadowed, and where each shadow starts."""

import math
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.filters import blur, levels, neighbourhoods, run_maximum, sample
from .anatomy import THICKNESS, Anatomy, likely_shrinkage, shrink
from .display import Tone, looks_upside_down, turned

SURE = 0.5  # the least certainty of a membrane that is not interpolated or in doubt
EDGE_SCORE = 0.12  # where a shadow ends sideways
USUAL_SCORE = 0.45  # what a shadow must reach at the default sensitivity
_MARGIN = 1  # A-lines added on each side
_WELL_READ = 0.6  # the mean certainty below which a scan is also tried in other ways
_RETINA = 0.12  # the least share of sure A-lines in a scan of a retina
_OTHER_WAYS = ((False, 0.5), (False, 2), (True, 1), (True, 0.5))  # whether turned over, and a factor on the shrinkage


class ShadowSurvey(NamedTuple):
    """Every field is (scans, A-lines). Rows are those of the input, and NaN in a scan without a retina."""

    surface: Tensor
    membrane: Tensor
    certainty: Tensor  # of the membrane, from 0 to 1
    shadow: Tensor  # how much of a vessel's shadow each A-line shows, from 0 to 1
    onset: Tensor  # the depth at which a shadow here starts, from the surface (0) to the membrane (1)

    def of(self, scans: slice | Tensor) -> "ShadowSurvey":
        return ShadowSurvey(*(field[scans] for field in self))

    @property
    def is_upside_down(self) -> Tensor:
        return self.surface[:, 0] > self.membrane[:, 0]

    def start(self, membrane: Tensor) -> Tensor:
        """The row at which a shadow starts in each A-line, over this membrane."""
        return torch.lerp(self.surface, membrane, self.onset)


def survey_scans(scans: Tensor, anatomy: Anatomy) -> ShadowSurvey:
    """Each scan is read in its likeliest way, and again in others if that leaves doubt or shows another scale.

    Their intensities must have been compressed.
    """
    likely, guess = likely_shrinkage(scans.shape[1]), looks_upside_down(scans)
    best, shrinkage = _read(scans, guess, likely, anatomy), scans.new_full((len(scans),), likely)

    def try_again(chosen: Tensor, is_turned: Tensor, down: float, gain: float) -> None:
        """Keep each new reading whose mean certainty exceeds the best so far by `gain`."""
        if len(places := chosen.nonzero()[:, 0]):
            other = _read(scans[places], is_turned[places], down, anatomy)
            is_better = other.certainty.mean(1) > best.certainty[places].mean(1) + gain
            shrinkage[places[is_better]] = down
            for field, found in zip(best, other, strict=True):
                field[places[is_better]] = found[is_better]

    for is_turned, factor in _OTHER_WAYS:
        try_again(best.certainty.mean(1) < _WELL_READ, guess ^ is_turned, likely * factor, 0.03)

    # Scales come in steps of half an octave, so that the slices of a volume share a few.
    thickness = (best.membrane - best.surface).abs().masked_fill(best.certainty < SURE, torch.nan)
    steps = 2 * (thickness.nanquantile(0.4, 1) / THICKNESS / likely).log2()
    is_off = (steps - 2 * (shrinkage / likely).log2()).abs() > 1
    for step in steps[is_off].round().unique().tolist():
        try_again(is_off & (steps.round() == step), best.is_upside_down, max(likely * math.sqrt(2) ** step, 0.5), -0.05)

    is_retina = (best.certainty > SURE).float().mean(1, keepdim=True) > _RETINA
    surface, membrane = (line.masked_fill(~is_retina, torch.nan) for line in (best.surface, best.membrane))
    return ShadowSurvey(surface, membrane, best.certainty * is_retina, best.shadow * is_retina, best.onset)


def survey_upright(scan: Tensor, anatomy: Anatomy) -> tuple[Tensor, ShadowSurvey]:
    """One scan as the networks see it, and the survey of that."""
    scans = Tone.of(scan[None]).compress(scan[None])
    survey = survey_scans(scans, anatomy)
    if not survey.is_upside_down:
        return scans[0], survey
    last = len(scan) - 1
    return scans[0].flip(0), survey._replace(surface=last - survey.surface, membrane=last - survey.membrane)


def whole_shadows(shadow: Tensor) -> Tensor:
    """One score across the width of each shadow: its highest."""
    return neighbourhoods(run_maximum(shadow, shadow > EDGE_SCORE), _MARGIN).amax(-1)


def flag_lines(scores: Tensor, sensitivity: float) -> Tensor:
    return scores > float(np.interp(sensitivity, (0, 0.5, 1), (0.95, USUAL_SCORE, EDGE_SCORE)))


def _read(scans: Tensor, is_upside_down: Tensor, down: float, anatomy: Anatomy) -> ShadowSurvey:
    _, height, width = scans.shape
    small = shrink(turned(scans, is_upside_down), down)
    reading = anatomy.read(small)
    _, span = levels(small, ~small.isnan())
    has_data = (~small.isnan()).any(1) & (span[:, 0] > 1e-5 * small.abs().nanmean((1, 2))[:, None] + 1e-30)
    # A shadow is read at the membrane, so it means nothing far from where that is seen.
    shadow = reading.shadow * (blur((reading.certainty > SURE).float(), 8) > 0.15) * has_data
    onset = _onset(small, reading.surface, reading.membrane, shadow)
    lines = torch.stack([reading.surface, reading.membrane, reading.certainty * has_data, shadow, onset], 1)
    surface, membrane, *others = F.interpolate(lines, width, mode="linear").unbind(1)

    def as_given(rows: Tensor) -> Tensor:
        rows = ((rows + 0.5) * height / small.shape[1] - 0.5).clamp(-height / 2, 1.5 * height)
        return torch.where(is_upside_down[:, None], height - 1 - rows, rows)

    return ShadowSurvey(as_given(surface), as_given(membrane), *others)


def _onset(scans: Tensor, surface: Tensor, membrane: Tensor, shadow: Tensor) -> Tensor:
    """The depth below which each A-line is darker than the clear ones beside it. A vessel itself is not."""
    depths = torch.linspace(0.2, 0.6, 17, device=scans.device)[:, None]
    dark, span = levels(scans, ~scans.isnan())
    tissue = sample(((scans - dark) / span).nan_to_num(), torch.lerp(surface[:, None], membrane[:, None], depths), 1)
    clear, weight = (1.01 - shadow[:, None] / EDGE_SCORE).clamp(min=0.01), shadow[:, None] + 0.01
    deficit = blur(tissue * clear, 6) / blur(clear, 6) - tissue
    deficit = blur(deficit * weight, 1.5) / blur(weight, 1.5)
    # Leaving out dimmed tissue shows as a seam, while taking in intact tissue does no harm.
    gain = (deficit + 0.02).flip(1).cumsum(1).flip(1)
    return blur(((3 * gain).softmax(1) * depths).sum(1), 2)
