"""Cutting out the bands around bad lines, so that heavy work runs only there. Lines are rows throughout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .devices import download, pixel_budget
from .network import STRIDE


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slice, first line and line after the last of each run in (slices, lines) flags."""
    slices, edges = np.nonzero(np.diff(flags, prepend=False, append=False))
    return slices[::2], edges[::2], edges[1::2]


def context(width: np.ndarray) -> np.ndarray:
    """Clear lines that a defect of this width needs on each side."""
    return np.minimum(6 + width // 5, 16)


def band_extents(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `runs`, widened by their context and merged where that overlaps. They may overhang the image."""
    slices, starts, stops = runs(flags)
    margin, overhang = context(stops - starts), 16
    edges = np.zeros((len(flags), flags.shape[1] + 2 * overhang + 1), np.int8)
    np.add.at(edges, (slices, starts - margin + overhang), 1)
    np.add.at(edges, (slices, stops + margin + overhang), -1)
    slices, starts, stops = runs(edges.cumsum(1) > 0)
    return slices, starts - overhang, stops - overhang


@dataclass(frozen=True)
class Bands:
    """Bands of one height, from any slices of a chunk. Every field is (bands, height)."""

    slices: Tensor
    lines: Tensor
    outside: Tensor  # lines beyond the image's edge

    def cut(self, chunk: Tensor) -> Tensor:
        """(bands, height, columns), with NaN or False beyond the edge."""
        blank = torch.nan if chunk.is_floating_point() else False
        return chunk[self.slices, self.lines].masked_fill_(self.outside[..., None], blank)


def map_bands(
    function: Callable[[Bands], Sequence[Tensor]], mask: Tensor, outputs: Sequence[Tensor], least_height: int = 0
) -> None:
    """Run `function` on batches of the bands around `mask`, and write its results into `outputs` under the mask.

    A band depends on its own lines alone, so a preview of one band equals the full repair.
    """
    flags = download(mask.any(-1))
    slices, starts, stops = band_extents(flags)
    heights = np.maximum(-((starts - stops) // STRIDE) * STRIDE, least_height)
    for height in np.unique(heights):
        alike = np.flatnonzero(heights == height)
        size = max(pixel_budget(mask.device) // 4 // (height * mask.shape[-1]), 1)
        for batch in _batches(alike, size):
            start, stop = starts[batch, None], stops[batch, None]
            lines = start - (height - (stop - start)) // 2 + np.arange(height)
            owner, inside = slices[batch, None].repeat(height, 1), lines.clip(0, flags.shape[1] - 1)
            band, row = np.nonzero((lines == inside) & (lines >= start) & (lines < stop) & flags[owner, inside])
            owner, inside, outside, band, row = (
                torch.from_numpy(array).to(mask.device) for array in (owner, inside, lines != inside, band, row)
            )
            target = owner[band, row], inside[band, row]
            for output, result in zip(outputs, function(Bands(owner, inside, outside)), strict=True):
                output[target] = torch.where(mask[target], result[band, row], output[target])


def _batches(indices: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (indices[first : first + size] for first in range(0, len(indices), size))
