"""Arrays for a viewer's layers that hold no pixels: each slice is made, or handed on, when it is indexed."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..files.lazy import LazyStack
from .strokes import Change

Key = tuple[Any, ...]
ReadSlice = Callable[[int], np.ndarray]


class Unfolded(LazyStack):
    """A lazy array with any number of axes before its rows and columns. `read` numbers the slices in C order."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, read: ReadSlice) -> None:
        super().__init__(shape, dtype, read)
        self.ndim = len(shape)
        self._numbers = np.arange(math.prod(shape[:-2])).reshape(shape[:-2])

    def __deepcopy__(self, memo: object) -> Any:
        return self[:]  # a duplicate of a layer must not follow later edits

    def __getitem__(self, key: Any) -> Any:
        return self.take(key, self._read)

    def take(self, key: Any, read: ReadSlice) -> Any:
        """`self[key]`, with the slices that `read` gives."""
        if (divided := self._divide(key)) is None:
            return self.take((), read)[key]
        shape, parts = divided
        taken = np.empty(shape, self.dtype)
        for index, in_slice, in_result in parts:
            taken[in_result] = read(index)[in_slice]
        return taken if shape else taken[()]

    def _divide(self, key: Any) -> tuple[tuple[int, ...], Iterator[tuple[int, Key, Any]]] | None:
        """The shape of `self[key]`, and for each slice in it: its number, which pixels, and where they go.

        None for a key that is neither a box nor a list of points.
        """
        key = key if isinstance(key, tuple) else (key,)
        if all(isinstance(part, int | np.integer | slice) for part in key):
            shape = np.broadcast_to(0, self.shape)[key].shape
            key = (*key, *[slice(None)] * (self.ndim - len(key)))
            return shape, ((int(index), key[-2:], place) for place, index in np.ndenumerate(self._numbers[key[:-2]]))
        if len(key) == self.ndim and all(isinstance(part, np.ndarray) and part.dtype.kind in "iu" for part in key):
            numbers, rows, columns = np.broadcast_arrays(self._numbers[key[:-2]], *key[-2:])
            places = ((int(index), numbers == index) for index in np.unique(numbers))
            return numbers.shape, ((index, (rows[place], columns[place]), place) for index, place in places)
        return None


class Drawable(Unfolded):
    """Slices that are slow to make. A viewer that draws them gets `sketch` and never waits; all others get `read`."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, read: ReadSlice, sketch: ReadSlice, view: Callable[[], Key]
    ) -> None:
        super().__init__(shape, dtype, read)
        self._sketch, self._view = sketch, view

    def __getitem__(self, key: Any) -> Any:
        is_drawn = isinstance(key, tuple) and all(isinstance(part, int | slice) for part in key) and key == self._view()
        return self.take(key, self._sketch if is_drawn else self._read)


class Paintable(Unfolded):
    """A mask as labels that can be written to. A stroke is hundreds of writes, so they wait for `take_changes`."""

    def __init__(self, shape: tuple[int, ...], read_mask: ReadSlice, on_write: Callable[[], object]) -> None:
        super().__init__(shape, np.dtype(np.uint8), self._labels)
        self._read_mask, self._on_write = read_mask, on_write
        self._open: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # the mask as it was, and the labels as they are

    def __getitem__(self, key: Any) -> Any:
        """A single index gives a view, which reads nothing: napari asks for `data[0].dtype` at every dab."""
        if not isinstance(key, int) or self.ndim == 2:
            return super().__getitem__(key)
        view = copy.copy(self)
        Unfolded.__init__(view, self.shape[1:], self.dtype, self._read)
        view._numbers = self._numbers[key, ...]
        return view

    def __setitem__(self, key: Any, values: Any) -> None:
        if (divided := self._divide(key)) is None:
            whole = self[:]
            whole[key] = values
            self[:] = whole
            return
        shape, parts = divided
        values = np.broadcast_to(values, shape)
        for index, in_slice, in_values in parts:
            self._opened(index)[in_slice] = values[in_values]
        self._on_write()

    def take_changes(self) -> list[Change]:
        changes = [Change(index, mask, labels != 0) for index, (mask, labels) in self._open.items()]
        self._open.clear()
        return [change for change in changes if (change.before != change.after).any()]

    def _opened(self, index: int) -> np.ndarray:
        if index not in self._open:
            mask = self._read_mask(index)
            self._open[index] = mask, mask.astype(np.uint8)
        return self._open[index][1]

    def _labels(self, index: int) -> np.ndarray:
        return self._open[index][1] if index in self._open else self._read_mask(index)
