"""A stack that has a file for each slice."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..scan import Planes, reading
from .entries import entries_of


def open_slices(files: Sequence[Path]) -> Planes:
    first, spacings = _open_slice(files[0]), set()
    for file in files:
        planes = _open_slice(file)
        check_alike(files[0], first, file, planes)
        spacings.add(planes.spacing)

    def read(index: int) -> np.ndarray:
        with reading(files[index]):
            return _open_slice(files[index]).read(0)

    spacing = first.spacing if len(spacings) == 1 else ()
    return replace(first, shape=(len(files), *first.shape), read=read, spacing=spacing)


def check_alike(first_file: Path, first: Planes, file: Path, planes: Planes) -> None:
    if (planes.shape, planes.dtype) != (first.shape, first.dtype):
        raise ValueError(
            f"its slices differ: {first_file.name} is {first.shape} {first.dtype}, "
            f"and {file.name} is {planes.shape} {planes.dtype}"
        )


def _open_slice(path: Path) -> Planes:
    with reading(path):
        entries = entries_of(path)
        planes = entries[0].open()
        if len(planes.shape) != 2:
            raise ValueError(f"it is a stack of shape {planes.shape}, but a folder of slices needs single images")
        if sum(entry.is_scan for entry in entries) > 1:
            raise ValueError("it holds several scans, but a folder of slices needs single images")
    return planes
