"""SHA-256 of inputs, without holding them in memory."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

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
    stack = source.stack
    digest = hashlib.sha256(repr((stack.shape, str(stack.dtype), source.spacing, source.axes)).encode())
    for index in range(len(stack)):
        digest.update(np.ascontiguousarray(stack[index]).data)
        progress(index + 1, len(stack))
    return digest.hexdigest()


def glimpse(scan: Scan) -> str:
    return sample_hash(scan.stack)


def hash_pixels(stack: Any, progress: Progress = silent) -> str:
    """What tells one scan from another: its shape, type and values, whichever file or layer holds them."""
    digest = xxhash.xxh3_128(f"{tuple(stack.shape)} {stack.dtype.name}".encode())
    for index in range(stack.shape[0]):
        digest.update(np.ascontiguousarray(stack[index], stack.dtype.newbyteorder("=")).data)
        progress(index + 1, stack.shape[0])
    return digest.hexdigest()


def sample_hash(stack: Any) -> str:
    """A quick hash of three slices, by which a scan is recognised after it was moved or opened as a layer."""
    planes = [stack[index] for index in sorted({0, len(stack) // 2, len(stack) - 1})]
    return hashlib.sha256(repr(stack.shape).encode() + np.stack(planes).tobytes()).hexdigest()
