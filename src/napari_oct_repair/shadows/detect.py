"""Surveying B-scans: their boundaries, which A-lines are shadowed, and where each shadow starts."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.devices import download
from ..learning.filters import blur, levels, neighbourhoods, run_maximum, sample
from .anatomy import Anatomy, shrink
from .membrane import trace
from .wedges import between, scanned_rows

_EDGE_SCORE = 0.12  # where a shadow ends sideways
_MARGIN = 1  # A-lines added on each side
_ONSET_DEPTHS = (0.2, 0.6)  # the range in which a shadow can start, from the surface (0) to the membrane (1)


class Survey(NamedTuple):
    """Every field is (scans, A-lines)."""

    surface: np.ndarray
    membrane: np.ndarray
    scores: np.ndarray  # from 0 to 1; each shadow has one score across its width
    onset: np.ndarray  # the depth at which a shadow here starts, from the surface (0) to the membrane (1)
    first: np.ndarray  # the first row of real data
    stop: np.ndarray  # the row after the last


def survey_scans(scans: Tensor, anatomy: Anatomy) -> Survey:
    _, height, width = scans.shape
    first, stop = scanned_rows(scans)
    small, (down, across) = shrink(torch.where(between(first, stop, height), scans, torch.nan))
    reading = anatomy.read(small)
    membrane, trusted = trace(reading.membrane, reading.certainty)
    surface = blur(neighbourhoods(reading.surface, 2).median(-1).values, 1).minimum(membrane - 4)
    shadow = reading.shadow * (blur(trusted.float(), 6) > 0.3)
    onset = _onset(small, surface, membrane, shadow)

    def widen(line: Tensor) -> Tensor:
        return F.interpolate(line[:, None], scale_factor=across, mode="linear")[:, 0, :width]

    shadow = widen(shadow)
    scores = neighbourhoods(run_maximum(shadow, shadow > _EDGE_SCORE), _MARGIN).amax(-1)
    is_blank = (stop <= first).all(1, keepdim=True)
    surface, membrane = (
        ((widen(line) + 0.5) * down - 0.5).masked_fill(is_blank, torch.nan) for line in (surface, membrane)
    )
    return Survey(*map(download, (surface, membrane, scores * ~is_blank, widen(onset), first, stop)))


def flag_lines(scores: np.ndarray, sensitivity: float) -> np.ndarray:
    return scores > np.interp(sensitivity, (0, 0.5, 1), (0.95, 0.45, _EDGE_SCORE))


def _onset(scans: Tensor, surface: Tensor, membrane: Tensor, shadow: Tensor) -> Tensor:
    """The depth below which each A-line is darker than the clear ones beside it. A vessel itself is not."""
    depths = torch.linspace(*_ONSET_DEPTHS, 17, device=scans.device)
    dark, span = levels(scans, ~scans.isnan())
    tissue = sample(
        ((scans - dark) / span).nan_to_num(), torch.lerp(surface[:, None], membrane[:, None], depths[:, None]), 1
    )
    clear = (1.01 - shadow[:, None] / _EDGE_SCORE).clamp(min=0.01)
    deficit = blur(tissue * clear, 6) / blur(clear, 6) - tissue
    weight = shadow[:, None] + 0.01
    deficit = blur(deficit * weight, 2) / blur(weight, 2)
    # Leaving out dimmed tissue shows as a seam, while taking in intact tissue does no harm.
    gain = (deficit + 0.02).flip(1).cumsum(1).flip(1)
    return blur(((3 * gain).softmax(1) * depths[:, None]).sum(1), 1)
