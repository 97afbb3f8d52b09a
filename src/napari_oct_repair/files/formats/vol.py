"""Heidelberg's raw export, `.vol`."""

from itertools import takewhile
from pathlib import Path

import construct
import numpy as np
from eyepy.io.he.vol_reader import vol_format

from ..scan import Planes

FOURTH_ROOT = "fourth root of the stored linear values; invalid pixels are 0"
HEADER_BYTES = 2048
STAR_PATTERN = 5
# eyepy's description of the header, up to where the patient's details begin. Its reader would load the whole file.
GEOMETRY = construct.Struct(*takewhile(lambda field: field.name != "id", vol_format.subcons))


def open_planes(path: Path) -> Planes:
    header = GEOMETRY.parse_file(path)
    size = header.size_y, header.size_x
    pixels = header.size_y * header.size_x
    start = HEADER_BYTES + header.size_x_slo * header.size_y_slo
    stride = header.bscan_hdr_size + 4 * pixels

    def read(index: int) -> np.ndarray:
        linear = np.fromfile(path, "<f4", pixels, offset=start + index * stride + header.bscan_hdr_size)
        return fourth_root(linear.reshape(size), invalid_above=1e38)

    distance = 0 if header.scan_pattern == STAR_PATTERN else header.distance
    spacing = tuple(1000 * step for step in (distance, header.scale_y, header.scale_x))
    shape = size if header.n_bscans == 1 else (header.n_bscans, *size)
    planes = Planes(shape, np.float32, read, spacing, intensity=FOURTH_ROOT)
    if path.stat().st_size < start + header.n_bscans * stride:
        raise ValueError("the file is truncated")
    return planes


def fourth_root(linear: np.ndarray, invalid_above: float) -> np.ndarray:
    """Heidelberg's linear intensities on the scale of its own display, where tissue can be seen."""
    return np.where((linear > 0) & (linear <= invalid_above), linear, 0).astype(np.float32) ** np.float32(0.25)
