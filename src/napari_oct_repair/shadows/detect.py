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
_DEEP = slice(14, 21)  # the depths from 0.55 to 0.7, below any vessel and above the bright outer layers
_LESION_CONTRAST = 0.35  # of the scan's span
_SWELLING = 1.5  # times the thickness of the scan's thinner stretches
_ONSETS = 17  # the number of depths, from the first, at which a shadow can start


class ShadowSurvey(NamedTuple):
    """Every field is (scans, A-lines)."""

    surface: np.ndarray
    membrane: np.ndarray
    scores: np.ndarray  # from 0 to 1; each shadow has one score across its width
    onset: np.ndarray  # the depth at which a shadow here starts, from the surface (0) to the membrane (1)
    first: np.ndarray  # the first row of real data
    stop: np.ndarray  # the row after the last

    def start(self, membrane: np.ndarray) -> np.ndarray:
        """The row at which a shadow starts in each A-line, above this membrane."""
        return self.surface + self.onset * (membrane - self.surface)


def survey_scans(scans: Tensor, anatomy: Anatomy) -> ShadowSurvey:
    _, height, width = scans.shape
    first, stop = scanned_rows(scans)
    small, (down, across) = shrink(torch.where(between(first, stop, height), scans, torch.nan))
    reading = anatomy.read(small)
    membrane, trusted = trace(reading.membrane, reading.certainty)
    surface = blur(neighbourhoods(reading.surface, 2).median(-1).values, 1).minimum(membrane - 4)
    shadow = reading.shadow * (blur(trusted.float(), 8) > 0.15)
    deficit = _deficit(small, surface, membrane, shadow)
    onset, shadow = _onset(deficit), shadow * ~(_is_under_lesion(deficit, shadow) | _is_swollen(membrane - surface))

    def widen(line: Tensor) -> Tensor:
        return F.interpolate(line[:, None], scale_factor=across, mode="linear")[:, 0, :width]

    shadow = widen(shadow)
    scores = neighbourhoods(run_maximum(shadow, shadow > _EDGE_SCORE), _MARGIN).amax(-1)
    is_blank = (stop <= first).all(1, keepdim=True)
    surface, membrane = (
        ((widen(line) + 0.5) * down - 0.5).masked_fill(is_blank, torch.nan) for line in (surface, membrane)
    )
    return ShadowSurvey(*map(download, (surface, membrane, scores * ~is_blank, widen(onset), first, stop)))


def flag_lines(scores: np.ndarray, sensitivity: float) -> np.ndarray:
    return scores > np.interp(sensitivity, (0, 0.5, 1), (0.95, 0.45, _EDGE_SCORE))


def _deficit(scans: Tensor, surface: Tensor, membrane: Tensor, shadow: Tensor) -> Tensor:
    """(scans, depths, A-lines): how much darker the retina is than in the clear A-lines beside it."""
    dark, span = levels(scans, ~scans.isnan())
    rows = torch.lerp(surface[:, None], membrane[:, None], _depths(scans.device))
    tissue = sample(((scans - dark) / span).nan_to_num(), rows, 1)
    clear, weight = (1.01 - shadow[:, None] / _EDGE_SCORE).clamp(min=0.01), shadow[:, None] + 0.01
    deficit = blur(tissue * clear, 6) / blur(clear, 6) - tissue
    return blur(deficit * weight, 1.5) / blur(weight, 1.5)


def _onset(deficit: Tensor) -> Tensor:
    """The depth below which each A-line is darker. A vessel itself is not."""
    # Leaving out dimmed tissue shows as a seam, while taking in intact tissue does no harm.
    gain = (deficit[:, :_ONSETS] + 0.02).flip(1).cumsum(1).flip(1)
    return blur(((3 * gain).softmax(1) * _depths(deficit.device)[:_ONSETS]).sum(1), 2)


def _is_under_lesion(deficit: Tensor, shadow: Tensor) -> Tensor:
    """Vessels lie in the inner retina. A shadow with something bright deeper down has another cause."""
    excess = -blur(deficit[:, _DEEP], 1, 1).amin(1)
    return run_maximum(excess * (shadow > 0.3), shadow > _EDGE_SCORE) > _LESION_CONTRAST


def _is_swollen(thickness: Tensor) -> Tensor:
    """In oedema, cysts and exudates cast shadows that cannot be told from a vessel's."""
    return blur(thickness, 5) > _SWELLING * thickness.kthvalue(max(thickness.shape[1] // 5, 1), keepdim=True).values


def _depths(device: torch.device) -> Tensor:
    """From the surface (0) to the membrane (1)."""
    return torch.linspace(0.2, 0.8, 25, device=device)[:, None]
