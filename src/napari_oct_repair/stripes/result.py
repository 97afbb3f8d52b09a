"""What the stripe repair returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..damage import Concerns
from ..lines import prefers_columns, turned
from ..results import Result

WIDEST_TRUSTED = 32
LARGEST_DENSITY_SHIFT = 0.05


@dataclass(frozen=True, kw_only=True)
class StripeResult(Result):
    """A repaired angiogram.

    Attributes:
        vessels: The corrected vessel mask.
        threshold: That of the flux, which `threshold=` locks for a study. None for the vessel network.
    """

    vessels: np.ndarray
    threshold: float | None

    @cached_property
    def enhanced(self) -> np.ndarray:
        """The restored image times the vessel mask."""
        return self.restored * self.vessels

    def _runs_along_rows(self) -> bool:
        is_partly_masked = self.defects.any() and not self.unrepaired
        return not prefers_columns(self.defects) if is_partly_masked else super()._runs_along_rows()

    def _judge(self) -> Concerns:
        return super()._judge() | {
            "wide defect": self.damage.widest / WIDEST_TRUSTED,
            "density differs from the clear lines": self._density_shift() / LARGEST_DENSITY_SHIFT,
        }

    def _density_shift(self) -> float:
        axis, clear = "rows" if self.damage.along_rows else "columns", ~self.damage.lines
        vessels, area = (np.count_nonzero(turned(plane, axis), axis=1) for plane in (self.vessels, self.field))
        if not (vessels[clear].any() and area[clear].any()):
            return 0.0
        return float(abs(vessels.sum() / area.sum() / (vessels[clear].sum() / area[clear].sum()) - 1))
