"""A layer of the user's that a document follows: their vessel mask, or their regions."""

from collections.abc import Callable
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QTimer

from ..arrays import Stack
from .jobs import reporting
from .session import Session
from .source import InputLayer

CHANGES = ("data", "paint", "scale", "translate")


class GivenLayer:
    """It belongs to one session, so that it never reaches another scan unasked.

    With no layer, the document has what it was opened with, such as a review's stored regions.
    """

    def __init__(self, session: Session, name: str, read: Callable[[Layer, InputLayer], Stack]) -> None:
        self.layer: Layer | None = None
        self._session, self._name, self._read = session, name, read
        self._stored = getattr(session.document.revision.given, name)
        self._slice = 0
        # napari may announce a stroke before it has written it.
        self._soon = QTimer(session, singleShot=True, interval=0, timeout=self._follow)

    def use(self, layer: Layer | None) -> None:
        """Raises ValueError if it does not fit the image."""
        if layer is self.layer and (layer is None or self._given is not self._stored):
            return
        if self.layer is not None:
            self.layer.events.disconnect(self._on_event)
            if self._session.keeper.is_saving and self.layer not in self._session.viewer.layers:
                self._stored = self._given  # it is a stored edit by now, which closing its layer must not take away
        self.layer = layer
        if layer is not None:
            layer.events.connect(self._on_event)
        self._give()

    @property
    def _given(self) -> Stack | None:
        return getattr(self._session.document.revision.given, self._name)

    def _give(self) -> None:
        self._slice, stack = self._session.visible_slice(), self._stored
        try:
            if self.layer is not None:
                stack = self._read(self.layer, self._session.input)
        finally:
            self._session.document.give(self._name, stack)

    def _on_event(self, event: Any) -> None:
        is_redrawn = event.type == "set_data"  # by an undo, which emits nothing else, or by scrolling
        is_under_way = str(getattr(event, "action", "")).endswith("ing")  # adding, changing or removing a shape
        if is_redrawn and self._slice != self._session.visible_slice():
            self._slice = self._session.visible_slice()
        elif (event.type in CHANGES and not is_under_way) or (is_redrawn and hasattr(self.layer, "undo")):
            self._soon.start()

    def _follow(self) -> None:
        if not self._session.is_closed:
            with reporting(self._session.failed.emit):
                self._give()
