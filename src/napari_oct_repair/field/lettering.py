"""Captions, logos and scale bars in a margin."""

import numpy as np
from scipy import ndimage

_CELL = 4  # pixels; marks that are nearer than this belong to one piece
_FLUSH = 2  # cells


def without_lettering(marks: np.ndarray) -> np.ndarray:
    """`marks` less the pieces that lie apart from the scan, and are small beside it.

    A strip that a blink or a black bar has cut off stays: it ends where the scan does, or runs along the border.
    """
    rows, columns = marks.shape
    padded = np.pad(marks, ((0, -rows % _CELL), (0, -columns % _CELL))).view(np.uint8)
    by_rows = padded.reshape(-1, _CELL, padded.shape[1]).sum(1, np.uint8)
    counts = np.sum([by_rows[:, offset::_CELL] for offset in range(_CELL)], 0, np.uint8)
    pieces, count = ndimage.label(counts, np.ones((3, 3)))
    if count < 2:
        return marks
    cells = np.bincount(pieces.ravel())[1:]
    boxes = np.array([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(pieces)])
    scan, sizes = cells.argmax(), boxes[..., 1] - boxes[..., 0]
    is_flush = (np.abs(boxes - boxes[scan]) <= _FLUSH).all(2)
    is_at_border = (boxes[..., 0] == 0) | (boxes[..., 1] == counts.shape)
    runs_along_border = (sizes >= sizes[scan] / 2) & is_at_border[:, ::-1]
    is_scan = (is_flush | runs_along_border).any(1) | (cells >= cells[scan] / 4)
    return marks & np.append(False, is_scan)[pieces].repeat(_CELL, 1).repeat(_CELL, 0)[:rows, :columns]
