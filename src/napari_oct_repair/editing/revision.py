"""One state of a document. It never changes, so a worker can repair or save it while the user goes on editing."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..supplied import NOTHING, Supplied
from .strokes import StrokedMask, Strokes

if TYPE_CHECKING:
    from ..repair import Repair


@dataclass(frozen=True, eq=False)
class Corrections:
    """All that the user drew, by slice. Slices that they left alone take no room."""

    mask: Mapping[int, Strokes] = dataclasses.field(default_factory=dict)
    field: Mapping[int, Strokes] = dataclasses.field(default_factory=dict)
    membrane: Mapping[int, np.ndarray] = dataclasses.field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.mask or self.field or self.membrane)


@dataclass(frozen=True, eq=False)
class Revision:
    """A surveyed repair with the user's part in it.

    Attributes:
        given: What the user chose and did not draw: their vessel mask and their regions.
    """

    surveyed: "Repair"
    sensitivity: float
    corrections: Corrections
    given: Supplied = NOTHING

    @cached_property
    def field(self) -> StrokedMask:
        finder = self.surveyed.with_supplied(NOTHING)
        return StrokedMask(finder.stack.shape, lambda i: finder.field(slice(i, i + 1))[0], self.corrections.field)

    @cached_property
    def mask(self) -> StrokedMask:
        detector, sensitivity = self.surveyed.with_supplied(self._all_but_the_mask), self.sensitivity
        shape = detector.stack.shape
        return StrokedMask(shape, lambda i: detector.detect(slice(i, i + 1), sensitivity)[0], self.corrections.mask)

    @cached_property
    def repair(self) -> "Repair":
        """The repair with every edit."""
        return self.surveyed.with_supplied(replace(self._all_but_the_mask, mask=self.mask.stack))

    @property
    def edits(self) -> Supplied:
        """What must be saved for a batch to give the same result. What the user left alone is None."""
        return replace(self._all_but_the_mask, mask=self.mask.stack if self.corrections.mask else None)

    def corrected(self, **kinds: Mapping[int, Strokes | np.ndarray | None]) -> "Revision":
        """This revision with some slices of some kinds of corrections replaced. None takes a slice's away."""
        merged = {kind: {**getattr(self.corrections, kind), **slices} for kind, slices in kinds.items()}
        kept = {kind: {i: one for i, one in slices.items() if one is not None} for kind, slices in merged.items()}
        return replace(self, corrections=replace(self.corrections, **kept))

    @cached_property
    def _all_but_the_mask(self) -> Supplied:
        count, _, columns = self.surveyed.stack.shape
        membrane = None
        if self.corrections.membrane:
            membrane = np.full((count, columns), np.nan, np.float32)
            membrane[list(self.corrections.membrane)] = list(self.corrections.membrane.values())
        return replace(self.given, field=self.field.stack if self.corrections.field else None, membrane=membrane)
