"""A Labels layer over a mask of the document, which it hands each stroke."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any, Protocol

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap
from qtpy.QtCore import QObject, QTimer

from ..editing.document import Document
from ..editing.layer_data import Paintable, ReadSlice
from ..editing.strokes import Change
from .source import InputLayer, own

DEFECTS, FIELD = "#ff5a36", "#4da3ff"


class Draw(Protocol):
    def __call__(self, changes: list[Change], /, *, by_brush: bool) -> None: ...


class Brush(QObject):
    """Detection reaches the layer past its history, so undo takes back strokes and nothing else."""

    def __init__(
        self, parent: QObject, shape: tuple[int, ...], read: ReadSlice, draw: Draw, colour: str, **keywords: Any
    ) -> None:
        super().__init__(parent)
        self._draw, self._is_brushing = draw, False
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.commit)  # undo and scripts emit no event
        self._labels = Paintable(shape, read, self._soon.start)
        colours = CyclicLabelColormap(["transparent", colour])  # napari takes a second to compile a direct map
        self.layer = own(Labels(self._labels, colormap=colours, opacity=0.4, **keywords))
        self.layer.brush_size = 3
        self.layer.mouse_drag_callbacks.insert(0, self._stroke)  # first, so that it ends within napari's undo step

    def commit(self, *, by_brush: bool = False) -> None:
        """Hand on what has been written to the layer."""
        if not self._is_brushing and (changes := self._labels.take_changes()):
            self._draw(changes, by_brush=by_brush)

    def _stroke(self, layer: Labels, event: Any) -> Generator[None, None, None]:
        if layer.mode not in ("paint", "erase", "fill"):
            return
        self.commit()
        self._is_brushing = True
        try:
            finish = self._begin(event)
            yield
            while event.type == "mouse_move":
                yield
            finish()
        finally:
            self._is_brushing = False
        self.commit(by_brush=True)

    def _begin(self, event: Any) -> Callable[[], None]:
        """Called as a stroke begins. It returns what to do at its end."""
        return lambda: None


class MaskBrush(Brush):
    """The defects. A stroke is extended to whole lines."""

    def __init__(self, parent: QObject, source: InputLayer, document: Document) -> None:
        read, draw = partial(document.plane, "mask"), partial(document.draw, "mask")
        super().__init__(parent, source.shape, read, draw, DEFECTS, **source.derived("defects"))
        self.snapping = True
        self._input, self._document = source, document

    def _begin(self, event: Any) -> Callable[[], None]:
        in_plane = set(event.dims_displayed) == {len(event.position) - 2, len(event.position) - 1}
        if not (self.snapping and in_plane):
            return super()._begin(event)
        index = self._input.visible_slice()
        return partial(self._snap, index, self.layer.data[self._input.position(index)])

    def _snap(self, index: int, before: np.ndarray) -> None:
        layer, position, repair = self.layer, self._input.position(index), self._document.revision.repair
        stroked, along = layer.data[position], 1 if repair.axis == "rows" else 0
        lines = (stroked != before).any(axis=along)
        label = 0 if layer.mode == "erase" else layer.selected_label
        snapped = repair.snap(index, lines) if label else np.expand_dims(lines, along)
        after = np.where(snapped, label, before)
        pixels = np.nonzero(after != stroked)
        layer.data_setitem((*(np.full_like(pixels[0], i) for i in position), *pixels), after[pixels])


class FieldBrush(Brush):
    """The field, shown by tinting what lies outside it, which leaves the scan itself in plain view."""

    def __init__(self, parent: QObject, source: InputLayer, document: Document) -> None:
        def draw(changes: list[Change], *, by_brush: bool) -> None:
            document.draw("field", [Change(one.index, ~one.before, ~one.after) for one in changes], by_brush=by_brush)

        keywords = source.derived("outside field")
        super().__init__(parent, source.shape, lambda index: ~document.plane("field", index), draw, FIELD, **keywords)
        self.layer.brush_size = max(min(source.shape[-2:]) // 16, 3)
