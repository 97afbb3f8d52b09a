"""Bioptigen's `.OCT`: a run of named values, in which the header and each frame are groups."""

import os
import struct
from pathlib import Path

import numpy as np

from ..scan import Entry, Planes, Spacing, stack_shape
from .raw import check_length, read_values

FIRST_NAME = 6  # After the magic number and the version.
GROUPS = (b"FRAMEHEADER", b"FRAMEDATA")
NUMBER_BYTES = 8
RECTANGULAR, ANNULAR = 1, 4


def is_bioptigen(path: Path) -> bool:
    with path.open("rb") as file:
        return GROUPS[0] in file.read(32)


def entries(path: Path) -> list[Entry]:
    return [Entry(lambda: _planes(path))]


def _planes(path: Path) -> Planes:
    values, frames = _contents(path)
    count, columns, rows = (_integer(values, name) for name in (b"FRAMECOUNT", b"LINECOUNT", b"LINELENGTH"))
    if not frames or len(frames) < count:
        raise ValueError(f"the file is truncated: it should hold {count} B-scans")
    dtype = np.dtype(f"<u{frames[0][1] // (rows * columns)}")
    shape = stack_shape(len(frames), (rows, columns))

    def read(index: int) -> np.ndarray:
        return read_values(path, dtype, (columns, rows), frames[index][0]).T

    return Planes(shape, dtype, read, _spacing(values, len(frames), rows, columns))


def _contents(path: Path) -> tuple[dict[bytes, bytes], list[tuple[int, int]]]:
    """The short values by name, and the start and length of each frame's pixels."""
    values, frames = {}, []
    with path.open("rb") as file:
        file.seek(FIRST_NAME)
        while name_length := file.read(4):
            if not any(name_length):  # The end of a group.
                continue
            check_length(path, file.tell() + int.from_bytes(name_length, "little") + 4)
            name = file.read(int.from_bytes(name_length, "little")).upper()
            length = int.from_bytes(file.read(4), "little")
            if name in GROUPS:
                continue
            if name == b"FRAMESAMPLES":
                frames.append((file.tell(), length))
            if length <= NUMBER_BYTES:
                values[name] = file.read(length)
            else:
                check_length(path, file.seek(length, os.SEEK_CUR))
    return values, frames


def _integer(values: dict[bytes, bytes], name: bytes) -> int:
    return int.from_bytes(values.get(name, b""), "little")


def _spacing(values: dict[bytes, bytes], count: int, rows: int, columns: int) -> Spacing:
    def micrometres(name: bytes) -> float:
        return 1000 * struct.unpack("<d", values.get(name, bytes(NUMBER_BYTES)))[0]

    pattern, row_step = _integer(values, b"SCANTYPE"), micrometres(b"SCANDEPTH") / rows
    if pattern != RECTANGULAR:
        return None, row_step, None if pattern == ANNULAR else micrometres(b"SCANLENGTH") / columns
    is_repeated = _integer(values, b"FRAMES") > 1  # Each place then has several frames.
    slice_step = None if is_repeated else micrometres(b"ELSCANLENGTH") / count
    return slice_step, row_step, micrometres(b"AZSCANLENGTH") / columns
