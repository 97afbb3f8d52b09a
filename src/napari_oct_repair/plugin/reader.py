"""napari's way into `read_image`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files import SUFFIXES, VENDOR_SUFFIXES, Scan, read_image
from .calibration import calibrated

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """A reader for a file or a folder of slices. Lists of files and Zarr stores are left to other readers."""
    if isinstance(path, list):
        return None
    location = Path(path)
    if location.is_dir():
        readable = any(file.suffix.lower() in SUFFIXES for file in location.iterdir())
    else:
        readable = location.suffix.lower() in SUFFIXES + VENDOR_SUFFIXES
    return read_layers if readable else None


def read_layers(path: str | Path) -> list[LayerData]:
    return [layer_data(read_image(path))]


def layer_data(scan: Scan) -> LayerData:
    return scan.data, {"name": scan.name, "rgb": False, **calibrated(scan)}, "image"
