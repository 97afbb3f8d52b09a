"""How much of one slice was repaired, and how surely."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .lines import runs

Concerns = dict[str, float]
"""Reasons to look at a slice. Each is scaled so that above 1 it earns a flag."""

UNUSABLE = 10.0
MOST_REPAIRED = 1 / 3
MOST_UNCERTAIN = 0.6


@dataclass(frozen=True)
class Damage:
    """The defects of one slice.

    Attributes:
        along_rows: Whether its lines are rows.
        lines: Which lines hold a defect.
        share: Their share of the lines that hold scan data.
        widest: Their longest run.
        uncertainty: The mean expected error of the repaired pixels; None if there are none, or it is not known.
        contrast: The standard deviation of the restored scan.
    """

    status: Literal["repaired", "clean", "unrepaired"]
    along_rows: bool
    lines: np.ndarray
    share: float
    widest: int
    uncertainty: float | None
    contrast: float

    @property
    def relative_uncertainty(self) -> float | None:
        return self.uncertainty / self.contrast if self.uncertainty is not None and self.contrast else None

    @property
    def concerns(self) -> Concerns:
        return {
            "masked whole": UNUSABLE * (self.status == "unrepaired"),
            "blank": UNUSABLE * (self.contrast == 0),
            "many lines repaired": self.share / MOST_REPAIRED,
            "uncertain": (self.relative_uncertainty or 0) / MOST_UNCERTAIN,
        }


def assess(
    restored: np.ndarray,
    defects: np.ndarray,
    uncertainty: np.ndarray | None,
    field: np.ndarray,
    *,
    along_rows: bool,
    unrepaired: bool,
) -> Damage:
    lines = np.asarray(defects.any(axis=int(along_rows)))
    _, starts, stops = runs(lines[None])
    is_repaired = bool(lines.any()) and not unrepaired
    sample = restored[::4, ::4][field[::4, ::4]]
    return Damage(
        status="unrepaired" if unrepaired else "repaired" if is_repaired else "clean",
        along_rows=along_rows,
        lines=lines,
        share=float(lines.sum() / field.any(axis=int(along_rows)).sum()) if is_repaired else 0.0,
        widest=int((stops - starts).max(initial=0)),
        uncertainty=float(uncertainty[defects].mean(dtype=float)) if is_repaired and uncertainty is not None else None,
        contrast=float(sample.std(dtype=float)) if sample.size and sample.min() < sample.max() else 0.0,
    )
