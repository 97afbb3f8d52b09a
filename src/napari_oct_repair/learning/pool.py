"""Training images held on the device, from which random crops are cut without leaving it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .draw import Draw

_ANCHORS = 2**20


@dataclass(frozen=True)
class PoolImage:
    """An image from 0 to 1, with NaN wherever it must not be learnt from."""

    image: Tensor
    centres: Tensor  # true where a crop may be centred
    weight: float = 1.0
    lines: Tensor | None = None  # (count, columns): boundaries in rows, then any other value for each column


def balanced(sources: Sequence[PoolImage]) -> list[PoolImage]:
    """Images of one size come from one device, as a rule. Rare devices count for more."""
    counts = Counter(max(source.image.shape) // 128 for source in sources)
    return [replace(source, weight=counts[max(source.image.shape) // 128] ** -0.5) for source in sources]


class Pool:
    def __init__(self, sources: Sequence[PoolImage], draw: Draw) -> None:
        sources = [source for source in sources if source.centres.any()]
        if not sources:
            raise ValueError("the images have no clear lines to learn from")
        device, total = draw.device, sum(source.weight for source in sources)
        self.pixels = torch.cat([source.image.flatten() for source in sources]).to(device)
        self.lines = torch.cat(
            [source.image[:0] if source.lines is None else source.lines for source in sources], 1
        ).to(device)
        anchors, pixel, column = [], 0, 0
        for source in sources:
            height, width = source.image.shape
            places = source.centres.nonzero().to(device)
            count = int(_ANCHORS * source.weight / total) + 1
            chosen = places[torch.randint(len(places), (count,), generator=draw.generator, device=device)]
            anchors.append(torch.cat([chosen, chosen.new_tensor([height, width, pixel, column]).expand(count, -1)], 1))
            pixel, column = pixel + height * width, column + width
        self.anchors = torch.cat(anchors).int()

    def crops(self, shape: tuple[int, int], draw: Draw, *, upright: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Randomly mirrored crops with varied contrast, their sources' lines, and the source's row at their top.

        A crop lies within its image as far as it can, so that lines are whole, except across the lines: there it
        may overhang, as bands do at the border. Lines are columns if `upright`, and are then never turned over.
        """
        chosen = (draw.uniform()[:, 0, 0] * len(self.anchors)).long().clamp(max=len(self.anchors) - 1)
        y, x, height, width, pixel, column = self.anchors[chosen, :, None, None].long().unbind(1)
        top, left = y - shape[0] // 2, x - shape[1] // 2
        if upright:
            top = top.minimum(height - shape[0]).clamp(min=0)
        else:
            left = left.minimum(width - shape[1]).clamp(min=0)
        down, across = (axis.long() for axis in draw.grid(shape))
        rows = top + torch.where(draw.chance(0 if upright else 0.5), down.flip(0), down)
        columns = left + torch.where(draw.chance(0.5), across.flip(0), across)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        columns = columns.clamp(min=0).minimum(width - 1)
        crops = self.pixels[pixel + rows.clamp(min=0).minimum(height - 1) * width + columns]
        lines = self.lines[:, (column + columns)[:, 0]].transpose(0, 1)
        return vary_contrast(crops.masked_fill(~inside, torch.nan), draw), lines, top


def vary_contrast(images: Tensor, draw: Draw) -> Tensor:
    """As other devices and display settings would show them."""
    is_varied = draw.chance(0.6)
    gamma, gain = draw.log_uniform(0.55, 1.5) ** is_varied, draw.log_uniform(0.65, 1.25) ** is_varied
    black = is_varied * draw.uniform(-0.1, 0.14)
    return (((images - black) / (1 - black)).clamp(min=0) ** gamma * gain).clamp(0, 1)
