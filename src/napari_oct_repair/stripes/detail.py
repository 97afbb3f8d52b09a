"""Keeping a stripe's own fine detail, where the estimate with the least error would be a smooth band."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.filters import blur, nearest_true

_GRAIN = 2  # detail is what a blur of this sigma along the row removes
_CELL = 32  # pixels of a row over which the detail's strength is measured
_OUTLIER = 1.5  # times the clear rows' mean detail; beyond it lie the walls of large vessels
_LOST = 0.5  # the most of the squared error that is put down to lost detail
_MEASURED = 0.5  # of what is added; the rest is the estimate's own detail, which is likelier right but can be nil


def lost_detail(bands: Tensor, defects: Tensor, restored: Tensor, error: Tensor, share: float) -> Tensor:
    """What to add to the restored rows, for their fine detail to reach `share` of the clear rows' beside them.

    No more is added than the damaged rows held, so a row that is blank, as in a blink, gets nothing. Nor is
    more made up than the estimate's `error` says it can have lost, so rows that are nearly intact stay as they are.
    """
    known = ~defects & ~bands.isnan()
    both = torch.stack([bands, torch.where(defects, restored, bands)])
    measured, kept = (both - blur(both, _GRAIN)).nan_to_num()
    weight = _cells(known.sum(1, keepdim=True).float()).clamp(min=1e-6)

    def around(values: Tensor) -> Tensor:
        return _cells((values * known).sum(1, keepdim=True)) / weight

    unit = _spread(_OUTLIER * around(measured.abs()), bands).clamp(min=1e-30)
    measured, kept = (measured / unit).clamp(-1, 1), (kept / unit).clamp(-1, 1)
    source, power = torch.lerp(kept, measured, _MEASURED), measured.square()
    lack = ((share * _fade(defects)) ** 2 * around(power) - _cells(kept.square())).clamp(min=0)
    lack = lack.minimum(_LOST * _cells((error / unit).clamp(max=3).square()))
    # The gain at which the power of kept + gain * source makes up the lack.
    offered, common = _cells(source.square()).clamp(min=1e-6), _cells(source * kept).clamp(min=0)
    gain = ((common.square() + offered * lack).sqrt() - common) / offered
    return _spread(gain.minimum((_cells(power) / offered).sqrt()), bands) * source * unit


def _fade(defects: Tensor) -> Tensor:
    """From 1 for stripes of up to 10 rows to 0.7 from 16, where the clear rows say less about the tissue between."""
    before, after = nearest_true(~defects.any(-1))
    width = after - before - 1
    return 1 - 0.3 * ((width - 10) / 6).clamp(0, 1)[..., None]


def _cells(values: Tensor) -> Tensor:
    return F.avg_pool1d(values, _CELL, ceil_mode=True)


def _spread(cells: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(cells, scale_factor=_CELL, mode="linear")[..., : like.shape[-1]]
