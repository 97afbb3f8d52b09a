"""MATLAB's `.mat`, whose H x W x N arrays become (N, H, W)."""

from functools import cache
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat

from ..scan import Entry, Planes, plane_key
from .hdf5 import open_dataset
from .variables import array_entries

NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def entries(path: Path) -> list[Entry]:
    if h5py.is_hdf5(path):
        with h5py.File(path, locking=False) as file:
            shapes = {name: node.shape[::-1] for name, node in file.items() if _is_numeric(node)}
        return array_entries(shapes, lambda name: _transposed(open_dataset(path, name, may_be_colour=False)))
    with path.open("rb") as file:
        variables = {name: (shape, kind) for name, shape, kind in whosmat(file) if kind in NUMERIC}
    shapes = {name: shape for name, (shape, _) in variables.items()}
    return array_entries(shapes, lambda name: _transposed(_version_5(path, name, *variables[name])))


def _is_numeric(node: object) -> bool:
    return isinstance(node, h5py.Dataset) and np.bytes_(node.attrs.get("MATLAB_class", "double")).decode() in NUMERIC


def _transposed(backwards: Planes) -> Planes:
    *leading, columns, rows = backwards.shape
    return Planes((*leading, rows, columns), backwards.dtype, lambda index: backwards.read(index).T)


def _version_5(path: Path, name: str, shape: tuple[int, ...], kind: str) -> Planes:
    """A variable with its axes reversed, as version 7.3 stores them."""

    @cache
    def load() -> np.ndarray:
        with path.open("rb") as file:
            array = loadmat(file, variable_names=[name])[name]
        if np.iscomplexobj(array):
            raise ValueError("expected integer or float intensities, not complex ones")
        return array.T

    dtype = "bool" if kind == "logical" else kind  # Whole-numbered doubles are stored in a smaller type.
    return Planes(shape[::-1], dtype, lambda index: load()[plane_key(index, shape[::-1])])
