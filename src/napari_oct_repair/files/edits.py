"""The files in which a user's corrections are kept. Masks are read and written a slice at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .lazy import LazyStack
from .membrane import read_membrane, write_membrane
from .read import read_image
from .scan import as_scan
from .tiff_writer import as_stored, tiff_options

# They are named as the outputs are, so an output that was corrected elsewhere can be dropped in as it is.
EXCLUDED = "excluded"
ENDINGS = {
    **{kind: (f"_{kind}.tif", f"_{kind}.tiff", f"_{kind}.png") for kind in ("defects", "field", "vessels", "regions")},
    "membrane": ("_membrane.csv",),
    EXCLUDED: ("_excluded.txt",),
}
KIND_OF_SUPPLIED = {"mask": "defects", **{kind: kind for kind in ("field", "vessels", "regions", "membrane")}}
SAME_FOR_EVERY_SLICE = ("field", "regions")  # One image of these may stand for a whole stack.


def read_edit(path: Path, kind: str, shape: tuple[int, ...]) -> Any:
    """An edit of a (slices, rows, columns) stack, as `Supplied` takes it."""
    if kind == "membrane":
        return read_membrane(path, (shape[0], shape[2]))
    edit = read_image(path)
    if edit.stack.shape == shape:
        return edit.stack
    if kind in SAME_FOR_EVERY_SLICE and edit.stack.shape == (1, *shape[1:]):
        plane = edit.stack[0]
        return LazyStack(shape, plane.dtype, lambda index: plane)
    expected = shape[1:] if shape[0] == 1 else shape
    raise ValueError(f"the mask {path} has shape {edit.data.shape}, but the image has shape {expected}")


def write_edit(path: Path, kind: str, edit: Any) -> None:
    """`edit` is a value of `Supplied`, or the reason for an exclusion."""
    if kind == EXCLUDED:
        path.write_text(edit, "utf-8")
    elif kind == "membrane":
        write_membrane(path, edit)
    else:
        slices = (_plane(kind, edit, index) for index in range(edit.shape[0]))
        first = _plane(kind, edit, 0)
        like = as_scan(first if edit.shape[0] == 1 else np.broadcast_to(first, edit.shape))
        options = tiff_options(like, first.dtype)
        tifffile.imwrite(path, slices, compression="zlib", compressionargs={"level": 1}, **options)


def holds(path: Path, kind: str, edit: Any, shape: tuple[int, ...]) -> bool:
    """Whether the file says the same as this value of `Supplied`."""
    try:
        stored = read_edit(path, kind, shape)
        if kind == "membrane":
            return np.array_equal(stored, np.asarray(edit, np.float32), equal_nan=True)
        return all(np.array_equal(_plane(kind, stored, index), _plane(kind, edit, index)) for index in range(shape[0]))
    except ValueError:
        return False


def _plane(kind: str, edit: Any, index: int) -> np.ndarray:
    plane = np.asarray(edit[index : index + 1])[0]
    return plane.astype(np.int32) if kind == "regions" else as_stored(plane != 0)
