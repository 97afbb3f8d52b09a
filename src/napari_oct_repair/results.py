"""What a repair returns. Arrays have the input's shape unless a field says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Result:
    """What both repairs return.

    Attributes:
        defects: True where a pixel was marked for repair.
        restored: The repaired image, in the input's dtype. It equals the input outside `defects`.
        uncertainty: The expected error of each repaired pixel in the image's units, and 0 elsewhere.
            None for a method that cannot tell.
        unrepaired: One flag for each slice: true if it was masked whole, and so came back unchanged.
    """

    defects: np.ndarray
    restored: np.ndarray
    uncertainty: np.ndarray | None
    unrepaired: np.ndarray


@dataclass(frozen=True)
class StripeResult(Result):
    """A repaired angiogram.

    Attributes:
        vessels: The corrected vessel mask.
        threshold: The vessel threshold that was used. Pass it as `threshold=` to lock it for a study.
        axis: "rows" or "columns": the lines along which the stripes run.
    """

    vessels: np.ndarray
    threshold: float
    axis: str

    @cached_property
    def enhanced(self) -> np.ndarray:
        """The restored image times the vessel mask."""
        return self.restored * self.vessels


@dataclass(frozen=True)
class ShadowResult(Result):
    """A repaired B-scan. The membrane and the flattened scan are computed when first asked for."""

    _find_membrane: Callable[[], np.ndarray] = field(repr=False)
    _flatten: Callable[[np.ndarray], np.ndarray] = field(repr=False)

    @cached_property
    def membrane(self) -> np.ndarray:
        """Bruch's membrane: one float row for each column, NaN in a blank frame."""
        return self._find_membrane()

    @cached_property
    def flattened(self) -> np.ndarray:
        """The restored scan with its membrane level. It is taller than the input, so that no tissue is lost."""
        return self._flatten(self.restored)
