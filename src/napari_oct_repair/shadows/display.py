"""Bringing B-scans to the form that the networks know: the vitreous on top, and the intensities compressed."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.filters import limits, masked_mean

_ROOT = 4  # as Heidelberg's own display takes
_SAMPLE = (128, 48)  # rows and A-lines that are enough to judge a scan by
# Of 292 displayed scans, 98% have a tail under this, and of their linear forms 97% are over it.
_LINEAR_TAIL = 1.45
_LINEAR_FLOOR = 0.04  # the most that a linear scan's background is of its bright layers


@dataclass(frozen=True)
class Tone:
    """How the intensities of each scan are compressed. Every field is (scans, 1, 1)."""

    is_linear: Tensor
    black: Tensor

    @classmethod
    def of(cls, scans: Tensor) -> "Tone":
        """Speckle gives linear intensities a long bright tail, over a background of next to nothing."""
        down, across = (max(size // kept, 1) for size, kept in zip(scans.shape[1:], _SAMPLE, strict=True))
        sample = scans[:, ::down, ::across].contiguous()
        black = limits(sample)[0]
        sample = sample - black
        rungs = [sample.nanmean((1, 2), keepdim=True)]
        for _ in range(3):
            rungs.append(masked_mean(sample, sample > rungs[-1]))
        dark, median = masked_mean(sample, sample <= rungs[0]), sample.flatten(1).nanmedian(1).values[:, None, None]
        has_tail = rungs[3] - dark > _LINEAR_TAIL * (rungs[2] - dark)
        return cls(has_tail & (median < _LINEAR_FLOOR * rungs[3]), black)

    def compress(self, scans: Tensor) -> Tensor:
        if not self.is_linear.any():
            return scans
        return torch.where(self.is_linear, (scans - self.black).clamp(min=0) ** (1 / _ROOT), scans)

    def expand(self, shown: Tensor) -> Tensor:
        if not self.is_linear.any():
            return shown
        return torch.where(self.is_linear, shown.clamp(min=0) ** _ROOT + self.black, shown)

    def expand_error(self, shown: Tensor, error: Tensor) -> Tensor:
        """An error of the compressed values `shown`, in the input's units."""
        if not self.is_linear.any():
            return error
        return torch.where(self.is_linear, (self.expand(shown + error) - self.expand(shown - error)) / 2, error)


def looks_upside_down(scans: Tensor) -> Tensor:
    """One flag a scan. Going down, the signal rises abruptly at each bright layer and fades slowly behind it."""
    some = scans[..., :: max(scans.shape[2] // _SAMPLE[1], 1)].mT
    steps = F.adaptive_avg_pool1d(some, min(_SAMPLE[0], scans.shape[1])).diff().nan_to_num()
    return (steps / steps.abs().amax((1, 2), keepdim=True)).pow(3).sum((1, 2)) < 0


def turned(scans: Tensor, flags: Tensor) -> Tensor:
    """The scans, with the flagged ones turned over."""
    return torch.where(flags[:, None, None], scans.flip(1), scans) if flags.any() else scans
