"""Cutting out the bands around bad lines, so that heavy work runs only there. Lines are rows throughout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..lines import runs
from .devices import download, pixel_budget
from .network import STRIDE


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
    """A batch of bands from any slices of a chunk. Every field is (bands, height)."""

    slices: Tensor
    lines: Tensor
    outside: Tensor  # lines beyond the image's edge or the band's end
    present: Tensor | None  # lines within the band's own height, if the heights differ

    def cut(self, chunk: Tensor) -> Tensor:
        """(bands, height, columns), with NaN or False outside."""
        blank = torch.nan if chunk.is_floating_point() else False
        return chunk[self.slices, self.lines].masked_fill_(self.outside[..., None], blank)


def map_bands(
    function: Callable[[Bands], Sequence[Tensor]], mask: Tensor, outputs: Sequence[Tensor], least_height: int = 0
) -> None:
    """Run `function` on batches of the bands around `mask`, and write its results into `outputs` under the mask.

    A band depends on its own lines alone, so a preview of one band equals the full repair.
    """

    def send(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(mask.device)

    flags = download(mask.any(-1))
    slices, starts, stops = band_extents(flags)
    heights = np.maximum(-((starts - stops) // STRIDE) * STRIDE, least_height)
    for batch in _batches(heights, pixel_budget(mask.device) // mask.shape[-1], mixed=not least_height):
        start, stop, height = starts[batch, None], stops[batch, None], heights[batch, None]
        present = np.arange(height.max()) < height
        lines = start - (height - (stop - start)) // 2 + np.arange(height.max())
        owner, inside = slices[batch, None].repeat(height.max(), 1), lines.clip(0, flags.shape[1] - 1)
        outside = (lines != inside) | ~present
        own = np.nonzero(~outside & (lines >= start) & (lines < stop) & flags[owner, inside])
        results = function(Bands(send(owner), send(inside), send(outside), None if present.all() else send(present)))
        source, target = tuple(map(send, own)), (send(owner[own]), send(inside[own]))
        under = mask[target]
        for output, result in zip(outputs, results, strict=True):
            output[target] = torch.where(under, result[source], output[target])


def _batches(heights: np.ndarray, budget: int, mixed: bool) -> Iterator[np.ndarray]:
    """The bands, tallest first. Lower ones join a batch while padding them costs less than another call would."""
    order = np.argsort(-heights, kind="stable")
    while len(order):
        batch = heights[order[: max(budget // 4 // heights[order[0]], 1)]]
        is_affordable = np.cumsum(batch[0] - batch) <= mixed * budget // 32
        # A height saves a call only if all of its bands join.
        count = np.count_nonzero(batch > batch[~is_affordable].max(initial=0))
        yield order[:count]
        order = order[count:]
