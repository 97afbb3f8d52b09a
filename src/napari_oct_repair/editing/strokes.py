"""Masks kept as what was found, under the few pixels that the user painted or erased."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Stack
from ..files.lazy import LazyStack
from ..progress import Progress


@dataclass(frozen=True)
class Strokes:
    """The pixels of one slice that the user painted, and those they erased. A stroke takes a few hundred bytes."""

    compressed: bytes

    @classmethod
    def of(cls, painted: np.ndarray, erased: np.ndarray) -> "Strokes | None":
        """None if no pixel was touched."""
        bits = np.packbits([painted, erased])
        return cls(zlib.compress(bits.tobytes())) if bits.any() else None

    def unpack(self, shape: tuple[int, ...]) -> np.ndarray:
        """The painted and the erased pixels, as two planes."""
        bits = np.frombuffer(zlib.decompress(self.compressed), np.uint8)
        return np.unpackbits(bits, count=2 * shape[0] * shape[1]).view(bool).reshape(2, *shape)


@dataclass(frozen=True)
class Change:
    """One slice of a mask, before and after the user worked on it."""

    index: int
    before: np.ndarray
    after: np.ndarray


@dataclass(frozen=True)
class StrokedMask:
    """A (slices, rows, columns) mask that is put together a slice at a time."""

    shape: tuple[int, ...]
    found: Callable[[int], np.ndarray]
    strokes: Mapping[int, Strokes]

    @property
    def stack(self) -> LazyStack:
        return LazyStack(self.shape, np.dtype(bool), self.plane)

    def plane(self, index: int) -> np.ndarray:
        if index not in self.strokes:
            return self.found(index)
        painted, erased = self.strokes[index].unpack(self.shape[1:])
        return painted | (self.found(index) & ~erased)

    def strokes_after(self, change: Change, *, by_brush: bool) -> Strokes | None:
        """The slice's strokes with this change.

        What the brush touches is the user's for good. Other changes, such as an undo, hand a pixel back to the
        detector where they agree with it.
        """
        if change.index in self.strokes:
            painted, erased = self.strokes[change.index].unpack(self.shape[1:])
        else:
            painted, erased = np.zeros((2, *self.shape[1:]), bool)
        changed = change.before != change.after
        claimed = changed if by_brush else changed & (change.after != self.found(change.index))
        return Strokes.of(
            (painted & ~changed) | (claimed & change.after), (erased & ~changed) | (claimed & ~change.after)
        )

    def strokes_for(self, wanted: Stack, progress: Progress) -> dict[int, Strokes | None]:
        """The strokes that turn what is found into `wanted`."""
        strokes = {}
        for index in range(self.shape[0]):
            found, mask = self.found(index), np.asarray(wanted[index : index + 1])[0] != 0
            strokes[index] = Strokes.of(mask & ~found, found & ~mask)
            progress(index + 1, self.shape[0])
        return strokes
