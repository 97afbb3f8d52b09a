"""What is measured in a repaired angiogram, for the table and the widget alike."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Spacing
from ..damage import UNUSABLE
from ..vessels.measures import MeasuredMask, VesselMeasures, steps_of
from ..vessels.zone import RING_DIAMETERS, RING_NAMES, avascular_zone, etdrs_rings
from .result import StripeResult
from .settings import StripeSettings

if TYPE_CHECKING:
    from ..repair import Chunk
    from .correct import StripeRepair

SCAN = "scan"
_LEAST_RING = 0.8  # the share of an ETDRS ring that must have been scanned for its measures to stand for it


class RegionMeasures(NamedTuple):
    """In the uncorrected mask, in the corrected one, and in the part of that which needed no repair."""

    before: VesselMeasures
    after: VesselMeasures
    clear: VesselMeasures

    def columns(self) -> dict[str, Any]:
        stages = self._asdict().items()
        return {
            **{f"density_{stage}": one.density for stage, one in stages},
            **{f"skeleton_{stage}": one.length for stage, one in stages},
            **{f"diameter_{stage}": one.diameter for stage, one in stages},
            "area": self.after.area,
            "area_clear": self.clear.area,
            "skeleton_unit": self.after.unit,
        }


class ZoneAreas(NamedTuple):
    """Each is NaN if no zone was found, and `clear` also if a repaired line crosses it."""

    before: float
    after: float
    clear: float


@dataclass(frozen=True)
class SliceMeasures:
    """The measures of one slice.

    Attributes:
        unit: Of lengths, "mm" or "px". Areas are in its square.
        regions: The whole scan first, then the user's regions, then the ETDRS rings.
        zone: The avascular zone of the corrected mask.
        rings: The labels of the ETDRS rings, if they were asked for and the spacing is known.
    """

    unit: str
    regions: dict[str, RegionMeasures]
    zone: np.ndarray
    zone_area: ZoneAreas
    rings: np.ndarray | None

    def columns(self) -> dict[str, Any]:
        """The scan's columns of the table, and under "regions" those of each other region."""
        regions = {name: measures.columns() for name, measures in self.regions.items()}
        zone = {f"zone_area_{stage}": area for stage, area in self.zone_area._asdict().items()}
        return regions.pop(SCAN) | zone | ({"regions": regions} if regions else {})


def measure_chunk(repair: "StripeRepair", chunk: "Chunk[StripeResult]", spacing: Spacing) -> list[SliceMeasures]:
    """The measures of each slice. `spacing` is the file's, and ends with that of the rows and columns."""
    supplied, results = repair.supplied, chunk.result.slices
    if supplied.vessels is not None:
        before = np.asarray(supplied.vessels[chunk.span]) != 0
    else:
        before = repair.vessel_mask(chunk.span) if chunk.result.defects.any() else chunk.result.vessels
    regions = [None] * len(results) if supplied.regions is None else np.asarray(supplied.regions[chunk.span])
    return [
        measure_slice(vessels, one.vessels, one.defects, one.field, spacing, repair.settings, labels, _unknown(one))
        for one, vessels, labels in zip(results, before, regions, strict=True)
    ]


def measure_slice(
    before: np.ndarray,
    after: np.ndarray,
    defects: np.ndarray,
    field: np.ndarray,
    spacing: Spacing,
    settings: StripeSettings,
    regions: np.ndarray | None = None,
    unknown: np.ndarray | None = None,
) -> SliceMeasures:
    """Measure the uncorrected and the corrected vessel mask of one slice.

    Args:
        regions: A number for each region, and 0 elsewhere.
        unknown: The pixels of the field that tell nothing of the vessels.
    """
    spacing = completed_spacing(spacing, settings, field)
    steps, unit = steps_of(spacing)
    known = field if unknown is None else field & ~unknown
    is_changed = not np.array_equal(before, after)

    zone = avascular_zone(after, known)
    zones = avascular_zone(before, known) if is_changed else zone, zone, zone & ~(zone & defects).any()
    zone_area = ZoneAreas(*(np.count_nonzero(one) * math.prod(steps) or math.nan for one in zones))

    corrected = MeasuredMask(after & field, steps, unit)
    uncorrected = MeasuredMask(before & field, steps, unit) if is_changed else corrected

    def within(region: np.ndarray) -> RegionMeasures:
        return RegionMeasures(uncorrected.within(region), corrected.within(region), corrected.within(region & ~defects))

    measures = {SCAN: within(known)}
    if regions is not None:
        measures |= {f"region_{label:.15g}": within(known & (regions == label)) for label in _labels(regions)}
    rings = etdrs_rings(zone, spacing) if settings.etdrs and unit == "mm" else None
    if settings.etdrs:
        scanned = _scanned_rings(np.zeros(zone.shape) if rings is None else rings * known, math.prod(steps))
        measures |= {name: within(ring) for name, ring in zip(RING_NAMES, scanned, strict=True)}
    return SliceMeasures(unit, measures, zone, zone_area, rings)


def _unknown(result: StripeResult) -> np.ndarray:
    is_unusable = max(result.concerns.values()) >= UNUSABLE
    return result.field if is_unusable else ~result.measurable


def completed_spacing(spacing: Spacing, settings: StripeSettings, field: np.ndarray) -> Spacing:
    """The file's spacing of the rows and columns; or if it has none, what the settings make it."""
    if all(spacing[-2:]):
        return spacing[-2:]
    if settings.scan_width is None or not field.any():
        return settings.pixel_size, settings.pixel_size
    rows, columns = (int(np.ptp(np.flatnonzero(field.any(axis)))) + 1 for axis in (1, 0))
    across = 1000 * settings.scan_width / columns
    return across if settings.scan_height is None else 1000 * settings.scan_height / rows, across


def _labels(regions: np.ndarray) -> list[float]:
    return [float(label) for label in np.unique(regions) if label and math.isfinite(label)]


def _scanned_rings(rings: np.ndarray, pixel_area: float) -> list[np.ndarray]:
    """The mask of each ring. It is empty for a ring too little of which is there."""
    areas = np.diff(np.pi / 4 * np.square([0, *RING_DIAMETERS]))
    masks = [rings == label for label in range(1, len(areas) + 1)]
    return [mask & (mask.sum() * pixel_area >= _LEAST_RING * area) for mask, area in zip(masks, areas, strict=True)]
