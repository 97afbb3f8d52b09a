"""The white, black or NaN wedges that registration leaves above and below a B-scan."""

import torch
from torch import Tensor

from ..learning.filters import limits, nearest_true

_WHITE_TOLERANCE = 0.04  # of the range, for JPEG noise


def scanned_rows(scans: Tensor) -> tuple[Tensor, Tensor]:
    """For each A-line, (scans, A-lines), its first row of real data and the row after its last."""
    least, greatest = limits(scans)
    is_data = (scans > least) & (scans < greatest - _WHITE_TOLERANCE * (greatest - least))
    height = scans.shape[1]
    count = torch.arange(1, height + 1, device=scans.device, dtype=torch.int32)[:, None]
    return height - (is_data * count.flip(0)).amax(1), (is_data * count).amax(1)


def between(first: Tensor, stop: Tensor, height: int) -> Tensor:
    """The mask of each A-line's rows from `first` up to `stop`."""
    row = torch.arange(height, device=first.device, dtype=first.dtype)[:, None]
    return (row >= first[:, None]) & (row < stop[:, None])


def without_wedges(scans: Tensor, masked: Tensor | None = None) -> Tensor:
    """The scans with NaN in their wedges.

    A-lines flagged in `masked` may have been blacked out, so their wedges go no deeper than those beside them.
    """
    first, stop = scanned_rows(scans)
    if masked is not None:
        left, right = (side.clamp(0, masked.shape[1] - 1) for side in nearest_true(~masked))
        left, right = (
            torch.where(masked[:, :1] & (left == 0), right, left),
            torch.where(masked.gather(1, right), left, right),
        )
        first = first.minimum(first.gather(1, left).maximum(first.gather(1, right)))
        stop = stop.maximum(stop.gather(1, left).minimum(stop.gather(1, right)))
    return torch.where(between(first, stop, scans.shape[1]), scans, torch.nan)
