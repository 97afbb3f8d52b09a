"""The editing state of one stack."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from psygnal import Signal

from .revision import Corrections, Revision
from .strokes import Change, Strokes

Drawn = Literal["mask", "field"]


class Document:
    """Steps from revision to revision, and notes which slices each step concerns.

    Attributes:
        versions: For each slice, a number that rises whenever its result may have changed.
    """

    changed = Signal()
    edited = Signal()  # the user's corrections changed

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.versions = np.zeros(revision.surveyed.stack.shape[0], int)
        self._surveyed_field = revision.corrections.field
        self._last_planes: dict[Drawn, tuple[int, np.ndarray]] = {}

    @property
    def needs_survey(self) -> bool:
        """Whether the field has been redrawn since the artifacts were sought in it."""
        return self._surveyed_field != self.revision.corrections.field

    def plane(self, kind: Drawn, index: int) -> np.ndarray:
        """One slice of the mask or the field. Do not write to it: a brush asks for the same one at every dab."""
        last = self._last_planes.get(kind)
        if last is None or last[0] != index:
            last = self._last_planes[kind] = index, getattr(self.revision, kind).plane(index)
        return last[1]

    def use(self, fresh: Revision) -> None:
        """Go on with a new survey of the same pixels. The corrections stay, also those made while it ran."""
        self._surveyed_field = fresh.corrections.field
        self._step(replace(self.revision, surveyed=fresh.surveyed))

    def set_sensitivity(self, sensitivity: float) -> None:
        if sensitivity != self.revision.sensitivity:
            self._step(replace(self.revision, sensitivity=sensitivity))

    def give(self, name: str, stack: Any) -> None:
        """Take the user's "vessels" or "regions", or None for no such thing. Regions change no repair."""
        if stack is not getattr(self.revision.given, name):
            given = replace(self.revision.given, **{name: stack})
            self._step(replace(self.revision, given=given), () if name == "regions" else None)

    def draw(self, kind: Drawn, changes: Iterable[Change], *, by_brush: bool) -> None:
        drawing = getattr(self.revision, kind)
        self.set_strokes(kind, {change.index: drawing.strokes_after(change, by_brush=by_brush) for change in changes})

    def set_strokes(self, kind: Drawn, strokes: Mapping[int, Strokes | None]) -> None:
        if strokes:
            self._step(self.revision.corrected(**{kind: strokes}), strokes)

    def share_field(self, index: int) -> None:
        """Give every slice the field of this one."""
        field = self.plane("field", index)
        self.set_strokes("field", dict.fromkeys(range(len(self.versions)), Strokes.of(field, ~field)))

    def correct_membrane(self, index: int, line: np.ndarray) -> None:
        revision = self.revision.corrected(membrane={index: line})
        before: Any = self.revision.repair
        after: Any = revision.repair
        moved = ~np.isclose(before.membrane, after.membrane, rtol=0, atol=0, equal_nan=True).all(axis=1)
        self._step(revision, np.flatnonzero(moved) if before.flat_frame == after.flat_frame else None)

    def discard_edits(self) -> None:
        self._step(replace(self.revision, corrections=Corrections()))

    def _step(self, revision: Revision, slices: Iterable[int] | None = None) -> None:
        """Move to `revision`, which differs from the present one in `slices`, or else in all."""
        is_edit, self.revision = revision.corrections is not self.revision.corrections, revision
        concerned, reach = np.full(len(self.versions), slices is None), revision.surveyed.neighbours
        for index in () if slices is None else slices:
            concerned[max(index - reach, 0) : index + reach + 1] = True
        self.versions = self.versions + concerned
        self._last_planes = {}
        if is_edit:
            self.edited.emit()
        self.changed.emit()
