"""Bruch's membrane as points that the user can drag, add and delete."""

from itertools import pairwise
from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtCore import QObject, Signal
from scipy.interpolate import PchipInterpolator

from .source import Source

HANDLES = 41
SAME_ROW = 0.01  # pixels: another device finds the same membrane only this nearly


def redraw(line: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`line` passed through the (row, column) points `after`. Between neighbours that were so `before`, it is kept."""
    columns, first = np.unique(after[:, 1].round().clip(0, len(line) - 1).astype(int), return_index=True)
    rows = after[first, 0]
    if len(columns) < 2:
        return np.full_like(line, rows[0]) if len(columns) else line
    redrawn = PchipInterpolator(columns, rows)(np.arange(len(line)).clip(columns[0], columns[-1]))
    kept = set(pairwise((row, round(column)) for row, column in sorted(before.tolist(), key=lambda point: point[1])))
    for left, right in pairwise(zip(rows.tolist(), columns.tolist(), strict=True)):
        if (left, right) in kept:
            redrawn[left[1] : right[1] + 1] = line[left[1] : right[1] + 1]
    return redrawn.astype(line.dtype)


class MembraneEditor(QObject):
    """Shows the visible slice's membrane in a 2-D Points layer, so that its cost does not grow with the stack."""

    edited = Signal(int)

    def __init__(self, source: Source, membrane: np.ndarray) -> None:
        super().__init__()
        self.membrane = membrane.copy()
        self._is_edited = np.zeros(len(membrane), bool)
        self._last_row = source.stack.shape[1] - 1
        self._index = 0
        self._handles: dict[int, np.ndarray] = {}
        style = {"size": membrane.shape[1] / 100, "canvas_size_limits": (4, 12), "face_color": "#2ee6d6"}
        self.layer = Points(ndim=2, border_width=0, **style, **source.derived("membrane", axes=(-2, -1)))
        self.layer.events.data.connect(self._on_points_changed)

    @property
    def edits(self) -> np.ndarray | None:
        """The membrane in the slices that the user corrected, and NaN in the others."""
        return np.where(self._is_edited[:, None], self.membrane, np.nan) if self._is_edited.any() else None

    def impose(self, membrane: np.ndarray) -> None:
        """Take a saved membrane. Slices where it departs from the detected one count as edited."""
        membrane = membrane.reshape(self.membrane.shape)
        self._is_edited |= (np.abs(membrane - self.membrane) > SAME_ROW).any(axis=1)
        self.membrane[self._is_edited] = membrane[self._is_edited]
        self.show(self._index)

    def reset(self, membrane: np.ndarray, *, keep_edits: bool) -> None:
        """Take a newly detected membrane."""
        if not keep_edits:
            self._is_edited[:] = False
            self._handles.clear()
        self.membrane[~self._is_edited] = membrane[~self._is_edited]
        self.show(self._index)

    def show(self, index: int) -> None:
        self._index = index
        with self.layer.events.data.blocker(self._on_points_changed):
            self.layer.selected_data = set()
            self.layer.data = self._points().copy()

    def detach(self) -> None:
        self.layer.events.data.disconnect(self._on_points_changed)

    def _points(self) -> np.ndarray:
        line = self.membrane[self._index]
        columns = np.unique(np.linspace(0, len(line) - 1, HANDLES).round().astype(int))
        evenly = np.column_stack([line[columns], columns])[np.isfinite(line[columns])]
        return self._handles.get(self._index, evenly)

    def _on_points_changed(self, event: Any) -> None:
        before, after = self._points(), np.array(self.layer.data, float)
        if event.action not in ("added", "changed", "removed") or np.array_equal(before, after):
            return
        self.membrane[self._index] = redraw(self.membrane[self._index], before, after).clip(0, self._last_row)
        if len(after):
            self._handles[self._index] = after
        self._is_edited[self._index] = True
        self.edited.emit(self._index)
