"""The one way through a stack: a chunk of slices at a time, so that it may be larger than memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from .arrays import Stack, as_mask
from .field import find_field
from .learning.devices import pixel_budget, upload
from .progress import Progress, silent

T = TypeVar("T")
ALL = slice(None)


@dataclass(frozen=True)
class Slices:
    """A chunk of a stack.

    Attributes:
        span: Its place in the stack.
        pixels: Its values as stored.
        surroundings: It and its neighbouring slices on the device, with NaN outside the field.
        own: Its place among those.
    """

    span: slice
    pixels: np.ndarray
    surroundings: Tensor
    own: slice

    @property
    def images(self) -> Tensor:
        return self.surroundings[self.own]


class Stream:
    """Reads a stack onto a device. `field` is the user's; by default each slice's is found."""

    def __init__(self, stack: Stack, device: torch.device, field: Stack | None = None) -> None:
        self.stack, self.device, self.field = stack, device, field
        self.chunk_size = max(pixel_budget(device) // (stack.shape[1] * stack.shape[2]), 1)

    def map(
        self, work: Callable[[Slices], T], span: slice = ALL, progress: Progress = silent, neighbours: int = 0
    ) -> Iterator[T]:
        """The results of `work` on each chunk in turn. Chunks are halved for as long as the device runs out of memory.

        Args:
            neighbours: How many more slices `work` is to see on each side, where the stack has them.
        """
        first, stop, _ = span.indices(self.stack.shape[0])
        start = first
        while start < stop:
            part = slice(start, min(start + self.chunk_size, stop))
            try:
                with torch.inference_mode():
                    outcome = work(self._read(part, neighbours))
            except RuntimeError as error:  # MPS has no exception of its own for this.
                if "out of memory" not in str(error) or self.chunk_size == 1:
                    raise
                self.chunk_size //= 2
                continue
            start = part.stop
            progress(start - first, stop - first)
            yield outcome

    def upload_mask(self, mask: Stack, span: slice) -> Tensor:
        """Some slices of one of the user's masks."""
        planes = np.asarray(mask[span])
        return torch.from_numpy(as_mask(planes, planes.shape)).to(self.device)

    def _read(self, span: slice, neighbours: int) -> Slices:
        wide = slice(max(span.start - neighbours, 0), min(span.stop + neighbours, self.stack.shape[0]))
        own = slice(span.start - wide.start, span.stop - wide.start)
        pixels = np.asarray(self.stack[wide])
        images = upload(pixels, self.device)
        if self.field is None:
            field = np.stack([find_field(plane) for plane in pixels])
        else:
            field = np.asarray(self.field[wide]) != 0
        if not field.all():
            images = torch.where(torch.from_numpy(field).to(self.device), images, torch.nan)
        return Slices(span, pixels[own], images, own)
