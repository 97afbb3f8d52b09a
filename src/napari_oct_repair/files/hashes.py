"""Hashes of files and pixels, none of which is held in memory.

What a record publishes is SHA-256, which any tool can check. The rest is XXH3, which keeps up with the disk.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xxhash

from ..arrays import Stack
from ..progress import Progress, silent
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
                progress(done, max(done, total))
    return digest.hexdigest()


def hash_layer(scan: Scan, progress: Progress = silent) -> str:
    """The hash of a layer's layout and pixels."""
    stack = scan.stack
    digest = hashlib.sha256(repr((stack.shape, str(stack.dtype), scan.spacing, scan.axes)).encode())
    for index in range(len(stack)):
        digest.update(np.ascontiguousarray(stack[index]).data)
        progress(index + 1, len(stack))
    return digest.hexdigest()


def fingerprint(path: Path) -> str:
    """What tells whether a file has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


class PixelHash:
    """What tells one scan from another: its shape, type and values, whichever file or layer holds them."""

    def __init__(self, stack: Stack) -> None:
        self._dtype = np.dtype(stack.dtype).newbyteorder("=")
        self._digest = xxhash.xxh3_128(f"{tuple(stack.shape)} {self._dtype.name}".encode())

    def add(self, slices: np.ndarray) -> None:
        self._digest.update(np.ascontiguousarray(slices, self._dtype).data)

    def __str__(self) -> str:
        return self._digest.hexdigest()


def hash_pixels(stack: Stack, progress: Progress = silent) -> str:
    """The `PixelHash` of a whole stack."""
    pixels = PixelHash(stack)
    for index in range(stack.shape[0]):
        pixels.add(stack[index])
        progress(index + 1, stack.shape[0])
    return str(pixels)


def sample_hash(stack: Stack) -> str:
    """A quick hash of three slices, by which a scan is recognised after it was moved or opened as a layer."""
    planes = [stack[index] for index in sorted({0, stack.shape[0] // 2, stack.shape[0] - 1})]
    return hashlib.sha256(repr(stack.shape).encode() + np.stack(planes).tobytes()).hexdigest()
