"""What any file holds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..scan import Entry, Planes
from . import reader_of


def entries_of(path: Path) -> list[Entry]:
    """What a file holds, its scans first."""
    if not path.is_file():
        raise ValueError("there is no such file")
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    return sorted(reader_of(path).entries(path), key=lambda entry: not entry.is_scan)


def open_entry(path: Path, position: int, entry: Entry) -> Planes:
    """An entry's planes. No file is held open, so one that is saved over is read anew."""
    planes, opened_at = entry.open(), _stamp(path)
    layout = planes.shape, planes.dtype

    def read(index: int) -> np.ndarray:
        nonlocal planes, opened_at
        if (stamp := _stamp(path)) != opened_at:
            fresh = entries_of(path)[position].open()
            if (fresh.shape, fresh.dtype) != layout:
                raise ValueError("the file has changed since it was opened")
            planes, opened_at = fresh, stamp
        return planes.read(index)

    return replace(planes, read=read)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
