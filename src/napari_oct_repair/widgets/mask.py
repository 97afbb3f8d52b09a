"""The editable defect mask: what was detected, under what the user painted and erased."""

from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels
from napari.utils import DirectLabelColormap
from qtpy.QtCore import QObject, QTimer, Signal

from .source import Source, own

if TYPE_CHECKING:
    from ..repair import Repair

ERASED, UNTOUCHED, PAINTED = -1, 0, 1
PIXELS_PER_TICK = 4_000_000


class MaskEditor(QObject):
    """Keeps a Labels layer equal to the detection plus the user's edits.

    Detection writes past the layer's history, so undo takes back strokes and nothing else.
    """

    edited = Signal()
    settled = Signal()  # the last slice has been detected

    def __init__(self, source: Source, repair: "Repair", current_slice: Callable[[], int]) -> None:
        super().__init__()
        self.snapping = True
        self.versions = np.zeros(source.stack.shape[0], int)  # rises with every change to a slice
        self._source, self._repair, self._current_slice = source, repair, current_slice
        self._sensitivity = repair.settings.sensitivity
        self._mask = np.zeros(source.stack.shape, bool)  # the layer as last seen: a difference is an edit
        self._edits: dict[int, np.ndarray] = {}
        self._pending: set[int] = set()  # slices yet to be detected
        self._brushed: set[int] = set()  # slices that an undo can change
        self._catch_up = QTimer(self, singleShot=True, interval=0, timeout=self._detect_some)

        blank = source.unfold(np.zeros(source.stack.shape, np.uint8))
        red = DirectLabelColormap(color_dict={None: "#ff5a36", 0: "transparent"})
        self.layer = own(Labels(blank, colormap=red, opacity=0.4, **source.derived("defects")))
        self.layer.brush_size = 3
        self.layer.events.paint.connect(self._on_paint)
        self.layer.events.set_data.connect(self._on_redraw)  # undo and redo emit nothing else
        self.layer.mouse_drag_callbacks.insert(0, self._snap_stroke)  # first, to share the stroke's undo step

    @property
    def has_edits(self) -> bool:
        return any(edits.any() for edits in self._edits.values())

    def read(self, span: slice = slice(None)) -> np.ndarray:
        """A copy of the up-to-date mask of these slices."""
        self._update(range(len(self._mask))[span])
        return self._mask[span].copy()

    def detect(self, repair: "Repair", sensitivity: float, indices: Iterable[int] | None = None) -> None:
        """Detect again, keeping the edits: the visible slice at once, the others while the GUI is idle."""
        self._repair, self._sensitivity = repair, sensitivity
        self._pending.update(range(len(self._mask)) if indices is None else indices)
        self._update([self._current_slice()])
        self._catch_up.start()

    def impose(self, mask: np.ndarray) -> None:
        """Take a saved mask, with every difference from the detection as an edit."""
        self.read()
        self.layer.data[...] = mask.reshape(self.layer.data.shape)
        self.read()
        self.layer.refresh(extent=False)

    def forget_edits(self) -> None:
        self.read()
        edited, self._edits = list(self._edits), {}
        self.detect(self._repair, self._sensitivity, edited)

    def detach(self) -> None:
        """Leave an ordinary Labels layer behind."""
        self._update(sorted(self._pending))
        self.layer.events.paint.disconnect(self._on_paint)
        self.layer.events.set_data.disconnect(self._on_redraw)
        self.layer.mouse_drag_callbacks.remove(self._snap_stroke)

    def _plane(self, index: int) -> np.ndarray:
        return self.layer.data[self._source.position(index)]

    def _detected(self, index: int) -> np.ndarray:
        return self._repair.detect(slice(index, index + 1), self._sensitivity)[0]

    def _edits_of(self, index: int) -> np.ndarray:
        return self._edits.setdefault(index, np.zeros(self._mask.shape[1:], np.int8))

    def _detect_some(self) -> None:
        self._update(sorted(self._pending)[: max(1, PIXELS_PER_TICK // self._mask[0].size)])
        if self._pending:
            self._catch_up.start()
        else:
            self.settled.emit()

    def _update(self, indices: Iterable[int]) -> None:
        redraw = False
        for index in indices:
            self._absorb(index)
            if index not in self._pending:
                continue
            self._pending.remove(index)
            mask, edits = self._detected(index), self._edits.get(index)
            if edits is not None:
                mask = np.where(edits == UNTOUCHED, mask, edits == PAINTED)
            if (mask != self._mask[index]).any():
                self._plane(index)[...] = self._mask[index] = mask
                self.versions[index] += 1
                redraw |= index == self._current_slice()
        if redraw:
            self.layer.refresh(extent=False)

    def _absorb(self, index: int, *, by_brush: bool = False) -> bool:
        """Record as edits the layer's changes since it was last seen."""
        mask = self._plane(index) != 0
        changed = mask != self._mask[index]
        if not changed.any():
            return False
        edits = self._edits_of(index)
        edits[changed] = np.where(mask[changed], PAINTED, ERASED)
        if not by_brush:  # an undo hands the pixels back to the detector
            edits[changed & (mask == self._detected(index))] = UNTOUCHED
        self._mask[index] = mask
        self.versions[index] += 1
        return True

    def _on_paint(self, event: Any) -> None:
        numbers = np.arange(len(self._mask)).reshape(self._source.leading_shape)
        touched = {int(index) for where, *_ in event.value for index in np.unique(numbers[where[:-2]])}
        for index in touched:
            self._absorb(index, by_brush=True)
        self._brushed |= touched
        self.edited.emit()

    def _on_redraw(self) -> None:
        index = self._current_slice()
        if sum(map(self._absorb, self._brushed | {index})):
            self.edited.emit()
        self._update([index])

    def _snap_stroke(self, layer: Labels, event: Any) -> Generator[None, None, None]:
        in_plane = set(event.dims_displayed) == {len(event.position) - 2, len(event.position) - 1}
        if not (self.snapping and in_plane and layer.mode in ("paint", "erase", "fill")):
            return
        index = self._current_slice()
        before = self._plane(index).copy()
        yield
        while event.type == "mouse_move":
            yield

        along = 1 if self._repair.axis == "rows" else 0
        lines = (self._plane(index) != before).any(axis=along)
        label = 0 if layer.mode == "erase" else layer.selected_label
        snapped = self._repair.snap(index, lines) if label else np.expand_dims(lines, along)
        after = np.where(snapped, label, before)
        pixels = np.nonzero(after != self._plane(index))
        position = tuple(np.full_like(pixels[0], i) for i in self._source.position(index))
        layer.data_setitem(position + pixels, after[pixels])
