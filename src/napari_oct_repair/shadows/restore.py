"""Restoring the masked pixels of B-scans, whichever way up and on whatever scale they come."""

import torch
from torch import Tensor

from ..learning.bands import Bands, map_bands
from ..learning.restorer import Restorer
from .display import looks_upside_down, turned
from .multiscale import BAND_HEIGHT, MultiScaleInpainter


def brighten(scans: Tensor, mask: Tensor, restorer: Restorer) -> tuple[Tensor, Tensor]:
    """The scans with the dimmed tissue under the mask brightened, and the expected error."""
    is_turned = looks_upside_down(scans)
    scans, mask = turned(scans, is_turned), turned(mask, is_turned)

    def restore(bands: Bands) -> tuple[Tensor, Tensor]:
        return restorer(bands.cut(scans.mT), bands.cut(mask.mT), bands.present)

    restored, error = scans.clone(), torch.zeros_like(scans)
    map_bands(restore, mask.mT, [restored.mT, error.mT])
    return turned(restored, is_turned), turned(error, is_turned)


def inpaint(scans: Tensor, mask: Tensor, membrane: Tensor, inpainter: MultiScaleInpainter) -> Tensor:
    """The scans with what is masked discarded, and filled from the sides along the membrane."""
    is_turned = looks_upside_down(scans)
    scans, mask = turned(scans, is_turned), turned(mask, is_turned)
    membrane = torch.where(is_turned[:, None], -membrane, membrane)

    def restore(bands: Bands) -> list[Tensor]:
        return [inpainter.restore(bands.cut(scans.mT), bands.cut(mask.mT), membrane[bands.slices, bands.lines])]

    restored = scans.clone()
    map_bands(restore, mask.mT, [restored.mT], BAND_HEIGHT)
    return turned(restored, is_turned)
