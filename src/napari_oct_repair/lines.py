"""Questions about the bad lines in a mask. It needs no torch, so the batch's bookkeeping can ask them too."""

from typing import Any

import numpy as np


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slice, first line and line after the last of each run in (slices, lines) flags."""
    slices, edges = np.nonzero(np.diff(flags, prepend=False, append=False))
    return slices[::2], edges[::2], edges[1::2]


def prefers_columns(mask: Any) -> Any:
    """For each slice of an array or a tensor, whether it touches a smaller share of the columns than of the rows."""
    rows, columns = mask.shape[-2:]
    return mask.any(-2).sum(-1) * rows < mask.any(-1).sum(-1) * columns


def turned(images: Any, axis: str) -> Any:
    """A view of an array or a tensor in which the lines are rows; or the way back."""
    return images if axis == "rows" else images.mT
