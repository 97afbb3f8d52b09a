"""Where the scan lies in a slice, and on what grid. All work on an angiogram is done on that grid."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import MIN_SIDE
from ..learning.devices import download
from ..learning.filters import fill_missing, masked_mean, sample
from .grid import MOST_ZOOM, Grid, find_grids

K = TypeVar("K", bound=Hashable)
Chosen = slice | list[int]
"""Some of a chunk's slices."""

_REACH = 0.85  # of the way to the next line: as far as enlarging spreads a line visibly
_MOST_MISFIT = 2.5  # times that of the clear pixels; stripes that were enlarged with the scan stay under 2


@dataclass(frozen=True)
class Frame:
    """The box around the field of a slice of some `shape`, from `top` and `left`, with the grids down and across it."""

    shape: tuple[int, int]
    top: int
    left: int
    down: Grid
    across: Grid

    @property
    def zoom(self) -> float:
        return max(self.down.step, self.across.step)

    @property
    def box(self) -> "Frame":
        """The same box, on the grid of the slice's own pixels."""
        return replace(self, down=Grid(self.down.size), across=Grid(self.across.size))

    def to_scan(self, images: Tensor) -> Tensor:
        """Interpolation passes through its samples, so reading an export at their places gives the scan back."""
        scans = self._cropped(images)
        if not self._enlarged:
            return scans
        scans = fill_missing(scans)
        for dim, grid in self._enlarged:
            scans = _sample_lines(scans, grid.centres(scans.device), dim)
        return scans.masked_fill(self.mask_to_scan(images.isnan()), torch.nan)

    def to_slice(self, scans: Tensor) -> Tensor:
        """Enlarged as the export was, with 0 around the box."""
        scans = fill_missing(scans) if self._enlarged else scans
        for dim, grid in self._enlarged:
            scans = _sample_lines(scans, grid.places(scans.device), dim)
        return self._padded(scans)

    def mask_to_scan(self, masks: Tensor) -> Tensor:
        masks = self._cropped(masks)
        for dim, grid in self._enlarged:
            masks = masks.index_select(dim, grid.centres(masks.device).round().long())
        return masks

    def mask_to_slice(self, masks: Tensor) -> Tensor:
        """All pixels that the masked samples show in, but for those nearest to the others, so that it maps back."""
        for dim, grid in self._enlarged:
            places, reach = grid.places(masks.device), min(_REACH, 0.999 - 0.5 / grid.step)
            before, after = (places - reach).ceil().long(), (places + reach).floor().long()
            masks = masks.index_select(dim, before) | masks.index_select(dim, after)
        return self._padded(masks)

    def touched(self, masks: Tensor) -> Tensor:
        """The samples that are nearest to any masked pixel."""
        masks = self._cropped(masks)
        for dim, grid in self._enlarged:
            counts = masks.new_zeros([*masks.shape[:dim], grid.count, *masks.shape[dim + 1 :]], dtype=torch.float32)
            masks = counts.index_add_(dim, grid.places(masks.device).round().long(), masks.float()) > 0
        return masks

    @property
    def _enlarged(self) -> list[tuple[int, Grid]]:
        return [(dim, grid) for dim, grid in ((1, self.down), (2, self.across)) if grid.step != 1]

    def _cropped(self, planes: Tensor) -> Tensor:
        return planes[:, self.top : self.top + self.down.size, self.left : self.left + self.across.size]

    def _padded(self, planes: Tensor) -> Tensor:
        below, right = self.shape[0] - self.top - self.down.size, self.shape[1] - self.left - self.across.size
        return planes if planes.shape[1:] == self.shape else F.pad(planes, (self.left, right, self.top, below))


def find_frames(images: Tensor, most_zoom: float = MOST_ZOOM) -> list[Frame]:
    """Of slices with NaN outside their fields."""
    shape, missing = (images.shape[1], images.shape[2]), download(images.isnan())
    boxes = [(_extent(~one.all(1)), _extent(~one.all(0))) for one in missing]
    frames: dict[int, Frame] = {}
    for ((top, bottom), (left, right)), chosen in groups(boxes):
        cropped = images[chosen, top:bottom, left:right]
        downs, acrosses = find_grids(cropped.mT, most_zoom), find_grids(cropped, most_zoom)
        for index, down, across in zip(np.arange(len(images))[chosen], downs, acrosses, strict=True):
            frames[index] = Frame(shape, top, left, down, across)
    return [frames[index] for index in range(len(images))]


def frame_for_defects(frame: Frame, image: Tensor, mask: Tensor) -> Frame:
    """The scan's `frame`, unless the defects are finer than its grid, as they are if they came after the enlargement.

    The image and the mask are batches of one.
    """
    while frame.zoom > 1 and mask.any():
        misfit = (image - frame.to_slice(frame.to_scan(image))).square()
        if masked_mean(misfit, mask) <= _MOST_MISFIT**2 * masked_mean(misfit, ~mask & ~image.isnan()):
            break
        [frame] = find_frames(image, 0.9 * frame.zoom)
    return frame


def groups(keys: Sequence[K]) -> Iterator[tuple[K, Chosen]]:
    """Each distinct key with the slices that have it, so that those are worked on together."""
    places: dict[K, list[int]] = {}
    for index, key in enumerate(keys):
        places.setdefault(key, []).append(index)
    for key, chosen in places.items():
        yield key, chosen if len(places) > 1 else slice(None)


def by_groups(keys: Sequence[K], work: Callable[[K, Chosen], list[Tensor]]) -> list[Tensor]:
    """The planes that `work` makes of each group of slices with one key, put together in the slices' order."""
    outputs: list[Tensor] = []
    for key, chosen in groups(keys):
        planes = work(key, chosen)
        if isinstance(chosen, slice):
            return planes
        outputs = outputs or [plane.new_empty(len(keys), *plane.shape[1:]) for plane in planes]
        for output, plane in zip(outputs, planes, strict=True):
            output[chosen] = plane
    return outputs


def _extent(has_data: np.ndarray) -> tuple[int, int]:
    """The first line with data and the one after the last, widened to what the networks need."""
    start, stop = int(has_data.argmax()), len(has_data) - int(has_data[::-1].argmax())
    start = max(min(start, stop - MIN_SIDE), 0)
    return start, min(max(stop, start + MIN_SIDE), len(has_data))


def _sample_lines(planes: Tensor, places: Tensor, dim: int) -> Tensor:
    return sample(planes, places.view(1, -1, 1) if dim == 1 else places.view(1, 1, -1), dim, cubic=True)
