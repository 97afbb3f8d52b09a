"""What a before-and-after figure shows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Spacing

if TYPE_CHECKING:
    from ..repair import Chunk


@dataclass(frozen=True)
class Look:
    """How a layer shows its values."""

    colours: np.ndarray
    limits: tuple[float, float]
    gamma: float


@dataclass(frozen=True)
class Comparison:
    """Two pictures of one size.

    Attributes:
        spacing: Of their rows and columns.
        aspect: A pixel's height over its width, as drawn. By custom it is 1 for a B-scan, whatever the spacing.
        lines: Which lines were repaired.
    """

    before: np.ndarray
    after: np.ndarray
    spacing: Spacing
    look: Look
    aspect: float = 1
    lines: ArrayLike = False
    along_rows: bool = True

    @classmethod
    def of(cls, chunk: "Chunk", spacing: Spacing, look: Look) -> "Comparison":
        """Of a chunk of one slice."""
        [before], [result] = chunk.before, chunk.result.slices
        return cls(before, result.restored, spacing, look, 1, result.damage.lines, result.damage.along_rows)
