"""Plugins > OCT Repair > Repair OCTA stripes."""

from collections.abc import Callable
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QTimer

from ..editing.document import Document
from ..editing.keeper import Keeper
from .controls import labelled
from .jobs import reporting
from .panel import LayerChoice
from .repair import RepairWidget
from .session import Session
from .source import InputLayer, is_users, scan_of


class StripeSession(Session):
    """An angiogram's session, which may follow a vessel mask of the user's."""

    names = ("restored", "uncertainty", "vessels", "enhanced")

    def __init__(self, chosen: Layer, source: InputLayer, document: Document, keeper: Keeper) -> None:
        super().__init__(chosen, source, document, keeper)
        self.vessel_layer: Layer | None = None
        # napari may announce a stroke before it has written it.
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow_vessels)

    def use_vessels(self, layer: Layer | None) -> None:
        if layer is self.vessel_layer is None:
            return
        if self.vessel_layer is not None:
            self.vessel_layer.events.disconnect(self._on_vessel_event)
        self.vessel_layer = layer
        if layer is not None:
            layer.events.connect(self._on_vessel_event)
        self._read_vessels()

    def _read_vessels(self) -> None:
        vessels = None if self.vessel_layer is None else scan_of(self.vessel_layer)
        if vessels and vessels.stack.shape != self.input.stack.shape:
            self.document.give(vessels=None)
            shapes = vessels.data.shape, self.input.scan.data.shape
            raise ValueError("The vessel mask has shape {}, but the image has shape {}.".format(*shapes))
        self.document.give(vessels=vessels.stack if vessels else None)

    def _on_vessel_event(self, event: Any) -> None:
        if event.type in ("paint", "data", "set_data"):  # an undo emits only the last
            self._soon.start()

    def _follow_vessels(self) -> None:
        with reporting(self.failed.emit):
            self._read_vessels()


class StripeWidget(RepairWidget):
    artifact = "stripes"
    session_type = StripeSession

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tooltip = "Your own vessel mask. It is kept outside the stripes, and continued inside them."
        self.vessels = LayerChoice(self.viewer, tooltip, _may_be_a_mask, none="compute it")
        self.vessels.changed.connect(self._on_vessels_chosen)
        self.build(labelled({"Vessel mask": self.vessels}))

    def with_session(self, then: Callable[[Any], object], *, afresh: bool = False) -> None:
        def with_vessels(session: StripeSession) -> None:
            session.use_vessels(self.vessels.layer)
            then(session)

        super().with_session(with_vessels, afresh=afresh)

    def refresh(self) -> None:
        super().refresh()
        session = self.workspace.session
        if session and (threshold := session.document.revision.surveyed.found()["threshold"]) is not None:
            self.form.controls["threshold"].suggest(threshold)

    def _on_vessels_chosen(self) -> None:
        if isinstance(session := self.workspace.session, StripeSession):
            with self.jobs.reporting():
                session.use_vessels(self.vessels.layer)


def _may_be_a_mask(layer: Layer) -> bool:
    return isinstance(layer, Image | Labels) and is_users(layer)
