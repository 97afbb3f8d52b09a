"""The stripe repair's own columns of the table."""

import numpy as np

from ..arrays import Spacing
from ..repair import Measures
from ..vessels.skeleton import skeleton_lengths
from .result import StripeResult


def vessel_columns(result: StripeResult, before: np.ndarray, spacing: Spacing) -> Measures:
    """Of one slice, whose vessel mask was `before`. Densities are shares of the field."""
    after, lines, valid = result.vessels, result.damage.lines, result.field
    millimetres = [step / 1000 for step in spacing[-2:] if step]
    steps, unit = (millimetres, "mm") if len(millimetres) == 2 else ([1.0, 1.0], "px")
    if not result.damage.along_rows:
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
