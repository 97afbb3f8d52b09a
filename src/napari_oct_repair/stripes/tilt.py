"""Scan lines that run a little off the rows, as they do after a series is registered."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

_STEEPEST = math.tan(math.radians(4))
_SEGMENTS = 20
_LARGEST_STEP = 0.25  # a wide vessel makes a larger step than a stripe, but does not run straight for as long
_GAIN = 1.2  # how much better than the rows a tilt must line the image up


@dataclass(frozen=True)
class Tilt:
    """Lines that fall by `drop` rows from the first column to the last.

    Columns move by whole rows, so that straightening changes no value and can be undone.
    """

    drop: int = 0

    def straighten(self, images: Tensor) -> Tensor:
        """Taller by the drop, with NaN or False in the corners."""
        if not self.drop:
            return images
        blank, extra = torch.nan if images.is_floating_point() else False, abs(self.drop)
        rows = torch.arange(images.shape[1] + extra, device=images.device)[:, None] + self._offsets(images)
        return F.pad(images, (0, 0, extra, extra), value=blank).gather(1, rows.expand(len(images), -1, -1))

    def undo(self, straight: Tensor) -> Tensor:
        if not self.drop:
            return straight
        extra = abs(self.drop)
        rows = torch.arange(extra, straight.shape[1], device=straight.device)[:, None] - self._offsets(straight)
        return straight.gather(1, rows.expand(len(straight), -1, -1))

    def mask(self, flags: Tensor, columns: int) -> Tensor:
        """A batch of one mask, of the flagged rows of a straightened image."""
        return self.undo(flags[None, :, None].expand(-1, -1, columns))

    def _offsets(self, like: Tensor) -> Tensor:
        return torch.linspace(0, self.drop, like.shape[2], device=like.device).round().long() - min(self.drop, 0)


def likely_tilts(backgrounds: Tensor) -> list[Tilt]:
    """For each image, the tilt along which its steps from row to row add up most. Its values should span about 1."""
    rows, columns = backgrounds.shape[1:]
    length, steepest = math.ceil(columns / _SEGMENTS), min(round(_STEEPEST * columns), rows)
    steps = F.avg_pool1d(backgrounds, length).mT.diff().nan_to_num().clamp(-_LARGEST_STEP, _LARGEST_STEP)
    shifted = F.pad(steps, (steepest, steepest)).unfold(-1, rows - 1, 1)
    drops = torch.arange(-steepest, steepest + 1, device=steps.device)
    sums = steps.new_zeros(len(steps), len(drops), rows - 1)
    for segment in range(steps.shape[1]):
        from_middle = (segment + 0.5) * length / columns - 0.5
        sums += shifted[:, segment, steepest + (drops * from_middle).round().long()]
    energy = sums.square_().square_().sum(-1)
    is_better = energy.amax(-1) > _GAIN * energy[:, steepest]
    return [Tilt(drop) for drop in (drops[energy.argmax(-1)] * is_better).tolist()]
