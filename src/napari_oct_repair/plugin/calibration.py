"""Pixel spacing to and from a layer's scale and units."""

from typing import Any

from ..files import Scan

SCAN = "oct_repair_scan"  # the metadata key of what the reader read


def calibrated(scan: Scan) -> dict[str, Any]:
    """Layer keywords for a scan's spacing."""
    # One known side of a pixel would only distort the picture. The metadata keeps it for saving.
    shown = scan.spacing if None not in scan.spacing[-2:] else [None] * len(scan.spacing)
    return {
        "scale": [step or 1 for step in shown],
        "units": ["um" if step else "pixel" for step in shown],
        "metadata": {SCAN: scan},
    }


def spacing_of(layer: Any) -> tuple[float | None, ...]:
    """Micrometres per pixel along each of a layer's axes, or None where its unit is no length."""
    scan = layer.metadata.get(SCAN)
    read = scan.spacing if scan and scan.data is layer.data else [None] * layer.ndim
    return tuple(
        abs(float((step * unit).m_as("um"))) if unit.is_compatible_with("um") else stored
        for step, unit, stored in zip(layer.scale, layer.units, read, strict=True)
    )
