"""NumPy's `.npy` and `.npz`. Pickles are never loaded."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from ..scan import Entry, Planes, plane_key
from .variables import array_entries, without_colour


def entries(path: Path) -> list[Entry]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            shape, dtype = _header(file)
        # A map that stayed open would keep every page it had touched in memory.
        return [Entry(lambda: _planes(shape, dtype, partial(np.load, path, mmap_mode="r")))]
    with ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        headers = {name.removesuffix(".npy"): _header(archive.open(name)) for name in members}
    shapes = {name: shape for name, (shape, dtype) in headers.items() if dtype.kind in "buifc"}
    return array_entries(shapes, lambda name: _planes(*headers[name], cache(partial(_member, path, name))))


def _planes(shape: tuple[int, ...], dtype: np.dtype, load: Callable[[], np.ndarray]) -> Planes:
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded; save a plain array")
    shape = without_colour(shape)
    return Planes(shape, dtype, lambda index: np.array(load()[plane_key(index, shape)]))


def _member(path: Path, name: str) -> np.ndarray:
    with np.load(path) as arrays:
        return arrays[name]


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
