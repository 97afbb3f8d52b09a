"""The network that tells vessels from noise."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.devices import half_precision
from ..learning.filters import levels
from ..learning.network import GatedUNet

_CELL, _WINDOW_CELLS = 16, 7  # local contrast is measured in a window of 7 x 7 cells of 16 pixels
_LEAST_VARIANCE = 0.02  # in squared spans, so that an even region is not stretched into texture


class VesselNetwork(nn.Module):
    """Predicts the share of each pixel that a perfused vessel covers. The images' gain and offset do not matter."""

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.net = GatedUNet(3, 1, widths, depth)

    def forward(self, images: Tensor, error: Tensor | None = None, scans: Tensor | None = None) -> Tensor:
        """Logits.

        Args:
            images: (batch, rows, columns), with NaN where there is no data.
            error: The expected error of the pixels that were repaired, and 0 elsewhere.
            scans: If the images are crops, images as bright as the scans that they come from.
        """
        valid = ~images.isnan()
        dark, span = levels(images if scans is None else scans, valid)
        brightness = ((images - dark) / span).nan_to_num_().clamp_(-4, 8)
        doubt = torch.zeros_like(images) if error is None else (4 * error / span).nan_to_num_().clamp_(max=4)
        contrast = _local_contrast(brightness, valid)
        with half_precision(images.device):
            return self.net(contrast, brightness, doubt)[0]


def _local_contrast(images: Tensor, valid: Tensor) -> Tensor:
    """Each pixel less the mean around it, over the deviation there. The images are 0 where not valid."""
    weights = valid.float()
    cells = torch.stack([_cell_sums(plane) for plane in (weights, images, images.square())], 1)
    count, total, squares = F.avg_pool2d(cells, _WINDOW_CELLS, 1, _WINDOW_CELLS // 2).unbind(1)
    count = count.clamp(min=1e-6)
    mean = total / count
    gain = (squares / count - mean.square() + _LEAST_VARIANCE).rsqrt()
    smooth = F.interpolate(torch.stack([mean, gain], 1), scale_factor=_CELL, mode="bilinear")
    mean, gain = smooth[..., : images.shape[1], : images.shape[2]].unbind(1)
    return (images - mean).mul_(gain).mul_(weights)


def _cell_sums(images: Tensor) -> Tensor:
    padded = F.pad(images, (0, -images.shape[2] % _CELL, 0, -images.shape[1] % _CELL))
    return padded.unflatten(1, (-1, _CELL)).sum(2).unflatten(2, (-1, _CELL)).sum(3)
