"""The network and training of Ren, Park, Pan and Ling (CVPR 2022), with the switches of their ablations."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.draw import Draw
from ..learning.filters import fill_missing, limits
from ..vessels.flux import estimate_thresholds, vessel_contrast
from .segmenter import Evidence
from .simulate import adbma

# Each layer's outputs before the gate, in units of the first layer's, and how it samples.
_LAYERS = (
    (1, ""), (2, "halve"), (2, ""), (4, "halve"), (4, ""), (4, "dilate"), (4, ""), (4, ""),
    (4, "double"), (4, ""), (1, "double"), (1, ""), (0.5, ""),
)  # fmt: skip


class PaperSegmenter(nn.Module):
    """CABR as published: 134,093 parameters by default. It can stand in for `Segmenter`.

    Args:
        gated: False for plain convolutions.
        gradient: "stripe" (absolute, in the stripe), "absolute", "signed" or "none".
        synthesis: "adbma", "gauss", or "none" for an inpainter that sees only the context.
        crop_length: Of the 64-row crops that it trains on.
    """

    least_height = 64

    def __init__(
        self,
        channels: int = 16,
        gated: bool = True,
        gradient: str = "stripe",
        synthesis: str = "adbma",
        crop_length: int = 496,
    ) -> None:
        super().__init__()
        self.gated, self.gradient, self.synthesis = gated, gradient, synthesis
        self.crop_length = crop_length
        self.layers, inputs = nn.ModuleList(), 3
        for units, sampling in _LAYERS:
            outputs, dilation = int(units * channels), 1 + (sampling == "dilate")
            self.layers.append(nn.Conv2d(inputs, outputs, 3, 1 + (sampling == "halve"), dilation, dilation))
            nn.init.kaiming_normal_(self.layers[-1].get_parameter("weight"))
            inputs = outputs // 2 if gated else outputs
        self.head = nn.Conv2d(inputs, 1, 3, padding=1)

    def forward(self, damaged: Tensor, defects: Tensor, vessels: Tensor) -> Tensor:
        """Logits."""
        least, greatest = limits(damaged)
        image = fill_missing((damaged - least) / (greatest - least).clamp(min=1e-30))
        if self.synthesis == "none":
            image = image * ~defects
        planes = torch.stack([image, (vessels & ~defects).float(), self._gradient(image, defects)], -1)
        features = F.pad(planes, (0, 0, 0, -image.shape[-1] % 4)).permute(0, 3, 1, 2)
        for layer, (_, sampling) in zip(self.layers, _LAYERS, strict=True):
            features = layer(F.interpolate(features, scale_factor=2) if sampling == "double" else features)
            values, gate = features.chunk(2, 1)
            features = F.elu(values) * gate.sigmoid() if self.gated else F.elu(features)
        return self.head(features)[:, 0, :, : image.shape[-1]].float()

    def segment(self, band: Evidence, present: None) -> Tensor:
        return self(band.damaged, band.defects, band.vessels) > 0

    def loss(self, clean: Tensor, restorer: object, draw: Draw) -> Tensor:
        """Dice loss under a central stripe of 1 to 11 rows."""
        row, _ = draw.grid(clean.shape)
        defects = ((row - len(row) / 2 + 0.25).abs() < draw.uniform(1, 12).floor() / 2).expand_as(clean)
        whole = fill_missing(clean)
        noisy = whole + draw.uniform(0.05, 0.3) + 0.05 * draw.normal((clean.shape[1], clean.shape[2]))
        damaged = torch.where(defects, noisy if self.synthesis == "gauss" else adbma(whole, draw, vary=False), whole)
        contrast = vessel_contrast(torch.cat([whole, damaged]), 3, 12).unflatten(0, (2, -1))
        truth, around = contrast > estimate_thresholds(whole)[:, None, None]
        scored = defects & ~clean.isnan()
        predicted, truth = self(damaged.clamp(max=1), defects, around).sigmoid() * scored, truth & scored
        # Without the square, a short run settles on calling everything a vessel.
        return 1 - 2 * (predicted * truth).sum() / (predicted.square().sum() + truth.sum() + 1)

    def _gradient(self, image: Tensor, defects: Tensor) -> Tensor:
        padded = F.pad(image, (1, 1, 1, 1), "replicate")
        across = padded[..., 2:] - padded[..., :-2]
        sobel = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
        variants = {"stripe": sobel.abs() * defects, "absolute": sobel.abs(), "signed": sobel, "none": 0 * sobel}
        return variants[self.gradient]
