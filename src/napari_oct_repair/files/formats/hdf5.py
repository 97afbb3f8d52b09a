"""HDF5, in which each data set has its slices first."""

import math
from functools import lru_cache, partial
from pathlib import Path

import h5py
import numpy as np

from ..scan import Entry, Planes, plane_key
from .variables import array_entries, without_colour

BLOCK_BYTES = 256 * 2**20
SPACING = "element_size_um"  # As Fiji, ilastik and others write it.


def entries(path: Path) -> list[Entry]:
    shapes = {}

    def note(name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset) and node.shape and node.dtype.kind in "buifc":
            shapes[name] = node.shape

    with h5py.File(path, locking=False) as file:
        file.visititems(note)
    return array_entries(shapes, partial(open_dataset, path))


def open_dataset(path: Path, name: str, may_be_colour: bool = True) -> Planes:
    """The file is open only while it is read, because Windows cannot rename or replace an open file."""
    with h5py.File(path, locking=False) as file:
        dataset = file[name]
        shape = without_colour(dataset.shape) if may_be_colour else dataset.shape
        dtype, spacing = dataset.dtype, tuple(np.ravel(dataset.attrs.get(SPACING, ())).tolist())
        # A compressed chunk may span many slices. They are read together, so that it is unpacked only once.
        chunk_depth = dataset.chunks[len(shape) - 3] if dataset.chunks else 1
        depth = max(1, min(chunk_depth, BLOCK_BYTES // (math.prod(shape[-2:]) * dtype.itemsize)))

    @lru_cache(maxsize=2)  # A slice's neighbours may lie in the block before.
    def block(outer: tuple[int, ...], number: int) -> np.ndarray:
        with h5py.File(path, locking=False) as file:
            return file[name][(*outer, slice(number * depth, (number + 1) * depth))]

    def read(index: int) -> np.ndarray:
        if len(shape) == 2:
            with h5py.File(path, locking=False) as file:
                return file[name][()]
        *outer, position = plane_key(index, shape)
        return block(tuple(outer), position // depth)[position % depth]

    return Planes(shape, dtype, read, spacing)
