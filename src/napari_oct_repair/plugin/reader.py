"""napari's way into `read_image`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files import Scan, is_image, list_series, read_image
from ..files.names import slice_files
from ..files.read import read_files
from .calibration import calibrated

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """A reader for a file, a folder of slices, or files opened as a stack. Zarr stores are left to other readers."""
    first = Path(path[0] if isinstance(path, list) else path)
    readable = slice_files(first) if first.is_dir() else is_image(first)
    return read_layers if readable else None


def read_layers(path: str | Path | list[str]) -> list[LayerData]:
    """A layer for each scan."""
    if isinstance(path, list):
        return read_layers(path[0]) if len(path) == 1 else [layer_data(scan) for scan in read_files(path)]
    return [layer_data(scan) for scan in [series.read() for series in list_series(path)] or [read_image(path)]]


def layer_data(scan: Scan) -> LayerData:
    return scan.data, {"name": scan.name, "rgb": False, **calibrated(scan)}, "image"
