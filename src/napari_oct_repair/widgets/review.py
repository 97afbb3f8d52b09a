"""The review loop: opens a batch's item in its repair widget, and saves edits as they are made."""

from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QApplication

from ..batch import Item, Review, open_review
from ..plugin.reader import layer_data
from .launch import dock
from .panel import Panel
from .repair import RepairWidget
from .session import Session
from .side_by_side import SideBySide

SAVE_AFTER_MS = 400


class Reviewer(QObject):
    """Holds one item at a time, so that going through a table does not fill the viewer."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._panel, self._viewer, self._jobs = panel, panel.viewer, panel.jobs
        self._widget: RepairWidget | None = None
        self._layer: Image | None = None
        self._item: Item | None = None
        self._open: tuple[Review, Session] | None = None
        self._unsaved = QTimer(self, singleShot=True, interval=SAVE_AFTER_MS, timeout=self._write)
        self._viewer.layers.events.removing.connect(self.save)
        QApplication.instance().aboutToQuit.connect(self.save)

    def open(self, item: Item, index: int, output: Path, masks: Path | None) -> None:
        self.save()
        if self._open and item is self._item and not self._open[1].is_closed:
            self._open[1].source.show_slice(self._viewer, index)
            return
        self._jobs.say(f"Opening {item.name}…")
        load = partial(open_review, item, output, masks=masks)
        self._jobs.start("", lambda job: load(), lambda review: self._show(review, item, index))

    def save(self) -> None:
        """Write now what would be written in a moment."""
        if self._unsaved.isActive():
            self._unsaved.stop()
            self._write()

    def _show(self, review: Review, item: Item, index: int) -> None:
        self._close()
        widget: RepairWidget = dock(self._viewer, review.settings.artifact)
        if widget is not self._widget:  # its own messages are behind the table's tab
            widget.jobs.failed.connect(self._jobs.complain)
        self._panel.bring_to_front()
        data, keywords, _ = layer_data(review.scan)
        self._widget, self._item, self._layer = widget, item, self._viewer.add_image(data, **keywords)
        widget.image.layer = self._layer

        def begin(session: Session) -> None:
            session.impose(review.mask, review.membrane)
            session.source.show_slice(self._viewer, index)
            session.select(session.mask.layer)
            session.edited.connect(self._unsaved.start)
            session.discarded.connect(self._discard)
            self._open = review, session
            widget.workspace.preview(force=True)
            self._jobs.say(f"Reviewing {item.name}. Edits are saved as you make them: press Run to apply them.")

        widget.with_session(begin)

    def _close(self) -> None:
        self.save()
        ours = {self._layer, *(self._open[1].layers if self._open else ())}
        self._open = None
        SideBySide.of(self._viewer).restore()
        with self._viewer.layers.batched_update():
            for layer in [layer for layer in self._viewer.layers if layer in ours]:
                self._viewer.layers.remove(layer)

    def _write(self) -> None:
        if self._open is None:
            return
        review, session = self._open
        with self._jobs.reporting():
            review.edits.save_mask(session.mask.read().reshape(review.mask.shape))
            if (membrane := session.edits().get("membrane")) is not None:
                review.edits.save_membrane(membrane)

    def _discard(self) -> None:
        self._unsaved.stop()
        if self._open:
            with self._jobs.reporting():
                self._open[0].edits.discard()
