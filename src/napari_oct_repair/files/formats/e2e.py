"""Heidelberg's database export, `.e2e`."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import construct
import numpy as np
from eyepy.io.he import e2e_format as layout

from ..scan import Entry, Planes, stack_shape
from .raw import check_length, read_values
from .vol import FOURTH_ROOT, fourth_root

PREFIX, PREFIX_BYTES = b"E2EMultipleVolumeFile", 64
FIRST_DIRECTORY = layout.version_format.sizeof() + layout.header_format.sizeof()
BSCAN = 1  # The `ind` of an image that is no fundus image.
IMAGE_HEADER = np.dtype([(name, "<u4") for name in ("size", "type", "count", "rows", "columns")])
GEOMETRY = construct.Struct(*takewhile(lambda field: field.name != "aktImage", layout.type10004_format.subcon.subcons))
EMPTY_ABOVE = 1.99  # The largest code marks pixels that registration left empty.


def entries(path: Path) -> list[Entry]:
    series: dict[tuple[int, int, int], list[Any]] = {}
    for folder in sorted(_folders(path), key=lambda folder: (folder.slice_id, folder.start)):
        series.setdefault((folder.series_id, folder.patient_id, folder.study_id), []).append(folder)
    scans = [folders for _, folders in sorted(series.items()) if any(map(_is_bscan, folders))]
    if not scans:
        raise ValueError("it holds no B-scans, or is truncated")
    return [Entry(partial(_planes, path, folders), is_default=True) for folders in scans]


def linear_values(codes: np.ndarray) -> np.ndarray:
    """Unsigned floats of 6 bits of exponent and 10 of mantissa. eyepy reads the mantissa's bits in reverse."""
    exponent, mantissa = np.divmod(codes.astype(np.int32), 1024)
    return np.ldexp((1024 + mantissa).astype(np.float32), exponent - 73) * (exponent > 0)


def _folders(path: Path) -> Iterator[Any]:
    """The entries of the chain of directories, with `start` set to where their content lies in the file."""
    with path.open("rb") as file:
        origin = PREFIX_BYTES if file.read(len(PREFIX)) == PREFIX else 0
        file.seek(origin)
        if not file.read(layout.version_format.sizeof()).startswith(b"CMDb"):
            raise ValueError("it is no Heidelberg export")
        position, seen = layout.header_format.parse_stream(file).current or FIRST_DIRECTORY, set()
        while position and position not in seen:
            seen.add(position)
            check_length(path, origin + position + layout.header_format.sizeof())
            file.seek(origin + position)
            directory = layout.header_format.parse_stream(file)
            for folder in layout.folderheader_format[directory.num_entries].parse_stream(file):
                if folder.start > folder.pos:  # The others are unused.
                    folder.start += origin + layout.containerheader_format.sizeof()
                    check_length(path, folder.start + folder.size)
                    yield folder
            position = directory.prev


def _is_bscan(folder: Any) -> bool:
    return folder.type == layout.TypesEnum.image and folder.ind == BSCAN


def _planes(path: Path, folders: list[Any]) -> Planes:
    starts = [folder.start for folder in folders if _is_bscan(folder)]

    def size_at(start: int) -> tuple[int, int]:
        header = read_values(path, IMAGE_HEADER, (), start)
        return int(header["rows"]), int(header["columns"])

    def read(index: int) -> np.ndarray:
        codes = read_values(path, "<u2", size_at(starts[index]), starts[index] + IMAGE_HEADER.itemsize)
        return fourth_root(linear_values(codes), EMPTY_ABOVE)

    spacing, notes = (None, None), []
    if described := next((folder for folder in folders if folder.type == layout.TypesEnum.bscanmeta), None):
        with path.open("rb") as file:
            file.seek(described.start)
            meta = GEOMETRY.parse_stream(file)
        spacing = (1000 * meta.scale_y, None)  # The file gives the width only in degrees.
        if len(starts) < meta.n_bscans:
            notes.append(f"it holds only {len(starts)} of its series' {meta.n_bscans} B-scans")
    shape = stack_shape(len(starts), size_at(starts[0]))
    return Planes(shape, np.float32, read, spacing, intensity=FOURTH_ROOT, notes=notes)
