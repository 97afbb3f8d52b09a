"""What the stripe repair returns."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..damage import UNUSABLE, Concerns, Damage
from ..deferred import Deferred
from ..lines import prefers_columns, runs
from ..results import Result
from ..vessels.unresolved import unresolved_share

_SOME_UNRESOLVED, _MOST_UNRESOLVED = 0.05, 0.2  # of the field; beyond the second, no measure would be true


@dataclass(frozen=True, kw_only=True)
class StripeResult(Result):
    """A repaired angiogram.

    Attributes:
        vessels: The corrected vessel mask.
        threshold: That of the flux, which `threshold=` locks for a study. None for the vessel network.
    """

    vessels: np.ndarray
    threshold: float | None
    _is_learned: bool = dataclasses.field(repr=False)  # whether the vessel network made the whole mask
    _lost: Deferred[np.ndarray] = dataclasses.field(repr=False)

    @property
    def lost(self) -> np.ndarray:
        """The defects that held no signal, as in a blink. What fills them is a guess from the lines around."""
        return self._lost.value

    @property
    def measurable(self) -> np.ndarray:
        """The field without the lost lines."""
        return self.field & ~self.lost

    @cached_property
    def enhanced(self) -> np.ndarray:
        """The restored image times the vessel mask."""
        return self.restored * self.vessels

    @cached_property
    def damage(self) -> Damage:
        """A tilted stripe touches more lines than it spoils, so stripes are measured straight across."""
        damage = super().damage
        if damage.status != "repaired":
            return damage
        crossings = self.defects.T if damage.along_rows else self.defects
        _, starts, stops = runs(crossings)
        share = damage.share * crossings.sum(1).max() / damage.lines.sum()
        return dataclasses.replace(damage, share=float(share), widest=int((stops - starts).max()))

    def _judge(self) -> Concerns:
        concerns = super()._judge()
        if not self._is_learned or max(concerns.values(), default=UNUSABLE) >= UNUSABLE:
            return concerns
        share = unresolved_share(self.restored, self.vessels, self.measurable)
        return concerns | {"unresolved vessels": UNUSABLE if share > _MOST_UNRESOLVED else share / _SOME_UNRESOLVED}

    def _runs_along_rows(self) -> bool:
        is_partly_masked = self.defects.any() and not self.unrepaired
        return not prefers_columns(self.defects) if is_partly_masked else super()._runs_along_rows()
