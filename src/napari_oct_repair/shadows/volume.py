"""What the neighbouring slices of a volume tell about each other. Maps are (slices, A-lines).

They guide the membrane, the mask and one gain for each A-line. No pixel's value passes from one slice to another.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..learning.filters import blur, dilate
from ..lines import runs
from .anatomy import FULL_OPACITY
from .profiles import BRIGHT, INNER, NUCLEAR, SHADED, profiles
from .survey import EDGE_SCORE, SURE, USUAL_SCORE, ShadowSurvey

FEWEST_SLICES = 5
_SAME_EYE = 0.033  # of the retina's thickness: by how much the surfaces of two slices may differ in shape
# How the outer retina's fine pattern correlates between slices: 0.7 at 30 µm, 0.1 at 120 µm, and 1 in copies.
_SAME_TISSUE = (0.15, 0.99)
_STEADY_ROWS = 3
_FAINT_SCORE = 0.2  # the least score of a shadow that counts because it continues another
_LINE, _SIDESTEP = 2, 3  # slices on each side that a vessel is followed through, and A-lines that it may move in each
_SHORTEST_BRANCH, _SHORTEST_VESSEL = 3, 8  # slices
_BESIDE = 8  # A-lines over which clear tissue is averaged
_GAIN_ONSET = (0.45, 0.7)  # the depths over which the gain sets in


@dataclass(frozen=True)
class Volume:
    """The survey of a stack, after its slices have guided each other.

    Attributes:
        is_linked: For each slice but the last, whether the next one is of the same eye.
        expected: (slices, slabs, A-lines): the brightness without shadows; NaN where the neighbours cannot tell.
    """

    survey: ShadowSurvey
    is_linked: np.ndarray
    expected: Tensor

    @classmethod
    def of(cls, alone: ShadowSurvey, brightness: Tensor) -> "Volume":
        """From what each slice shows by itself, and its `profiles`."""
        misfit = (alone.surface[:-1] - _fitted(alone.surface[1:], alone.surface[:-1])).abs().mean(1)
        is_linked = (misfit < _SAME_EYE * (alone.membrane - alone.surface)[:-1].abs().median(1).values).numpy()
        membrane, shadow = alone.membrane.clone(), alone.shadow.clone()
        expected = torch.full_like(brightness[:, SHADED], torch.nan)
        for first, last in zip(*runs(is_linked[None])[1:], strict=True):
            eye = slice(first, last + 1)
            membrane[eye] = steady(membrane[eye])
            if reach := _reach(brightness[eye]):
                slabs = brightness[eye].masked_fill(alone.certainty[eye, None] < SURE / 2, torch.nan)
                shadow[eye] = _continued(shadow[eye], slabs / _unshadowed(slabs, shadow[eye], reach))
                expected[eye] = _unshadowed(slabs, shadow[eye], reach)[:, SHADED]
        return cls(alone._replace(membrane=membrane, shadow=shadow), is_linked, expected)

    def level(self, span: slice, scans: Tensor, restored: Tensor, mask: Tensor) -> Tensor:
        """Bring the restored A-lines to the brightness of the clear tissue around them in the volume.

        One smooth gain serves all the outer layers of an A-line, so a lesion in any one of them keeps its contrast.
        """
        if self.expected[span].isnan().all():
            return restored
        surface, membrane, _, shadow, _ = (field.to(scans.device) for field in self.survey.of(span))
        (before, _), (after, vitreous) = (profiles(planes, surface, membrane) for planes in (scans, restored))
        wanted = (self.expected[span].to(scans.device) / after[:, SHADED].clamp(min=0)).nanmedian(1).values - 1
        weight = (mask.any(1) & wanted.isfinite()).float()
        wanted = blur(wanted.nan_to_num(0, 0, 0).clamp(-1, 1) * weight, 2) / blur(weight, 2).clamp(min=1e-6)
        # Intact tissue under a mask stays as it is, however it differs from its neighbours.
        lift = (1 - before[:, BRIGHT] / after[:, BRIGHT]).nan_to_num().clamp(0, 1)
        most = lift.maximum(FULL_OPACITY * shadow)
        row = torch.arange(scans.shape[1], device=scans.device)[:, None]
        depth = (row - surface[:, None]) / (membrane - surface)[:, None]
        onset = ((depth - _GAIN_ONSET[0]) / (_GAIN_ONSET[1] - _GAIN_ONSET[0])).clamp(0, 1)
        return restored + (wanted.clamp(-most, most)[:, None] * onset * (restored - vitreous)).nan_to_num()


def steady(membranes: Tensor) -> Tensor:
    """Where a slice departs from two neighbours that agree with each other, follow them.

    The eye moves between slices, so the neighbours are first shifted and tilted to fit.
    """
    own = membranes[1:-1]
    before, after = _fitted(membranes[:-2], own), _fitted(membranes[2:], own)
    is_alike = ((before - after).abs() < _STEADY_ROWS).float().mean(1, keepdim=True) > 0.7
    excess = own - own.clamp(before.minimum(after), before.maximum(after))
    weight = (excess.abs() / _STEADY_ROWS - 0.5).clamp(0, 1) * is_alike
    return torch.cat([membranes[:1], own - blur((excess * weight).nan_to_num(), 2), membranes[1:][-1:]])


def _fitted(lines: Tensor, onto: Tensor) -> Tensor:
    """The lines, shifted and tilted to lie on others."""
    gap, place = onto - lines, torch.linspace(-1, 1, lines.shape[1], device=lines.device)
    left, right = (half.median(1, keepdim=True).values for half in gap.chunk(2, 1))
    tilt = (right - left) * place
    return lines + tilt + (gap - tilt).median(1, keepdim=True).values


def _reach(brightness: Tensor) -> int:
    """Over how many slices the tissue stays much the same; 0 if each shows other tissue than the last."""
    if len(brightness) < FEWEST_SLICES:
        return 0
    outer = brightness[:, BRIGHT:].mean(1)
    outer = (outer / outer.nanmedian(1, keepdim=True).values).nan_to_num(1, 1, 1)
    ends = outer.shape[1] // 32  # every slice may share a dark edge
    pattern = (blur(outer, 1.5) - blur(outer, 16))[:, ends : outer.shape[1] - ends].clamp(-0.3, 0.3)
    pattern = pattern / pattern.norm(dim=1, keepdim=True)

    def likeness(lag: int) -> float:
        return float((pattern[lag:] * pattern[:-lag]).sum(1).mean())

    if not _SAME_TISSUE[0] < (nearest := likeness(1)) < _SAME_TISSUE[1]:
        return 0
    return next((lag for lag in range(2, min(len(pattern), 16)) if likeness(lag) < 0.4 * nearest), 16)


def _unshadowed(slabs: Tensor, shadow: Tensor, reach: int) -> Tensor:
    """What each slab would show without shadows: the mean of the clear tissue around it."""
    is_clear = ~dilate(shadow > _FAINT_SCORE, 1)[:, None] & ~slabs.isnan()
    # A device sets the brightness of each slice anew.
    exposure = slabs.masked_fill(~is_clear, torch.nan).sum(1, keepdim=True).nanmedian(2, keepdim=True).values
    weights = (is_clear & (exposure > 0)).float()
    total, count = (
        blur(blur(plane, reach, 0), _BESIDE) for plane in ((slabs / exposure).nan_to_num(0, 0, 0) * weights, weights)
    )
    return (exposure * total / count).masked_fill(count < 0.02, torch.nan)


def _continued(shadow: Tensor, transmission: Tensor) -> Tensor:
    """Raise the scores of faint shadows that branch off a sure one or run through many slices, as vessels do.

    From above, a vessel that runs along a slice shows too: it dims both outer slabs, and not the inner one as a floater
    would. Drusen and pigment dim only one.
    """
    loss = 1 - blur(transmission.nan_to_num(1, 1, 1).clamp(0, 2), 1.5)
    from_above = (loss[:, NUCLEAR].minimum(loss[:, BRIGHT]) - loss[:, INNER].clamp(min=0)) / FULL_OPACITY
    evidence = shadow.maximum(from_above.clamp(max=1))
    is_faint = (evidence > _FAINT_SCORE) | (_along_lines(shadow) > EDGE_SCORE)
    trees, count = ndimage.label(dilate(is_faint, 1).numpy(), np.ones((3, 3)))
    lengths = np.array([0, *(slices.stop - slices.start for slices, _ in ndimage.find_objects(trees))])
    is_sure = np.bincount(trees[shadow.numpy() > USUAL_SCORE], minlength=count + 1) > 0
    is_vessel = torch.from_numpy((lengths >= np.where(is_sure, _SHORTEST_BRANCH, _SHORTEST_VESSEL))[trees]) & is_faint
    return torch.where(is_vessel, evidence.maximum(USUAL_SCORE + (1 - USUAL_SCORE) * (evidence + 0.01) / 2), shadow)


def _along_lines(shadow: Tensor) -> Tensor:
    """The median score on the best straight line through each place and the slices next to it."""
    count, width = shadow.shape
    padded = F.pad(shadow, (_LINE * _SIDESTEP, _LINE * _SIDESTEP, _LINE, _LINE))
    best = torch.zeros_like(shadow)
    for slant in range(-_SIDESTEP, _SIDESTEP + 1):
        line = [padded[_LINE + step :, _LINE * _SIDESTEP + slant * step :] for step in range(-_LINE, _LINE + 1)]
        best = best.maximum(torch.stack([plane[:count, :width] for plane in line]).median(0).values)
    return best.minimum(3 * shadow)
