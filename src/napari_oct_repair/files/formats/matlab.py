"""MATLAB's `.mat`, whose H x W x N arrays become (N, H, W)."""

from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat

from ...arrays import check_slice_size
from ..scan import Planes
from .variables import choose_image

NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
CHUNK_CACHE = 256 * 2**20  # MATLAB's compressed chunks span many slices.


def open_planes(path: Path) -> Planes:
    backwards = Planes.of(_version_7_3(path) if h5py.is_hdf5(path) else _version_5(path).T)
    *leading, columns, rows = backwards.shape
    return Planes((*leading, rows, columns), backwards.dtype, lambda index: backwards.read(index).T)


def _version_5(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        variables = {name: (shape, kind) for name, shape, kind in whosmat(file) if kind in NUMERIC}
        name = choose_image({name: shape for name, (shape, _) in variables.items()})
        shape, kind = variables[name]
        check_slice_size(*shape[:2])
        array = loadmat(file, variable_names=[name])[name]
    # MATLAB stores whole-numbered doubles in a smaller type.
    return array if np.iscomplexobj(array) else array.astype("bool" if kind == "logical" else kind, copy=False)


def _version_7_3(path: Path) -> h5py.Dataset:
    """The image, with its axes reversed. The file stays open for as long as the dataset lives."""
    file = h5py.File(path, rdcc_nbytes=CHUNK_CACHE, rdcc_nslots=100_003, locking=False)
    shapes = {
        name: node.shape[::-1]
        for name, node in file.items()
        if isinstance(node, h5py.Dataset) and np.bytes_(node.attrs.get("MATLAB_class", "double")).decode() in NUMERIC
    }
    return file[choose_image(shapes)]
