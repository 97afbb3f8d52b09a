"""A slice's measures in the words and units that papers use."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...stripes.measures import RegionMeasures, SliceMeasures

STAGES = ("Before", "After", "Clear")
WHOLE_SCAN = "Whole scan"


class Reading(NamedTuple):
    """One quantity in one region, with a value for each of `STAGES`. NaN is what the image does not support."""

    region: str
    quantity: str
    values: tuple[float, ...]


def readings(measures: SliceMeasures) -> list[Reading]:
    whole, *parts = measures.regions.items()
    found = _of_region(WHOLE_SCAN, whole[1], measures.unit)
    found.append(Reading(WHOLE_SCAN, f"Avascular zone ({measures.unit}²)", tuple(measures.zone_area)))
    for name, stages in parts:
        found += _of_region(name.replace("_", " ").capitalize(), stages, measures.unit)
    return found


def shown(value: float) -> str:
    """To three significant digits at least."""
    if math.isnan(value):
        return "n/a"
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def as_table(found: Iterable[Reading]) -> str:
    """Tab-separated text, which a spreadsheet takes from the clipboard."""
    lines: list[tuple[str, ...]] = [("Region", "Measure", *STAGES)]
    for reading in found:
        numbers = ("" if math.isnan(value) else f"{value:.6g}" for value in reading.values)
        lines.append((reading.region, reading.quantity, *numbers))
    return "".join("\t".join(line) + "\n" for line in lines)


def _of_region(region: str, stages: RegionMeasures, unit: str) -> list[Reading]:
    fine_unit, to_fine = ("µm", 1000) if unit == "mm" else (unit, 1)
    return [
        Reading(region, "Density (%)", tuple(100 * one.density for one in stages)),
        Reading(region, f"Length ({unit})", tuple(one.length for one in stages)),
        Reading(region, f"Length / area (1/{unit})", tuple(one.length / (one.area or math.nan) for one in stages)),
        Reading(region, f"Diameter ({fine_unit})", tuple(to_fine * one.diameter for one in stages)),
        Reading(region, f"Area ({unit}²)", tuple(one.area for one in stages)),
    ]
