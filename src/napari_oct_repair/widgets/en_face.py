"""The layers that show a volume from above. They fill in the background while they are looked at."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer, Signal

from ..editing.document import Document
from ..editing.en_face import EnFace, EnFaceRows
from ..editing.strokes import Change
from ..shadows.enface import Slab
from .brush import DEFECTS, Brush
from .jobs import Job, Worker
from .source import InputLayer, own, placement_from_above

REDRAW_MS = 250


class EnFaceView(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, source: InputLayer, document: Document, slab: Slab) -> None:
        super().__init__(parent)
        self.pictures = pictures = EnFace(document, slab)
        self.worker = Worker(self)
        self._viewer, self._volume, self._document = source.viewer, source.layer, document
        self._underway: tuple[bytes, Slab] | None = None
        self._has_contrast = False
        self._soon = QTimer(self, singleShot=True, interval=REDRAW_MS, timeout=self._redraw)

        shape, name = pictures.masked.shape, f"{source.layer.name} en face"
        place = self._placement()
        style = {"rgb": False, "visible": False, "contrast_limits": (0, 1)}
        self.before = own(Image(pictures.before, name=f"{name}, before", **style, **place))
        self.after = own(Image(pictures.after, name=f"{name}, after", **style, **place))
        self.mask = Brush(
            self, shape, lambda _: pictures.masked.copy(), self._draw, DEFECTS, name=f"{name}, defects", **place
        )

    @property
    def layers(self) -> list[Layer]:
        return [self.before, self.mask.layer, self.after]

    @property
    def is_shown(self) -> bool:
        return any(layer.visible and layer in self._viewer.layers for layer in (self.before, self.after))

    def follow_input(self) -> None:
        for name, value in self._placement().items():
            for layer in self.layers:
                setattr(layer, name, value)

    def set_slab(self, slab: Slab) -> None:
        self._has_contrast &= slab == self.pictures.slab
        self.pictures.set_slab(slab)

    def update(self) -> None:
        """Repair the slices whose rows are out of date, for as long as the view is shown."""
        wanted = self._document.versions.tobytes(), self.pictures.slab
        if not (self.is_shown and self.pictures.outdated.any()):
            self.worker.cancel()
        elif not self.worker.busy or wanted != self._underway:
            missing, self._underway = self.pictures.missing_rows(), wanted

            def work(job: Job) -> None:
                for rows in missing:
                    job.post(partial(self._add, rows))

            self.worker.start(work, lambda _: self._redraw())

    def _placement(self) -> dict[str, Any]:
        return placement_from_above(self._volume, (-3, -1), self.pictures.masked.shape, is_sparse=True)

    def _draw(self, changes: list[Change], *, by_brush: bool) -> None:
        [change] = changes
        self.pictures.draw(change, by_brush=by_brush)

    def _add(self, rows: EnFaceRows) -> None:
        self.pictures.add(rows)
        if not self._soon.isActive():
            self._soon.start()

    def _redraw(self) -> None:
        known = self.pictures.before[~self.pictures.outdated]
        if not self._has_contrast and np.isfinite(known).any():
            low, high = np.nanpercentile(known, (0.5, 99.5))
            for layer in (self.before, self.after):
                layer.contrast_limits_range = layer.contrast_limits = low, high if high > low else low + 1
            self._has_contrast = not self.pictures.outdated.any()
        for layer in self.layers:
            layer.refresh(extent=False)
        self.changed.emit()
