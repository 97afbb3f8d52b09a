"""NumPy's `.npy` and `.npz`. Pickles are never loaded."""

from functools import cache
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from ..scan import Planes, plane_key
from .variables import choose_image


def open_planes(path: Path) -> Planes:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            shape, dtype = _header(file)

        def load() -> np.ndarray:  # A map that stayed open would keep every page it had touched in memory.
            return np.load(path, mmap_mode="r")
    else:
        with ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            headers = {name.removesuffix(".npy"): _header(archive.open(name)) for name in members}
        name = choose_image({name: shape for name, (shape, dtype) in headers.items() if dtype.kind in "buifc"})
        shape, dtype = headers[name]

        @cache
        def load() -> np.ndarray:
            with np.load(path) as arrays:
                return arrays[name]

    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded; save a plain array")
    if len(shape) > 2 and shape[-1] in (1, 3, 4):
        shape = shape[:-1]
    return Planes(shape, dtype, lambda index: np.array(load()[plane_key(index, shape)]))


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype
