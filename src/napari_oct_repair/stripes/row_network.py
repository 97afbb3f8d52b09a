"""The network that judges whole rows from statistics of their segments."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_RARE = 3  # taken off the logits, so that training starts from "almost no row"
_NEVER = -30


class RowNetwork(nn.Module):
    """A few layers look at each segment's surroundings. Their findings are pooled along the row, and further layers
    carry them from row to row. None strides across the rows, so cropping an image only moves the result.

    Args:
        local: Channels before the pooling.
        pooled: Channels after it.
        dilations: One for each layer after it.
    """

    def __init__(self, inputs: int, outputs: int, local: int, pooled: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Conv2d(inputs + 1, local, (5, 1), padding=(2, 0))
        self.around = nn.ModuleList(nn.Conv2d(local, local, 3, padding=(d, 1), dilation=(d, 1)) for d in (1, 2, 4))
        self.merge = nn.Conv2d(3 * local, pooled, 1)
        self.down = nn.ModuleList(nn.Conv2d(pooled, pooled, (3, 1), padding=(d, 0), dilation=(d, 1)) for d in dilations)
        self.head = nn.Conv2d(pooled, outputs, 1)

    def forward(self, *statistics: Tensor) -> tuple[Tensor, ...]:
        """Maps (batch, rows, segments) planes to (batch, rows) logits. NaN in the first marks a segment without data.

        Rows without data count as the space beyond the image does, so a border changes nothing.
        """
        known = ~statistics[0].isnan()
        planes = torch.stack([*statistics, known.float()], -1).nan_to_num().permute(0, 3, 1, 2)
        known = known[:, None]
        features = self.stem(planes * known) * known
        for layer in self.around:
            features = (features + layer(features.relu())) * known
        features, has_data = self.merge(_pool_rows(features, known)), known.any(-1, keepdim=True)
        for layer in self.down:
            features = features + layer(features.relu() * has_data)
        logits = self.head(features.relu()).float() - _RARE
        return logits.masked_fill(~has_data, _NEVER)[..., 0].unbind(1)


def _pool_rows(features: Tensor, known: Tensor) -> Tensor:
    """The mean of each feature along each row, and how far it strays above and below that."""
    mean = features.sum(-1, keepdim=True) / known.sum(-1, keepdim=True).clamp(min=1)
    deviation = (features - mean) * known
    return torch.cat([mean, deviation.amax(-1, keepdim=True), deviation.amin(-1, keepdim=True)], 1)


def segment_means(planes: Tensor, length: int) -> Tensor:
    """Means along the rows, one for each `length` pixels. They overlap, so a small crop hardly changes them."""
    quarters = F.avg_pool1d(planes, length // 4, ceil_mode=True)
    return F.avg_pool1d(quarters, 6, 4, 1, ceil_mode=True, count_include_pad=False)


def running_extreme(planes: Tensor, pick: Callable[[Tensor, Tensor], Tensor], distances: Sequence[int]) -> Tensor:
    """`pick` of each pixel and the one a distance along its row, for each in turn: (1, 2) spans four pixels."""
    for distance in distances:
        planes = pick(planes, torch.cat([planes[..., distance:], planes[..., -distance:]], -1))
    return planes
