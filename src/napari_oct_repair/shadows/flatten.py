"""Levelling B-scans along Bruch's membrane."""

import numpy as np
import torch

from ..learning.devices import pixel_budget


def flat_frame(membrane: np.ndarray, height: int) -> tuple[int, int]:
    """The membrane's row and the height of flattened scans that lose nothing off the top or bottom."""
    rows = np.rint(membrane[np.isfinite(membrane)])
    return (int(rows.max()), height + int(rows.max() - rows.min())) if rows.size else (0, height)


def flatten(scans: np.ndarray, membrane: np.ndarray, row: int, height: int, device: torch.device) -> np.ndarray:
    """Move each A-line by whole rows, so that every value is one that was measured. Gaps get the scan's darkest."""
    count, depth, width = scans.shape
    flat = np.empty((count, height, width), scans.dtype)
    drops = torch.from_numpy(np.nan_to_num(row - np.rint(membrane))).long()[:, None]
    darkest = np.fmin.reduce(scans, (1, 2), keepdims=True)
    size = max(pixel_budget(device) // (height * width), 1)
    for start in range(0, count, size):
        part = slice(start, start + size)
        source = _bits(scans[part]).to(device)
        target = torch.arange(depth, device=device)[:, None] + drops[part].to(device)
        levelled = _bits(darkest[part]).to(device).expand(-1, height, width).scatter(1, target, source)
        _bits(flat[part]).copy_(levelled)
    return flat


def _bits(pixels: np.ndarray) -> torch.Tensor:
    """Any dtype as integers of its size, which torch can move about."""
    return torch.from_numpy(np.require(pixels, requirements=["C", "W"]).view(f"i{pixels.itemsize}"))
