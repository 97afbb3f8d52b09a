"""Checks on the arrays that callers bring."""

from typing import Any, Protocol

import numpy as np

MAX_SLICE_PIXELS = 25_000_000  # a repair of one runs in 8 GiB
SLICE_LIMIT = f"the limit of {MAX_SLICE_PIXELS // 10**6} megapixels"
MIN_SIDE = 16

Spacing = tuple[float | None, ...]
"""Micrometres per pixel along each axis, or None where that is not known."""


class Stack(Protocol):
    """(slices, rows, columns) data that may load lazily: numpy, dask, zarr and the like."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> Any: ...

    def __getitem__(self, key: Any, /) -> Any: ...


def check_slice_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_SLICE_PIXELS:
        raise ValueError(f"a slice of {rows} x {columns} pixels is over {SLICE_LIMIT}")


def as_stack(image: Any) -> Stack:
    """An image or a stack as a checked stack. Lazy data stays lazy."""
    if not hasattr(image, "shape"):
        image = np.asarray(image)
    shape = tuple(image.shape)
    if len(shape) not in (2, 3):
        raise ValueError(f"expected (rows, columns) or (slices, rows, columns), not shape {shape}")
    if np.dtype(image.dtype).kind not in "uif" or np.dtype(image.dtype).itemsize > 8:
        raise ValueError(f"expected integer or float intensities of up to 64 bits, not {image.dtype}")
    if min(shape[-2:]) < MIN_SIDE or 0 in shape:
        hint = "; convert a colour image to grey first" if shape[-1] in (3, 4) else ""
        raise ValueError(f"an image needs at least {MIN_SIDE} rows and columns, but the shape is {shape}{hint}")
    check_slice_size(*shape[-2:])
    return np.asarray(image)[None] if len(shape) == 2 else image


def as_mask(mask: Any, shape: tuple[int, ...], name: str = "mask") -> np.ndarray:
    """A boolean array that is true where `mask` is not zero. It may be `mask` itself, so do not write to it."""
    mask = np.asarray(mask)
    if mask.shape != tuple(shape):
        raise ValueError(f"the {name} has shape {mask.shape}, but the image has shape {tuple(shape)}")
    if mask.dtype.kind not in "buif":
        raise ValueError(f"the {name} must hold numbers or booleans, not {mask.dtype}")
    return np.require(mask, bool, ["C", "W"])
