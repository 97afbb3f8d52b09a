"""Density, length and diameter of the vessels in a mask."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import as_mask
from .lines import centre_lines

Steps = tuple[float, float]
"""The distances between rows and between columns, in the unit of the measures."""


@dataclass(frozen=True)
class VesselMeasures:
    """The measures of one region. Each is NaN where there is nothing to measure, and an array for a stack.

    Attributes:
        density: The share of the region that vessels cover.
        length: Of the vessels' centre lines.
        diameter: The mean along the centre lines.
        area: Of the region. The length over it is the length density.
        unit: Of the length and the diameter, "mm" or "px". The area is in its square.
    """

    density: Any
    length: Any
    diameter: Any
    area: Any
    unit: str


def measure_vessels(vessels: Any, spacing: Any = None, region: Any = None) -> VesselMeasures:
    """Measure a vessel mask, or each slice of a stack of them.

    Args:
        vessels: Not zero in the vessels.
        spacing: Micrometres a pixel: one number, or one for each axis as in `Scan.spacing`. With it lengths are in
            millimetres, and without it in pixels.
        region: Not zero where to measure, such as `result.field`. One image serves every slice of a stack.
    """
    vessels, (steps, unit) = as_vessels(vessels), steps_of(spacing)
    if region is not None:
        region = as_mask(region, vessels.shape[-2:] if np.ndim(region) == 2 else vessels.shape, "region")
    regions = np.broadcast_to(True if region is None else region, vessels.shape)
    if vessels.ndim == 2:
        return MeasuredMask(vessels, steps, unit).within(regions)
    each = [MeasuredMask(mask, steps, unit).within(where) for mask, where in zip(vessels, regions, strict=True)]
    density, length, diameter, area = np.array([(one.density, one.length, one.diameter, one.area) for one in each]).T
    return VesselMeasures(density, length, diameter, area, unit)


class MeasuredMask:
    """One vessel mask, thinned once for all its regions. A region's border therefore shortens no vessel."""

    def __init__(self, vessels: np.ndarray, steps: Steps, unit: str) -> None:
        self.vessels, self.steps, self.unit = vessels, steps, unit
        self.lines = centre_lines(vessels, steps)

    def within(self, region: np.ndarray) -> VesselMeasures:
        size, covered = int(np.count_nonzero(region)), int(np.count_nonzero(self.vessels & region))
        if not size:
            return VesselMeasures(math.nan, math.nan, math.nan, 0.0, self.unit)
        inside = region.ravel()[self.lines.places]
        length, ends = float(self.lines.lengths[inside].sum()), int(self.lines.ends[inside].sum())
        pixel = math.prod(self.steps)
        return VesselMeasures(covered / size, length, _diameter(covered * pixel, length, ends), size * pixel, self.unit)


def as_vessels(vessels: Any) -> np.ndarray:
    shape = np.shape(vessels)
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"expected a vessel mask of (rows, columns) or (slices, rows, columns), not shape {shape}")
    return as_mask(vessels, shape, "vessel mask")


def steps_of(spacing: Any) -> tuple[Steps, str]:
    """A spacing in micrometres as steps in millimetres, or as steps of one pixel if part of it is unknown."""
    given = (spacing, spacing) if np.ndim(spacing) == 0 else tuple(spacing)[-2:]
    is_valid = [step is None or (isinstance(step, Real) and 0 < float(step) < math.inf) for step in given]
    if len(given) < 2 or not all(is_valid):
        raise ValueError(f"the spacing must be positive micrometres for the rows and the columns, not {spacing!r}")
    if given[0] is None or given[1] is None:
        return (1.0, 1.0), "px"
    return (float(given[0]) / 1000, float(given[1]) / 1000), "mm"


def _diameter(area: float, length: float, ends: int) -> float:
    """That of tubes of this length which cover the area, with half a disc at each of their ends."""
    if not length:
        return math.nan
    return 2 * area / (length + math.sqrt(length**2 + ends * math.pi * area / 2))
