"""The review loop: opens a batch's item in its repair widget, and saves edits as they are made."""

from functools import partial
from pathlib import Path

from napari.layers import Image
from qtpy.QtCore import QObject

from ..batch import Item, Review, open_review
from ..plugin.reader import layer_data
from .launch import dock
from .panel import Panel
from .repair import RepairWidget
from .session import Session
from .side_by_side import SideBySide


class Reviewer(QObject):
    """Holds one item at a time, so that going through a table does not fill the viewer."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._panel, self._viewer, self._jobs = panel, panel.viewer, panel.jobs
        self._widget: RepairWidget | None = None
        self._layer: Image | None = None
        self._item: Item | None = None
        self._session: Session | None = None

    def open(self, item: Item, index: int, output: Path, masks: Path | None) -> None:
        self.save()
        if self._session and item is self._item and self._layer in self._viewer.layers:
            self._session.input.show_slice(index)
            return
        self._jobs.say(f"Opening {item.name}…")
        load = partial(open_review, item, output, masks=masks)
        self._jobs.start("", lambda job: load(), lambda review: self._show(review, item, index))

    def save(self) -> None:
        """Wait until the last edit is written."""
        if self._session:
            self._session.wait_until_saved()

    def _show(self, review: Review, item: Item, index: int) -> None:
        self._close()
        widget: RepairWidget = dock(self._viewer, review.settings.artifact)
        if widget is not self._widget:  # its own messages are behind the table's tab
            widget.jobs.failed.connect(self._jobs.complain)
        self._panel.bring_to_front()
        data, keywords, _ = layer_data(review.scan)
        self._widget, self._item, self._layer = widget, item, self._viewer.add_image(data, **keywords)

        def begin(session: Session) -> None:
            self._session = session
            session.input.show_slice(index)
            session.failed.connect(self._jobs.complain)
            self._jobs.say(f"Reviewing {item.name}. Edits are saved as you make them: press Run to apply them.")

        widget.review(self._layer, review.edits, review.save, begin)

    def _close(self) -> None:
        SideBySide.of(self._viewer).restore()
        with self._viewer.layers.batched_update():
            if self._session:
                self._session.close()
            if self._layer in self._viewer.layers:
                self._viewer.layers.remove(self._layer)
        self._session = None
