"""A volume of B-scans from above: before and after its repair, and which A-lines are masked."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..lines import runs
from .document import Document
from .strokes import Change, Strokes

if TYPE_CHECKING:
    from ..shadows.correct import ShadowRepair
    from ..shadows.enface import Slab

NEVER = -1


@dataclass(frozen=True)
class EnFaceRows:
    """The rows of the view that some slices give."""

    span: slice
    versions: np.ndarray
    slab: "Slab"
    before: np.ndarray
    after: np.ndarray
    masked: np.ndarray


@dataclass(frozen=True)
class _Step:
    """What a stroke from above did to one slice."""

    masked_before: np.ndarray
    before: Strokes | None
    after: Strokes | None


class EnFace:
    """Three (slices, A-lines) pictures, which fill as the slices are repaired."""

    def __init__(self, document: Document, slab: "Slab") -> None:
        count, _, columns = document.revision.surveyed.stack.shape
        self.before, self.after = np.full((2, count, columns), np.nan, np.float32)
        self.masked = np.zeros((count, columns), bool)
        self.slab = slab
        self._document = document
        self._versions = np.full(count, NEVER)
        self._steps: dict[int, list[_Step]] = defaultdict(list)

    @property
    def outdated(self) -> np.ndarray:
        return self._versions != self._document.versions

    def set_slab(self, slab: "Slab") -> None:
        if slab != self.slab:
            self.slab, self._versions[:] = slab, NEVER

    def missing_rows(self) -> Iterator[EnFaceRows]:
        """The rows that are out of date now. They are repaired as they are iterated, which any thread may do."""
        repair: Any = self._document.revision.repair
        return _rows(repair, self.outdated, self._document.versions, self.slab)

    def add(self, rows: EnFaceRows) -> None:
        """Take those of the rows that are still current."""
        is_current = (rows.versions == self._document.versions[rows.span]) & (rows.slab == self.slab)
        pairs = (self.before, rows.before), (self.after, rows.after), (self.masked, rows.masked)
        for whole, part in (*pairs, (self._versions, rows.versions)):
            whole[rows.span][is_current] = part[is_current]

    def draw(self, change: Change, *, by_brush: bool) -> None:
        """Mask or clear, in each slice, the A-lines that `change` adds to `masked` or takes from it."""
        strokes = {}
        for index in np.flatnonzero((change.before != change.after).any(axis=1)).tolist():
            strokes[index] = self._strokes(index, change.before[index], change.after[index], by_brush)
            self.masked[index] = change.after[index]
        self._document.set_strokes("mask", strokes)

    def _strokes(self, index: int, before: np.ndarray, after: np.ndarray, by_brush: bool) -> Strokes | None:
        revision, steps = self._document.revision, self._steps[index]
        present = revision.corrections.mask.get(index)
        if not by_brush and steps and steps[-1].after == present and np.array_equal(steps[-1].masked_before, after):
            return steps.pop().before  # an undo, which must also bring back a line that was masked in part
        mask = revision.mask.plane(index)
        wanted = (mask | revision.repair.snap(index, after & ~before)) & ~(before & ~after)
        strokes = revision.mask.strokes_after(Change(index, mask, wanted), by_brush=by_brush)
        steps.append(_Step(before.copy(), present, strokes))
        return strokes


def _rows(repair: "ShadowRepair", wanted: np.ndarray, versions: np.ndarray, slab: "Slab") -> Iterator[EnFaceRows]:
    _, starts, stops = runs(wanted[None])
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        for chunk in repair.chunks(slice(start, stop)):
            result = chunk.result
            before, after = (
                slab.mean(scans, result.field, result.surface, result.membrane)
                for scans in (chunk.before, result.restored)
            )
            yield EnFaceRows(chunk.span, versions[chunk.span], slab, before, after, result.defects.max(axis=1))
