"""Restoring the masked lines of scans, whichever way they run."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..learning.bands import Bands, map_bands
from ..learning.restorer import Restorer
from ..lines import prefers_columns, turned
from .detail import lost_detail
from .frame import groups
from .tilt import Tilt, likely_tilts

Parts = dict[str, Tensor]
"""A mask, split by the direction of its lines. No part is empty."""


class Restoration(NamedTuple):
    """The estimate of each pixel, its expected error, and the fine detail that may be added to it."""

    estimate: Tensor
    error: Tensor
    detail: Tensor


def split_mask(mask: Tensor, missing: Tensor, axis: str) -> Parts:
    """With the axis "auto", a slice can have stripes of both kinds."""
    parts = {axis: mask}
    if axis == "auto" and _is_whole_rows(mask):
        parts = {"rows": mask}
    elif axis == "auto":
        whole_rows, whole_columns = _whole_lines(mask, missing, 2), _whole_lines(mask, missing, 1)
        rest = mask & ~whole_rows
        columns = mask & whole_columns | rest & prefers_columns(rest)[:, None, None]
        parts = {"rows": mask & ~columns, "columns": columns}
    return {direction: part for direction, part in parts.items() if part.any()}


def mask_tilts(mask: Tensor) -> list[Tilt]:
    """Of masks whose lines are about rows."""
    return [Tilt()] * len(mask) if _is_whole_rows(mask) else likely_tilts(mask.float())


def restore(restorer: Restorer, scans: Tensor, parts: Parts, detail: float) -> Restoration:
    """`detail` is the setting of that name."""
    planes = Restoration(scans.clone(), torch.zeros_like(scans), torch.zeros_like(scans))
    for axis, part in parts.items():
        source = scans
        if len(parts) > 1:  # rows are repaired without the striped columns, and those then with the repaired rows
            source = scans.masked_fill(parts["columns"], torch.nan) if axis == "rows" else planes.estimate.clone()
        outputs = [turned(plane, axis) for plane in planes]
        _restore_lines(restorer, turned(source, axis), turned(part, axis), outputs, detail)
    return planes


def _is_whole_rows(mask: Tensor) -> bool:
    """The usual case, which is quick to tell."""
    return torch.equal(mask.any(-1), mask.all(-1))


def _whole_lines(mask: Tensor, missing: Tensor, along: int) -> Tensor:
    """Those masked right across the field. At the rim of a round one, lines are too short for that to mean anything."""
    return (mask | missing).all(along, keepdim=True) & (mask.sum(along, keepdim=True) > mask.shape[along] // 2)


def _restore_lines(restorer: Restorer, scans: Tensor, mask: Tensor, outputs: list[Tensor], detail: float) -> None:
    """The restorer does best on level lines, so tilted ones are straightened for it."""
    for tilt, chosen in groups(mask_tilts(mask)):
        straight = [tilt.straighten(output[chosen]) for output in outputs]
        _restore_rows(restorer, tilt.straighten(scans[chosen]), tilt.straighten(mask[chosen]), straight, detail)
        for output, plane in zip(outputs, straight, strict=True):
            output[chosen] = tilt.undo(plane)


def _restore_rows(restorer: Restorer, scans: Tensor, mask: Tensor, outputs: list[Tensor], detail: float) -> None:
    def restore_bands(bands: Bands) -> Restoration:
        damaged, defects = bands.cut(scans), bands.cut(mask)
        estimate, error = restorer(damaged, defects, bands.present)
        return Restoration(estimate, error, lost_detail(damaged, defects, estimate, error, detail))

    map_bands(restore_bands, mask, outputs)
