"""Restoring the masked pixels of B-scans, whichever way up and on whatever scale they come."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..learning.bands import Bands, map_bands
from ..learning.restorer import Restorer
from .display import Tone, looks_upside_down, turned
from .multiscale import BAND_HEIGHT, MultiScaleInpainter
from .wedges import without_wedges


def restore_shadows(scans: Tensor, mask: Tensor, restorer: Restorer) -> tuple[Tensor, Tensor]:
    """The scans with their dimmed tissue brightened, and the expected error. Both count only under the mask."""

    def restore(bands: Bands, tissue: Tensor, defects: Tensor) -> list[Tensor]:
        return list(restorer(tissue, defects, bands.present))

    tone = Tone.of(scans)
    shown = tone.compress(scans)
    is_turned = looks_upside_down(shown)
    restored, error = _in_bands(restore, turned(shown, is_turned), turned(mask, is_turned), 2, 0)
    restored, error = turned(restored, is_turned), turned(error, is_turned)
    return tone.expand(restored), tone.expand_error(restored, error)


def inpaint_shadows(scans: Tensor, mask: Tensor, membrane: Tensor, inpainter: MultiScaleInpainter) -> Tensor:
    """The scans with what is masked discarded, and inpainted from the sides along the membrane."""
    tone = Tone.of(scans)
    shown = tone.compress(scans)
    is_turned = looks_upside_down(shown)
    membrane = torch.where(is_turned[:, None], -membrane, membrane)

    def inpaint(bands: Bands, tissue: Tensor, defects: Tensor) -> list[Tensor]:
        return [inpainter.restore(tissue, defects, membrane[bands.slices, bands.lines])]

    [restored] = _in_bands(inpaint, turned(shown, is_turned), turned(mask, is_turned), 1, BAND_HEIGHT)
    return tone.expand(turned(restored, is_turned))


def _in_bands(
    work: Callable[[Bands, Tensor, Tensor], list[Tensor]], scans: Tensor, mask: Tensor, count: int, least_height: int
) -> list[Tensor]:
    def spare_wedges(bands: Bands) -> list[Tensor]:
        given, defects = bands.cut(scans.mT), bands.cut(mask.mT)
        tissue = without_wedges(given.mT, defects.any(2) | bands.outside).mT
        restored, *errors = work(bands, tissue, defects)
        return [torch.where(tissue.isnan(), given, restored), *(one.masked_fill(tissue.isnan(), 0) for one in errors)]

    outputs = [scans.clone(), torch.zeros_like(scans)][:count]
    map_bands(spare_wedges, mask.mT, [output.mT for output in outputs], least_height)
    return outputs
