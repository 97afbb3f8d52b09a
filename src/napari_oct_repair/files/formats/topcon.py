"""Topcon's `.fda` and `.fds`: a run of named chunks, of which only the scan and its size are read."""

import os
import struct
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np

from ...arrays import check_slice_size
from ..scan import Entry, Planes, Spacing, stack_shape
from .raw import check_length, raw_planes

HEADER_BYTES = 15
RAW_CHUNKS = (b"@IMG_SCAN_03", b"@IMG_MOT_COMP_03")
RAW_HEADER = struct.Struct("<BII4xI5x")  # pattern, columns, rows, B-scans
JPEG_HEADER = struct.Struct("<B8xIII4x")
# Width and height of the scanned area in millimetres, and micrometres per row.
SIZE_CHUNKS = {b"@PARAM_SCAN_04": struct.Struct("<12x3d"), b"@PARAM_SCAN_02": struct.Struct("<21x3d")}
LENGTH = struct.Struct("<I")
ROUND_PATTERN = 3  # Its width may be a circle's diameter.
LINE_PATTERNS = (ROUND_PATTERN, 4, 7, 11)  # Their B-scans do not fill the area evenly.


def entries(path: Path) -> list[Entry]:
    return [Entry(lambda: _planes(path))]


def _planes(path: Path) -> Planes:
    with path.open("rb") as file:
        chunks = _chunks(path, file)
        name = next((name for name in (RAW_CHUNKS[0], b"@IMG_JPEG", RAW_CHUNKS[1]) if name in chunks), None)
        if name is None:
            raise ValueError("it holds no B-scans of a known kind; export the scan as TIFF or DICOM")
        file.seek(chunks[name])
        pattern, columns, rows, count = _unpack(file, RAW_HEADER if name in RAW_CHUNKS else JPEG_HEADER)
        shape, start = stack_shape(count, (rows, columns)), file.tell()
        spacing = _spacing(file, chunks, pattern, count, columns)
        if name in RAW_CHUNKS:
            return raw_planes(path, "<u2", shape, start, spacing)
        file.seek(start)
        starts = []
        for _ in range(count):
            starts.append(file.tell())
            file.seek(_unpack(file, LENGTH)[0], os.SEEK_CUR)

    def read(index: int) -> np.ndarray:
        with path.open("rb") as file:
            file.seek(starts[index])
            return imagecodecs.imread(file.read(_unpack(file, LENGTH)[0]), codec=["jpeg2k", "jpeg8"])

    check_slice_size(rows, columns)
    return Planes(shape, read(0).dtype, read, spacing)


def _chunks(path: Path, file: IO[bytes]) -> dict[bytes, int]:
    """Where each chunk's content begins."""
    if not file.read(HEADER_BYTES).startswith(b"FOCT"):
        raise ValueError("it is no Topcon file")
    chunks = {}
    while name := file.read(int.from_bytes(file.read(1))):
        [length] = _unpack(file, LENGTH)
        chunks[name] = file.tell()
        check_length(path, file.seek(length, os.SEEK_CUR))
    return chunks


def _spacing(file: IO[bytes], chunks: dict[bytes, int], pattern: int, count: int, columns: int) -> Spacing:
    name = next((name for name in SIZE_CHUNKS if name in chunks), None)
    if name is None:
        return ()
    file.seek(chunks[name])
    width, height, row_step = _unpack(file, SIZE_CHUNKS[name])
    slice_step = None if pattern in LINE_PATTERNS else 1000 * height / count
    return slice_step, row_step, None if pattern == ROUND_PATTERN else 1000 * width / columns


def _unpack(file: IO[bytes], layout: struct.Struct) -> tuple:
    content = file.read(layout.size)
    if len(content) < layout.size:
        raise ValueError("the file is truncated")
    return layout.unpack(content)
