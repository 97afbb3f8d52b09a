"""Zeiss' `.img`: bytes with no header, so that only the file's name and length tell its shape."""

import math
import re
from dataclasses import replace
from pathlib import Path

from ..scan import Entry, Planes, Spacing, stack_shape
from .raw import raw_planes

CIRRUS_ROWS, PLEX_ELITE_ROWS = 1024, 1536
CIRRUS_CUBES = ((512, 128), (200, 200))  # A-lines and B-scans
RETINAL_CUBE = re.compile("(Macular|Optic Disc) Cube")
RETINAL_CUBE_SIZE = (6000, 2000, 6000)  # Micrometres across the B-scans, in depth and along a B-scan.


def entries(path: Path) -> list[Entry]:
    return [Entry(lambda: _planes(path))]


def _planes(path: Path) -> Planes:
    count, rows, columns = shape = _shape(path.name, path.stat().st_size)
    spacing: Spacing = ()
    if RETINAL_CUBE.search(path.name) and (columns, count) in CIRRUS_CUBES:
        spacing = tuple(size / length for size, length in zip(RETINAL_CUBE_SIZE, shape, strict=True))
    stored = raw_planes(path, "u1", stack_shape(count, (rows, columns)), spacing=spacing)
    return replace(stored, read=lambda index: stored.read(index)[::-1, ::-1])  # Each B-scan is stored upside down.


def _shape(name: str, length: int) -> tuple[int, int, int]:
    """B-scans, rows and A-lines."""
    if "_hidef" in name:  # The two detailed B-scans that cross at a cube's centre.
        shapes = [(2, CIRRUS_ROWS, columns) for columns in (1024, 1000)]
    elif raster := re.search(r"HD (\d+) Line", name):
        shapes = [(count, CIRRUS_ROWS, 1024) for count in (int(raster[1]), 1)]
    elif cube := re.search(r"Cube[ _](\d+)x(\d+)", name):
        columns, count = int(cube[1]), int(cube[2])
        shapes = [(count, CIRRUS_ROWS if (columns, count) in CIRRUS_CUBES else length // (count * columns), columns)]
    else:
        sides = {rows: math.isqrt(length // rows) for rows in (CIRRUS_ROWS, PLEX_ELITE_ROWS)}
        shapes = [(count, CIRRUS_ROWS, columns) for columns, count in CIRRUS_CUBES]
        shapes += [(side, rows, side) for rows, side in sides.items()]
    for shape in shapes:
        if math.prod(shape) == length:
            return shape
    raise ValueError(
        f"its {length} bytes fit no known scan pattern. It is truncated, or its name must give its "
        "A-lines and B-scans, as in 'Cube 512x128'"
    )
