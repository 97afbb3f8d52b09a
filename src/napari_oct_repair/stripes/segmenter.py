"""Continuing a vessel mask through the stripes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.draw import Draw, soften
from ..learning.filters import fill_missing, levels, masked_mean
from ..learning.network import GatedUNet
from ..learning.restorer import Restorer
from ..vessels.flux import estimate_thresholds, fill_level, vessel_contrast
from .simulate import striped_band


class Evidence(NamedTuple):
    """What is known about a batch of bands once their intensities are restored."""

    damaged: Tensor
    defects: Tensor
    restored: Tensor
    error: Tensor
    margin: Tensor  # the restored image's vessel contrast, less the threshold
    vessels: Tensor  # the mask to continue; it is not read under the defects


class Segmenter(nn.Module):
    """Predicts the vessel mask under the defects, in the style of the mask around them."""

    least_height, crop_length = 0, 128

    def __init__(self, widths: Sequence[int], depth: int, summary: int = 0) -> None:
        super().__init__()
        self.net = GatedUNet(5, 1, widths, depth, summary)

    def forward(self, band: Evidence, present: Tensor | None = None) -> Tensor:
        """Logits."""
        valid = ~band.damaged.isnan()
        known = valid & ~band.defects
        dark, span = levels(band.restored, known)
        margin = (band.margin / span).nan_to_num().clamp(-2, 2) * 2
        restored, error = ((band.restored - dark) / span).nan_to_num(), (band.error / span).nan_to_num()
        style = (2 * band.vessels.float() - 1) * known
        planes = restored.clamp(-6, 12), 3 * error.clamp(max=3), margin, style, band.defects
        return self.net(*planes, present=present)[0] + 3 * margin

    def segment(self, band: Evidence, present: Tensor | None) -> Tensor:
        """As many vessel pixels as are expected, the likeliest first.

        Cutting at one half instead would drop uncertain capillaries, and so lower the density in wide stripes.
        """
        logits = self(band, present).masked_fill(~band.defects, -torch.inf)
        expected = logits.sigmoid().sum((1, 2), keepdim=True)
        cut, step = torch.zeros_like(expected), 1.0
        for _ in range(8):
            cut = cut + step * ((logits > cut).sum((1, 2), keepdim=True) - expected).sign()
            step /= 2
        return logits > cut

    def loss(self, clean: Tensor, restorer: Restorer, draw: Draw) -> Tensor:
        clean, damaged, defects = striped_band(clean, draw)
        with torch.no_grad():
            restored, error = restorer(damaged, defects)
        restored = torch.where(defects & ~clean.isnan(), restored, damaged)
        threshold = estimate_thresholds(clean).nan_to_num()[:, None, None] * draw.log_uniform(0.3, 5)
        scales = _draw_scales(draw)
        level = fill_level(clean, threshold, *scales)
        true_margin, margin = (vessel_contrast(image, *scales, level) - threshold for image in (clean, restored))
        # A user's own mask comes from the striped image, by some other rule.
        foreign, is_foreign = _foreign_masks(torch.cat([clean, restored, damaged]), draw), draw.chance(0.5)
        truth = torch.where(is_foreign, foreign[0], true_margin > 0)
        around = torch.where(is_foreign, torch.where(draw.chance(0.7), foreign[2], foreign[0]), margin > 0)
        logits = self(Evidence(damaged, defects, restored, error * defects, margin, around))
        cost = F.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")
        return masked_mean(cost, defects & ~clean.isnan()).mean()


def _draw_scales(draw: Draw) -> tuple[float, float]:
    return [(3, 40), (3, 40), (3, 12), (1.5, 40), (4, 16), (6, 40)][int(draw.uniform(0, 6)[0])]


def _foreign_masks(images: Tensor, draw: Draw) -> Tensor:
    """Masks by flux, a band-pass or plain brightness, alike in style for the three versions of each image."""
    whole = fill_missing(images).unflatten(0, (3, -1))
    fine, coarse = draw.log_uniform(0.6, 2.2), draw.log_uniform(3, 12)
    band_pass = soften(whole, fine, fine) - ~draw.chance(0.4) * soften(whole, coarse, coarse)
    flux = vessel_contrast(whole.flatten(0, 1), *_draw_scales(draw)).unflatten(0, (3, -1))
    response = torch.where(draw.chance(0.4), flux, band_pass)
    spread = response[0].std((1, 2), keepdim=True)
    quirks = draw.uniform(0, 0.3) * spread * draw.smooth_noise((images.shape[1], images.shape[2]), (3, 3))
    shares = draw.uniform(0.3, 0.995)
    # Some tools fill the large vessels by their brightness.
    smooth = soften(whole, 1.5 * fine, 1.5 * fine)
    is_large = draw.chance(0.4) & (smooth > _quantiles(smooth[0], draw.uniform(0.8, 0.97)))
    return (response + quirks > _quantiles(response[0], shares)) | is_large


def _quantiles(images: Tensor, shares: Tensor) -> Tensor:
    ordered = images.flatten(1)[:, ::3].sort().values
    return ordered.gather(1, (shares[:, 0] * ordered.shape[1]).long())[..., None]
