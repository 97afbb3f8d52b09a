"""What the four dock widgets share: the frame, and the choice of a layer."""

import inspect
from collections.abc import Callable

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QEvent, QSignalBlocker, QSize, QTimer, Signal
from qtpy.QtWidgets import QComboBox, QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from .controls import button, column
from .jobs import JobPanel
from .source import is_users


class Panel(QWidget):
    """Controls that scroll on a small screen, above a job panel that is always in sight."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        # Past napari's proxy, so that a layer is the same object however it reaches us.
        self.viewer: Viewer = inspect.unwrap(viewer)
        self.jobs = JobPanel()

    def lay_out(self, *controls: QWidget, grow: QWidget | None = None) -> None:
        """Stack the controls, above one that takes the remaining height."""
        body = QWidget()
        layout = column(*controls)
        layout.addWidget(grow or QWidget(), 1)
        body.setLayout(layout)
        self.scroll_area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.scroll_area.setWidget(body)
        self.setMinimumWidth(364)
        frame = QVBoxLayout(self)
        frame.setContentsMargins(6, 4, 6, 4)
        frame.addWidget(self.scroll_area, 1)
        frame.addWidget(self.jobs)

    def disable_while_busy(self, *controls: QWidget) -> None:
        for control in controls:
            self.jobs.busy_changed.connect(control.setDisabled)

    def action(self, label: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        """A button whose errors become messages."""

        def reported() -> None:
            self.jobs.clear_error()
            with self.jobs.reporting():
                action()

        return button(label, tooltip, reported)

    def bring_to_front(self) -> None:
        QTimer.singleShot(0, self.parent().raise_)  # a new dock gets its tab only once Qt has laid it out

    def sizeHint(self) -> QSize:
        return QSize(364, 600)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:  # how napari closes a dock
            self.on_closed()
        return super().event(event)

    def on_closed(self) -> None:
        """napari leaves the widget alive until it is collected, and it must do nothing meanwhile."""
        self.jobs.cancel()
        for choice in self.findChildren(LayerChoice):
            choice.stop_following()


def is_users_image(layer: Layer) -> bool:
    return isinstance(layer, Image) and is_users(layer)


class LayerChoice(QComboBox):
    """Follows the layer list, and stays on its layer when that is renamed or moved."""

    changed = Signal()

    def __init__(
        self, viewer: Viewer, tooltip: str, accepts: Callable[[Layer], bool] = is_users_image, none: str = ""
    ) -> None:
        super().__init__(toolTip=tooltip, minimumContentsLength=8)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._layers, self._accepts, self._none = viewer.layers, accepts, none
        self._choices: list[Layer | None] = []
        self.currentIndexChanged.connect(self.changed)
        self._events = [getattr(viewer.layers.events, name) for name in ("inserted", "removed", "renamed")]
        for event in self._events:
            event.connect(self._refill)
        self._refill()
        if not none and viewer.layers.selection.active in self._choices:
            self.layer = viewer.layers.selection.active

    @property
    def layer(self) -> Layer | None:
        return self._choices[self.currentIndex()] if self._choices else None

    @layer.setter
    def layer(self, layer: Layer | None) -> None:
        self.setCurrentIndex(self._choices.index(layer))

    def stop_following(self) -> None:
        for event in self._events:
            event.disconnect(self._refill)

    def show_layer(self, layer: Layer | None) -> None:
        """Move to `layer`, or to the first entry if it has gone, without announcing it."""
        with QSignalBlocker(self):
            self.setCurrentIndex(self._choices.index(layer) if layer in self._choices else 0)

    def _refill(self) -> None:
        chosen = self.layer
        self._choices = [None] * bool(self._none) + [layer for layer in self._layers if self._accepts(layer)]
        with QSignalBlocker(self):
            self.clear()
            self.addItems([self._none if layer is None else layer.name for layer in self._choices])
        self.show_layer(chosen)
        if self.layer is not chosen:
            self.changed.emit()
