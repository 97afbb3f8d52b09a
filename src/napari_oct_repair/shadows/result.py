"""What the shadow repair returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..damage import Concerns
from ..deferred import Deferred
from ..results import Result
from .enface import Slab
from .flatten import flatten

WIDEST_TRUSTED = 64


@dataclass(frozen=True, kw_only=True)
class ShadowResult(Result):
    """A repaired B-scan. What rests on its anatomy is computed when first asked for, and has an entry for each column.

    Attributes:
        slab: What the en-face views show.
    """

    slab: Slab
    _surface: Deferred[np.ndarray] = field(repr=False)
    _membrane: Deferred[np.ndarray] = field(repr=False)
    _unsure: Deferred[np.ndarray] = field(repr=False)
    _flat_frame: Deferred[tuple[int, int]] = field(repr=False)
    _en_face_before: Deferred[np.ndarray] = field(repr=False)

    @property
    def surface(self) -> np.ndarray:
        """The row of the retina's inner surface; NaN in a frame that shows no retina."""
        return self._surface.value

    @property
    def membrane(self) -> np.ndarray:
        """The row of Bruch's membrane; NaN in a frame that shows no retina."""
        return self._membrane.value

    @property
    def unsure(self) -> np.ndarray:
        """True where the membrane is interpolated or in doubt."""
        return self._unsure.value

    @property
    def en_face_before(self) -> np.ndarray:
        """The input's mean over the slab; NaN where that holds no scan data. A stack's is its view from above."""
        return self._en_face_before.value

    @cached_property
    def en_face(self) -> np.ndarray:
        """The same of the restored scan."""
        return self.slab.mean(self.restored, self.field, self.surface, self.membrane)

    @cached_property
    def flattened(self) -> np.ndarray:
        """The restored scan with its membrane level. It is taller than the input, so that no tissue is lost."""
        return flatten(self.restored, self.membrane, *self._flat_frame.value)

    def _judge(self) -> Concerns:
        return super()._judge() | {"wide defect": self.damage.widest / WIDEST_TRUSTED}
