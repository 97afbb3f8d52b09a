"""The repaired slices of a document: those in view and the last few, and whether each is current."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .document import Document

if TYPE_CHECKING:
    from ..repair import Chunk, Repair

MOST_SPARE_SLICES = 8
MOST_SPARE_PIXELS = 2**23


@dataclass(frozen=True)
class RepairedSlice:
    index: int
    version: int
    chunk: "Chunk"
    images: dict[str, np.ndarray]  # by their names in the result
    flags: tuple[str, ...] | None = None

    def judged(self) -> "RepairedSlice":
        """This with its flags. They take over half as long as the repair, so the picture does not wait for them."""
        return replace(self, flags=self.chunk.result.flags[0])


@dataclass(frozen=True)
class Request:
    """All that a worker needs to repair one slice."""

    repair: "Repair"
    names: Sequence[str]
    index: int
    version: int

    def run(self) -> RepairedSlice:
        [chunk] = self.repair.chunks(slice(self.index, self.index + 1))
        images = {name: stack[0] for name in self.names if (stack := getattr(chunk.result, name)) is not None}
        return RepairedSlice(self.index, self.version, chunk, images)


class Results:
    """Holds the images called `names` of the slices that have been repaired."""

    def __init__(self, document: Document, names: Sequence[str]) -> None:
        self._document, self._names = document, names
        self._slices: dict[int, RepairedSlice] = {}  # oldest first
        self._last_read: RepairedSlice | None = None
        _, rows, columns = document.revision.surveyed.stack.shape
        self._spare = min(MOST_SPARE_SLICES, MOST_SPARE_PIXELS // (rows * columns))

    def latest(self, index: int) -> RepairedSlice | None:
        """The last repair of a slice, which may be out of date."""
        return self._slices.get(index)

    def current(self, index: int) -> RepairedSlice | None:
        return self._if_current(self.latest(index), index)

    def request(self, index: int) -> Request:
        return Request(self._document.revision.repair, self._names, index, int(self._document.versions[index]))

    def requests(self, indices: Iterable[int]) -> list[Request]:
        """The work that brings these slices up to date."""
        return [self.request(index) for index in indices if self.current(index) is None]

    def add(self, repaired: RepairedSlice, in_view: Collection[int]) -> None:
        """Keep a slice unless a newer repair of it is here, and let go of the oldest that are out of view."""
        known = self._slices.pop(repaired.index, repaired)
        self._slices[repaired.index] = max(repaired, known, key=lambda one: one.version)
        spare = [index for index in reversed(self._slices) if index not in in_view]
        for index in spare[self._spare :]:
            del self._slices[index]

    def read(self, index: int) -> RepairedSlice:
        """The current repair of a slice, made here and now if there is none."""
        repaired = self.current(index) or self._if_current(self._last_read, index) or self.request(index).run()
        self._last_read = repaired
        return repaired

    def _if_current(self, repaired: RepairedSlice | None, index: int) -> RepairedSlice | None:
        is_current = repaired and (repaired.index, repaired.version) == (index, self._document.versions[index])
        return repaired if is_current else None
