"""Pixel spacing to and from a layer's scale and units."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..files import Scan, as_scan, read_image
from ..files.formats import format_of
from ..files.scan import Spacing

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


def spacing_of(layer: Any) -> Spacing:
    """Micrometres per pixel along each of a layer's axes, from its scale or else from its file."""
    file = _file_of(layer)
    stored = (*[None] * layer.ndim, *(file.spacing if file else ()))[-layer.ndim :]
    return tuple(
        abs(float((step * unit).m_as("um"))) if unit.is_compatible_with("um") else in_file
        for step, unit, in_file in zip(layer.scale, layer.units, stored, strict=True)
    )


def scan_of(layer: Any) -> Scan:
    """A layer as a scan, with what its file tells of its axes and intensities."""
    scan = as_scan(layer.data, spacing_of(layer), name=layer.name, rgb=getattr(layer, "rgb", False))
    file = _file_of(layer)
    if file is None or (file.data.shape, file.spacing) != (scan.data.shape, scan.spacing):
        return scan
    if file.data is layer.data:
        return replace(file, name=layer.name)
    return replace(scan, axes=file.axes, interval=file.interval)


def _file_of(layer: Any) -> Scan | None:
    """The file that the layer still shows. napari's own reader opens TIFFs without their calibration."""
    if scan := layer.metadata.get(SCAN):
        return scan if scan.data is layer.data else None
    path = Path(layer.source.path or "")
    if not path.is_file() or format_of(path) != "tiff":
        return None
    scan = _read_tiff(path, path.stat().st_mtime_ns)
    size = tuple(layer.level_shapes[0][: layer.ndim][-2:]) if hasattr(layer, "level_shapes") else None
    return scan if scan and scan.data.shape[-2:] == size else None


@lru_cache(maxsize=4)
def _read_tiff(path: Path, modified: int) -> Scan | None:
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        return read_image(path)
    return None
