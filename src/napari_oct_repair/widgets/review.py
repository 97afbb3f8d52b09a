"""The review loop: opens a batch's item in its repair widget, and saves edits as they are made."""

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

SAVE_AFTER_MS = 400


class Reviewer(QObject):
    """Holds one item at a time, so that going through a table does not fill the viewer."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._viewer, self._jobs = panel.viewer, panel.jobs
        self._key: tuple[str, Path] | None = None
        self._layer: Image | None = None
        self._open: tuple[Review, Session] | None = None
        self._unsaved = QTimer(self, singleShot=True, interval=SAVE_AFTER_MS, timeout=self._write)
        QApplication.instance().aboutToQuit.connect(self.save)

    def open(self, item: Item, index: int, output: Path, masks: Path | None) -> None:
        if self._open and self._key == (item.name, output) and self._layer in self._viewer.layers:
            self._open[1].source.show_slice(self._viewer, index)
            return
        self.save()
        self._jobs.start(
            "",
            lambda job: open_review(item, output, masks=masks),
            lambda review: self._show(review, (item.name, output), index),
        )

    def save(self) -> None:
        """Write now what would be written in a moment."""
        if self._unsaved.isActive():
            self._unsaved.stop()
            self._write()

    def _show(self, review: Review, key: tuple[str, Path], index: int) -> None:
        self._close()
        widget: RepairWidget = dock(self._viewer, review.settings.artifact)
        self.parent().bring_to_front()
        data, keywords, _ = layer_data(review.scan)
        self._key, self._layer = key, self._viewer.add_image(data, **keywords)
        widget.image.layer = self._layer

        def begin(session: Session) -> None:
            session.impose(review.mask, review.membrane)
            session.source.show_slice(self._viewer, index)
            session.select(session.mask.layer)
            session.edited.connect(self._unsaved.start)
            session.discarded.connect(self._discard)
            self._open = review, session
            widget.workspace.preview(force=True)
            self._jobs.say(f"Reviewing {key[0]}. Edits are saved as you make them: press Run to apply them.")

        self._jobs.say(f"Opening {key[0]}…")
        widget.with_session(begin)

    def _close(self) -> None:
        self.save()
        layers = [self._layer, *(self._open[1].layers if self._open else ())]
        self._open = None
        for layer in layers:
            if layer is not None and layer in self._viewer.layers:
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
