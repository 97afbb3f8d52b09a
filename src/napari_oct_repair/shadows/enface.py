"""The view from above, in which vessel shadows draw the vessel tree."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Slab:
    """The tissue from `top` to `bottom` rows deeper than a boundary, both included. Rows above it are negative."""

    boundary: Literal["membrane", "surface"]
    top: int
    bottom: int

    def mean(self, scans: np.ndarray, field: np.ndarray, surface: np.ndarray, membrane: np.ndarray) -> np.ndarray:
        """Its mean in each A-line of a scan or a stack; NaN where it holds no scan data."""
        height = scans.shape[-2]
        line = np.rint(membrane if self.boundary == "membrane" else surface)[..., None, :]
        deeper = np.where((surface > membrane).mean(-1) > 0.5, -1, 1)[..., None, None]
        rows = line + deeper * np.arange(max(self.top, -height), min(self.bottom, height) + 1)[:, None]
        is_inside = (rows >= 0) & (rows < height)
        places = np.where(is_inside, rows, 0).astype(np.intp)
        counted = is_inside & np.take_along_axis(field, places, -2)
        total = np.take_along_axis(scans, places, -2).sum(-2, float, where=counted)
        return (total / np.where(counted.any(-2), counted.sum(-2), np.nan)).astype(np.float32)
