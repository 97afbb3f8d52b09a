"""Heidelberg's raw export, `.vol`."""

from itertools import takewhile
from pathlib import Path

import construct
import numpy as np
from eyepy.io.he.vol_reader import bscan_format, vol_format

from ..scan import Entry, Planes, stack_shape
from .raw import check_length, read_values

FOURTH_ROOT = "fourth root of the stored linear values; invalid pixels are 0"
HEADER_BYTES = 2048
STAR_PATTERN = 5
# eyepy's description of the header, up to where the patient's details begin. Its reader would load the whole file.
GEOMETRY = construct.Struct(*takewhile(lambda field: field.name != "id", vol_format.subcons))
BSCAN_HEADER = construct.Struct(*takewhile(lambda field: field.name != "start_x", bscan_format.subcons))


def entries(path: Path) -> list[Entry]:
    return [Entry(lambda: _planes(path))]


def _planes(path: Path) -> Planes:
    header = GEOMETRY.parse_file(path)
    size = header.size_y, header.size_x
    start = HEADER_BYTES + header.size_x_slo * header.size_y_slo
    # The file's header states this length too, but eyepy writes a wrong one there.
    bscan_header_bytes = construct.Pointer(start, BSCAN_HEADER).parse_file(path).bscan_hdr_size
    stride = bscan_header_bytes + 4 * header.size_y * header.size_x

    def read(index: int) -> np.ndarray:
        linear = read_values(path, "<f4", size, start + index * stride + bscan_header_bytes)
        return fourth_root(linear, invalid_above=1e38)

    distance = 0 if header.scan_pattern == STAR_PATTERN else header.distance
    spacing = tuple(1000 * step for step in (distance, header.scale_y, header.scale_x))
    planes = Planes(stack_shape(header.n_bscans, size), np.float32, read, spacing, intensity=FOURTH_ROOT)
    check_length(path, start + header.n_bscans * stride)
    return planes


def fourth_root(linear: np.ndarray, invalid_above: float) -> np.ndarray:
    """Heidelberg's linear intensities on the scale of its own display, where tissue can be seen."""
    return np.where((linear > 0) & (linear <= invalid_above), linear, 0).astype(np.float32) ** np.float32(0.25)
