"""A stack that reads its slices on demand."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np


class LazyStack(np.lib.mixins.NDArrayOperatorsMixin):
    """A read-only (slices, rows, columns) array. Indexing reads only the slices asked for.

    An array's methods and operators work too, by loading the whole stack. No attribute reads a slice.
    """

    ndim = 3

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, read: Callable[[int], np.ndarray]) -> None:
        self.shape, self.dtype = shape, dtype
        self.size = math.prod(shape)
        self.itemsize = dtype.itemsize
        self.nbytes = self.size * self.itemsize
        self._read = read
        self._lock = threading.Lock()  # A format's reader may have one file position or one cache.

    def __deepcopy__(self, memo: object) -> "LazyStack":
        return self  # It is read-only. napari's Duplicate Layer asks for a copy, which a lock cannot give.

    @property
    def T(self) -> Any:
        """The transposed stack, as a dask array."""
        import dask.array

        read = dask.delayed(lambda index: self[index])
        planes = [dask.array.from_delayed(read(index), self.shape[1:], self.dtype) for index in range(len(self))]
        return dask.array.stack(planes).T

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if isinstance(first, int | np.integer):
            index = range(len(self))[first]
            return self[index : index + 1][0, *rest]
        if not isinstance(first, slice):
            return self[:][key]
        indices = range(len(self))[first]
        block = np.empty((len(indices), *self.shape[1:]), self.dtype)
        with self._lock:
            for position, index in enumerate(indices):
                block[position] = self._read(index)
        return block[:, *rest]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        if any(target is self for target in options.get("out", ())):
            raise TypeError("a lazy stack is read-only; load it with np.asarray first")
        return getattr(ufunc, method)(*(one[:] if isinstance(one, LazyStack) else one for one in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        if not callable(getattr(np.ndarray, name)):
            raise AttributeError(f"a lazy stack has no {name!r}; load it with np.asarray first")
        return lambda *args, **kwargs: getattr(self[:], name)(*args, **kwargs)

    def __repr__(self) -> str:
        return f"LazyStack(shape={self.shape}, dtype={self.dtype})"
