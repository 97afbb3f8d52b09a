"""napari's way into `read_image`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files import Scan, read_image
from ..files.read import is_image, slice_files
from .calibration import calibrated

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """A reader for a file or a folder of slices. Lists of files and Zarr stores are left to other readers."""
    if isinstance(path, list):
        return None
    location = Path(path)
    readable = slice_files(location) if location.is_dir() else is_image(location)
    return read_layers if readable else None


def read_layers(path: str | Path) -> list[LayerData]:
    return [layer_data(read_image(path))]


def layer_data(scan: Scan) -> LayerData:
    return scan.data, {"name": scan.name, "rgb": False, **calibrated(scan)}, "image"
