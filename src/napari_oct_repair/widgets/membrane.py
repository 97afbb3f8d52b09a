"""Bruch's membrane as points that the user can drag, add and delete."""

from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtCore import QObject, QTimer

from ..editing.document import Document
from ..editing.membrane import Handles
from .source import InputLayer, own

SURE, UNSURE = "#2ee6d6", "#ffb020"


class MembraneEditor(QObject):
    """Shows the visible slice's membrane in a 2-D Points layer, so that its cost does not grow with the stack."""

    def __init__(self, parent: QObject, source: InputLayer, document: Document) -> None:
        super().__init__(parent)
        self._input, self._handles = source, Handles(document)
        self._index, self._shown = 0, np.empty((0, 2))
        self._is_editing = False
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._redraw)  # outside napari's own event
        self._size = source.shape[-1] / 100
        style = {"size": self._size, "canvas_size_limits": (4, 12), "face_color": SURE, "border_width": 0}
        self.layer = own(Points(ndim=2, **style, **source.derived("membrane", axes=(-2, -1))))
        self.layer.events.data.connect(self._on_points_changed)
        self._redraw()

    def show(self) -> None:
        """Follow the slider and the document."""
        index = self._input.visible_slice()
        is_shown = index == self._index and np.array_equal(self._handles.points(index), self._shown)
        if not (is_shown or self._is_editing):
            self._redraw()

    def _redraw(self) -> None:
        self._index = self._input.visible_slice()
        self._shown, unsure = self._handles.points(self._index), self._handles.are_unsure(self._index)
        with self.layer.events.data.blocker(self._on_points_changed):
            self.layer.selected_data = set()
            self.layer.data = self._shown.copy()
        if len(unsure):
            self.layer.face_color = np.where(unsure, UNSURE, SURE).tolist()
            self.layer.symbol = np.where(unsure, "x", "disc")
            self.layer.size = self._size * np.where(unsure, 2, 1)

    def _on_points_changed(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed") and not np.array_equal(self.layer.data, self._shown):
            self._is_editing = True
            try:
                self._handles.set_points(self._index, self.layer.data)
            finally:
                self._is_editing = False
            self._soon.start()
