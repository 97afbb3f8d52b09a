"""The numbers that describe one repaired slice, and whether it deserves a look."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..files.scan import Spacing
from ..lines import runs
from .skeleton import skeleton_lengths

Measures = dict[str, Any]

MOST_REPAIRED = 1 / 3
WIDEST_TRAINED = {"stripes": 32, "shadows": 64}
MOST_UNCERTAIN = 0.6
LARGEST_DENSITY_SHIFT = 0.05
UNUSABLE = 10.0


@dataclass(frozen=True)
class Slice:
    """One slice before and after. `vessels` holds its vessel mask before and after, for an angiogram."""

    before: np.ndarray
    after: np.ndarray
    defects: np.ndarray
    uncertainty: np.ndarray | None
    vessels: tuple[np.ndarray, np.ndarray] | None
    along_rows: bool
    unrepaired: bool

    @cached_property
    def lines(self) -> np.ndarray:
        """Which rows or columns hold a defect."""
        return np.asarray(self.defects.any(axis=int(self.along_rows)))


def measure(one: Slice, spacing: Spacing) -> Measures:
    """A slice's entries in the record and in `summary.csv`."""
    lines = one.lines
    _, starts, stops = runs(lines[None])
    sample = one.after[::4, ::4]
    sample = sample[np.isfinite(sample)]
    contrast = float(sample.std(dtype=float)) if sample.size else 0.0
    measures: Measures = {
        "status": "unrepaired" if one.unrepaired else "repaired" if lines.any() else "clean",
        "repaired_share": 0.0 if one.unrepaired else lines.mean(),
        "widest_defect": int((stops - starts).max(initial=0)),
    }
    if one.uncertainty is not None and measures["status"] == "repaired":
        measures["uncertainty"] = one.uncertainty[one.defects].mean(dtype=float)
        measures["relative_uncertainty"] = measures["uncertainty"] / contrast if contrast else np.nan
    if one.vessels:
        measures |= _vessel_measures(one, *one.vessels, lines, spacing)
    measures |= _judge(measures, "stripes" if one.vessels else "shadows", is_blank=not contrast)
    return {name: _rounded(value) for name, value in measures.items()}


def _vessel_measures(
    one: Slice, before: np.ndarray, after: np.ndarray, lines: np.ndarray, spacing: Spacing
) -> Measures:
    """Densities are shares of the pixels that hold data, so a NaN border does not thin them."""
    millimetres = [step / 1000 for step in spacing[-2:] if step]
    steps, unit = (millimetres, "mm") if len(millimetres) == 2 else ([1.0, 1.0], "px")
    valid = np.isfinite(one.before)
    if not one.along_rows:
        before, after, valid, steps = before.T, after.T, valid.T, steps[::-1]
    lengths, area = skeleton_lengths(after, *steps), np.count_nonzero(valid)
    clear_area = area - np.count_nonzero(valid[lines])
    return {
        "density_before": np.count_nonzero(before) / (area or np.nan),
        "density_after": np.count_nonzero(after) / (area or np.nan),
        "density_clear": np.count_nonzero(after[~lines]) / (clear_area or np.nan),
        "skeleton_before": (skeleton_lengths(before, *steps) if lines.any() else lengths).sum(),
        "skeleton_after": lengths.sum(),
        "skeleton_clear": lengths[~lines].sum(),
        "skeleton_unit": unit,
    }


def _judge(measures: Measures, artifact: str, is_blank: bool) -> Measures:
    """Each reason for concern is scaled so that 1 is where it earns a flag."""
    clear = measures.get("density_clear", 0)
    shift = abs(measures["density_after"] / clear - 1) if clear > 0 else 0
    concerns = {
        "masked whole": UNUSABLE * (measures["status"] == "unrepaired"),
        "blank": UNUSABLE * is_blank,
        "many lines repaired": measures["repaired_share"] / MOST_REPAIRED,
        "wide defect": measures["widest_defect"] / WIDEST_TRAINED[artifact],
        "uncertain": np.nan_to_num(measures.get("relative_uncertainty", 0)) / MOST_UNCERTAIN,
        "density differs from the clear lines": shift / LARGEST_DENSITY_SHIFT,
    }
    return {"flag": "; ".join(name for name, level in concerns.items() if level > 1), "concern": max(concerns.values())}


def _rounded(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(f"{value:.6g}") if np.isfinite(value) else None
