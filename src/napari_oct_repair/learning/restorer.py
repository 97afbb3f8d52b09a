"""The content-aware network that restores a band of bad lines, for stripes and shadows alike."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .devices import half_precision
from .filters import levels, masked_mean
from .layers import across_layers
from .network import GatedUNet

_LEAST_ERROR = 0.08  # of a band's span; below it, training has nothing to gain
_LEAST_SPAN = 0.02  # of the range; a band with an even context has no scale to learn in


class Restorer(nn.Module):
    """Predicts a small filter, an offset and an expected error for each damaged pixel.

    The filter carries the pixel's own signal and speckle through; where none is left, the offset inpaints.
    Each band is scaled by its own clear pixels, so the images' units do not matter.

    Args:
        layered: Whether the tissue lies in layers across the lines, so that interpolating along them is a help.
        **network: The sizes of the `GatedUNet`.
    """

    def __init__(self, layered: bool = False, **network: Any) -> None:
        super().__init__()
        self.layered = layered
        self.net = GatedUNet(4 + layered, 6 + layered, **network)

    def forward(self, bands: Tensor, defects: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The restored bands and their expected absolute error. Both mean something only under `defects`."""
        valid = ~bands.isnan()
        known, defects = valid & ~defects, valid & defects
        dark, span = levels(bands, known)
        scaled = ((bands - dark) / span).nan_to_num().clamp(-6, 12)
        planes, terms, start = [scaled * known, scaled * defects, known, defects], _local_terms(scaled), scaled
        if self.layered:
            guide = across_layers(scaled, known, defects)
            planes, terms, start = [*planes, guide * defects], [*terms, guide], (scaled + guide) / 2
        with half_precision(bands.device):
            error, offset, *weights = self.net(*planes, present=present)
        restored = start + offset
        for weight, term in zip(weights, terms, strict=True):
            restored = torch.addcmul(restored, weight, term)
        return dark + span * restored, span * F.softplus(error - 1)

    def loss(self, clean: Tensor, damaged: Tensor, defects: Tensor) -> Tensor:
        """Minus each band's PSNR, in effect, plus the misfit of the errors that were predicted."""
        restored, error = self(damaged, defects)
        span = levels(damaged, ~damaged.isnan() & ~defects)[1]
        scored = defects & ~clean.isnan() & (span > _LEAST_SPAN)
        span = span.clamp(min=_LEAST_SPAN)
        residual = (restored - clean.nan_to_num()) / span
        squared = masked_mean(residual.square(), scored) + _LEAST_ERROR**2
        misfit = masked_mean((error / span - residual.detach().abs()).square(), scored)
        return (squared.log() + 0.15 * (misfit / squared.detach()).log1p()).mean()


def _local_terms(bands: Tensor) -> list[Tensor]:
    """What a pixel's filter weighs: terms that brighten it, shift it along its line, and sharpen or smooth it."""
    padded = F.pad(bands, (1, 1, 1, 1), "replicate")
    left, right, twice = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], 2 * bands
    return [twice, right - left, twice - left - right, twice - padded[:, :-2, 1:-1] - padded[:, 2:, 1:-1]]
