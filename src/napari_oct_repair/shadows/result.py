"""What the shadow repair returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..damage import Concerns
from ..deferred import Deferred
from ..results import Result
from .flatten import flatten

WIDEST_TRUSTED = 64


@dataclass(frozen=True, kw_only=True)
class ShadowResult(Result):
    """A repaired B-scan. The membrane and the flattened scan are computed when first asked for."""

    _membrane: Deferred[np.ndarray] = field(repr=False)
    _flat_frame: Deferred[tuple[int, int]] = field(repr=False)

    @property
    def membrane(self) -> np.ndarray:
        """Bruch's membrane: one float row for each column, NaN in a blank frame."""
        return self._membrane.value

    @cached_property
    def flattened(self) -> np.ndarray:
        """The restored scan with its membrane level. It is taller than the input, so that no tissue is lost."""
        return flatten(self.restored, self.membrane, *self._flat_frame.value)

    def _judge(self) -> Concerns:
        return super()._judge() | {"wide defect": self.damage.widest / WIDEST_TRUSTED}
