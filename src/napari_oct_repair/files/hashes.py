"""SHA-256 of inputs, without holding them in memory."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..progress import Progress, silent
from .read import slice_files
from .scan import Scan

BLOCK = 2**22


def hash_files(paths: Iterable[Path], progress: Progress = silent) -> str:
    """The hash of the files' bytes, one after another. For a single file it is what `sha256sum` prints."""
    paths = list(paths)
    digest, done, total = hashlib.sha256(), 0, sum(path.stat().st_size for path in paths)
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(BLOCK):
                digest.update(block)
                done += len(block)
                progress(done, total)
    return digest.hexdigest()


def hash_source(source: Path | Scan, progress: Progress = silent) -> str:
    """The hash of a file, of a folder's slices in order, or of a layer's layout and pixels."""
    if isinstance(source, Path):
        return hash_files(slice_files(source) if source.is_dir() else [source], progress)
    data = source.data
    digest = hashlib.sha256(repr((data.shape, str(data.dtype), source.spacing, source.axes)).encode())
    stack = data if len(data.shape) == 3 else [data]
    for index in range(len(stack)):
        digest.update(np.ascontiguousarray(stack[index]))
        progress(index + 1, len(stack))
    return digest.hexdigest()
