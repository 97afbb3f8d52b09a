"""The content-aware network that restores a band of bad lines, for stripes and shadows alike."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .bands import map_bands
from .filters import levels, masked_mean
from .network import GatedUNet

_LEAST_ERROR = 0.05  # of a band's span; below it, training has nothing to gain


class Restorer(nn.Module):
    """Predicts a gain, an offset and an expected error for each damaged pixel.

    The gain carries the pixel's own signal and speckle through; where none is left, the offset inpaints.
    Each band is scaled by its own clear pixels, so the images' units do not matter.
    """

    def __init__(self, widths: Sequence[int] = (24, 40, 48), depth: int = 1) -> None:
        super().__init__()
        self.net = GatedUNet(4, 3, widths, depth)

    def forward(self, bands: Tensor, defects: Tensor) -> tuple[Tensor, Tensor]:
        """The restored bands and their expected error. Both mean something only under `defects`."""
        valid = ~bands.isnan()
        known, defects = valid & ~defects, valid & defects
        dark, span = levels(bands, known)
        scaled = ((bands - dark) / span).nan_to_num().clamp(-6, 12)
        gain, offset, log_error = self.net(scaled * known, scaled * defects, known, defects)
        return dark + span * (scaled * (1 + gain) + offset), span * (log_error - 1).clamp(-6, 3).exp()

    def restore(self, chunk: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The whole restored chunk, and its expected error."""
        outputs = chunk.clone(), torch.zeros_like(chunk)
        map_bands(lambda bands: self(bands.cut(chunk), bands.cut(mask)), mask, outputs)
        return outputs

    def loss(self, clean: Tensor, damaged: Tensor, defects: Tensor) -> Tensor:
        """Minus each band's PSNR, in effect, plus the likelihood of the errors that were predicted."""
        restored, error = self(damaged, defects)
        scored = defects & ~clean.isnan()
        span = levels(clean, ~clean.isnan())[1].clamp(min=1e-3)
        squared = ((restored - clean.nan_to_num()) / span).square().clamp(max=25)
        variance = (error / span).square() + 1e-4
        surprise = masked_mean(squared.detach() / variance + variance.log(), scored)
        return ((masked_mean(squared, scored) + _LEAST_ERROR**2).log() + 0.05 * surprise).mean()
