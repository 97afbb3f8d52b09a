"""The view from the front, in which vessel shadows draw the vessel tree."""

import numpy as np

from ..arrays import Stack

_SLAB_ROWS = 12


def en_face(stack: Stack, membrane: np.ndarray) -> np.ndarray:
    """(slices, A-lines): the mean of the rows just above Bruch's membrane."""
    view = np.empty(membrane.shape, np.float32)
    for index, line in enumerate(membrane):
        rows = (np.rint(np.nan_to_num(line)).astype(int) - np.arange(_SLAB_ROWS)[:, None]).clip(0, stack.shape[1] - 1)
        view[index] = np.take_along_axis(np.asarray(stack[index : index + 1])[0], rows, 0).mean(0)
    return view
