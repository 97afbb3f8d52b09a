"""The gated U-Net that every learned step is built on."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

STRIDE = 8  # of the coarsest level
_CELL = 24  # pixels of a line that are pooled together


class GatedConv(nn.Conv2d):
    """A convolution whose second half of outputs gates the first.

    The gate is a clamp rather than a sigmoid: it is several times faster on a CPU, and exact on every device.
    """

    def __init__(self, inputs: int, outputs: int, *, shrink: int = 0, stretch: int = 1) -> None:
        """`shrink` halves the rows and divides the columns by it. `stretch` dilates along the rows."""
        if shrink:
            super().__init__(inputs, 2 * outputs, (4, 2 * shrink), (2, shrink), padding=(1, shrink // 2))
        else:
            super().__init__(inputs, 2 * outputs, 3, padding=(1, stretch), dilation=(1, stretch))
        assert self.bias is not None
        nn.init.constant_(self.bias[outputs:], 0.5)

    def forward(self, features: Tensor, residual: bool = False) -> Tensor:
        values, gate = super().forward(features).chunk(2, 1)
        gate = F.hardtanh(gate, 0, 1)
        return features.addcmul(values, gate) if residual else values * gate


class _Pointwise(nn.Conv2d):
    """A 1 x 1 convolution as a matrix product, which a CPU need not compile for each new size of band."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features.movedim(1, -1), self.weight.flatten(1), self.bias).movedim(-1, 1)


class _Level(nn.ModuleList):
    def __init__(self, width: int, stretches: Sequence[int]) -> None:
        super().__init__(GatedConv(width, width, stretch=stretch) for stretch in stretches)

    def forward(self, features: Tensor, rows: Tensor | None) -> Tensor:
        if rows is not None:
            rows = rows.to(features.dtype)  # a CPU multiplies mixed types ten times slower
            features = features.mul_(rows)
        for block in self:
            features = block(features, residual=True)
            features = features if rows is None else features.mul_(rows)
        return features


class _LineSummary(nn.Module):
    """Pools long stretches of each line, and scales and shifts the line's features by what it finds.

    An artifact is much the same all along its line, so its strength is best measured over many pixels.
    """

    def __init__(self, width: int, inner: int, cell: int) -> None:
        super().__init__()
        self.cell = (1, cell)
        self.gather = _Pointwise(width, inner)
        self.blocks = _Level(inner, [1, 2, 1])
        self.spread = _Pointwise(inner, 2 * width)

    def forward(self, skip: Tensor, features: Tensor, rows: Tensor | None) -> Tensor:
        pooled = F.avg_pool2d(skip, self.cell, ceil_mode=True)
        found = F.interpolate(
            self.spread(self.blocks(self.gather(pooled), rows)), scale_factor=self.cell, mode="bilinear"
        )
        scale, shift = found[..., : skip.shape[3]].chunk(2, 1)
        return shift.addcmul(features, scale).add_(features)


class GatedUNet(nn.Module):
    """Works at 1/2, 1/4 and 1/8 resolution, and sees furthest along the last axis, where the lines run.

    Args:
        widths: Channels at each level.
        depth: Residual blocks on each side of the two finer levels.
        summary: Channels of the branch that pools along the lines; 0 for none.
        shrink: By how much the first level shortens the lines: 2, or 4 for half the cost.
    """

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], depth: int, summary: int = 0, shrink: int = 2
    ) -> None:
        super().__init__()
        self.shrink = shrink
        stretches = [[1] * depth, [1] * depth, [1, 2, 4, 1]]
        self.halve = nn.ModuleList(
            GatedConv(a, b, shrink=factor)
            for (a, b), factor in zip(pairwise([inputs, *widths]), (shrink, 2, 2), strict=True)
        )
        self.encode = nn.ModuleList(_Level(*level) for level in zip(widths, stretches, strict=True))
        self.narrow = nn.ModuleList(_Pointwise(b, a) for a, b in pairwise(widths))
        self.decode = nn.ModuleList(_Level(width, [1] * max(depth, 1)) for width in widths[:-1])
        self.summary = _LineSummary(widths[0], summary, _CELL // shrink) if summary else None
        self.head = nn.Conv2d(widths[0], 2 * shrink * outputs, 3, padding=1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, *planes: Tensor, present: Tensor | None = None) -> tuple[Tensor, ...]:
        """Maps (batch, rows, columns) planes of any size to planes of that size.

        `present`, (batch, rows), is false for the rows that only pad an image to the batch's height. They must be
        zero and come in whole strides, and then have no effect.
        """
        height, width = planes[0].shape[-2:]
        stacked = torch.stack([plane.float() for plane in planes], -1)
        if any(padding := (0, 0, 0, -width % (4 * self.shrink), 0, -height % STRIDE)):
            stacked = F.pad(stacked, padding)
        features, skips = stacked.permute(0, 3, 1, 2), []  # channels last, which convolves fastest
        rows = [None if present is None else present[:, None, ::step, None] for step in (2, 4, 8)]
        for level in range(3):
            features = self.encode[level](self.halve[level](features), rows[level])
            skips.append(features)
        for level in (1, 0):
            features = skips[level] + F.interpolate(self.narrow[level](features), scale_factor=2)
            if level == 0 and self.summary:
                features = self.summary(skips[0], features, rows[0])
            features = self.decode[level](features, rows[level])
        blocks = self.head(features).float().unflatten(1, (-1, 2, self.shrink))
        return blocks.permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)[..., :height, :width].unbind(1)
