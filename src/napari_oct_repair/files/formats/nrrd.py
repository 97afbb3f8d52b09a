"""NRRD, whose fastest axis becomes the columns."""

from functools import cache
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from ..scan import Entry, Planes, Spacing, plane_key
from .geometry import voxel_spacing
from .raw import raw_planes
from .variables import without_colour

SKIPS = ("byte skip", "byteskip", "line skip", "lineskip")


def entries(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        header: Any = nrrd.read_header(file)
        start = file.tell()
    if detached := header.get("data file", header.get("datafile")):
        return [Entry(lambda: _planes(path, header, path.parent / detached, 0), parts=(path.parent / detached,))]
    return [Entry(lambda: _planes(path, header, path, start))]


def _planes(path: Path, header: Any, pixels: Path, start: int) -> Planes:
    stored = tuple(int(length) for length in header["sizes"][::-1])
    shape, dtype = without_colour(stored), _determine_datatype(header)
    spacing = _spacing(header, len(shape))
    if header["encoding"] == "raw" and shape == stored and not any(header.get(skip) for skip in SKIPS):
        return raw_planes(pixels, dtype, shape, start, spacing)
    load = cache(lambda: nrrd.read(str(path), index_order="C")[0])
    return Planes(shape, dtype, lambda index: load()[plane_key(index, shape)], spacing)


def _spacing(header: Any, axes: int) -> Spacing:
    if "space directions" in header:
        steps = np.linalg.norm(header["space directions"], axis=1)
        units = header.get("space units", [""])[:1] * len(steps)
    else:
        steps = header.get("spacings", [0] * header["dimension"])
        units = header.get("units", [""] * len(steps))
    return voxel_spacing(np.nan_to_num(steps)[::-1][:axes], units[::-1][:axes])
