"""Plugins > OCT Repair > Repair OCTA stripes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..arrays import Stack
from ..editing.comparison import Comparison
from ..editing.document import Document
from ..editing.keeper import Keeper
from ..plugin.calibration import scan_of
from ..stripes.measures import completed_spacing
from .controls import labelled
from .given import GivenLayer
from .measures.outlines import Outlines
from .measures.panel import MEASURE_SETTINGS, MeasuresPanel
from .measures.regions import regions_of
from .panel import LayerChoice
from .repair import RepairWidget
from .session import Session
from .source import InputLayer, is_users


class StripeSession(Session):
    """An angiogram's session, which may follow a vessel mask and regions of the user's."""

    names = ("restored", "uncertainty", "vessels", "enhanced")
    view_settings = MEASURE_SETTINGS

    def __init__(self, chosen: Layer, source: InputLayer, document: Document, keeper: Keeper) -> None:
        super().__init__(chosen, source, document, keeper)
        self.given = {
            "vessels": GivenLayer(self, "vessels", _vessels_of),
            "regions": GivenLayer(self, "regions", regions_of),
        }
        self.outlines = Outlines(source)
        self.overlays[self.outlines.layer] = "vessels"


class StripeWidget(RepairWidget):
    artifact = "stripes"
    session_type = StripeSession

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tooltip = "Your own vessel mask. It is kept outside the stripes, and continued inside them."
        self.vessels = LayerChoice(self.viewer, tooltip, _may_be_a_mask, none="compute it")
        self.measures = MeasuresPanel(self)
        self._choices = {"vessels": self.vessels, "regions": self.measures.regions}
        for choice in self._choices.values():
            choice.changed.connect(self._on_layer_chosen)
        self.build(labelled({"Vessel mask": self.vessels}), below=self.measures)

    def choose(self) -> None:
        super().choose()
        session = self.workspace.session
        for name, choice in self._choices.items():
            choice.show_layer(session.given[name].layer if isinstance(session, StripeSession) else None)

    def with_session(self, then: Callable[[Any], object], *, afresh: bool = False) -> None:
        def with_layers(session: StripeSession) -> None:
            self._give_layers(session)
            then(session)

        super().with_session(with_layers, afresh=afresh)

    def refresh(self) -> None:
        super().refresh()
        session = self.workspace.session
        if session and (threshold := session.document.revision.surveyed.found()["threshold"]) is not None:
            self.form.controls["threshold"].suggest(threshold)

    def comparison(self, session: Session) -> Callable[[], Comparison]:
        compare, field = super().comparison(session), session.document.plane("field", session.visible_slice())
        spacing = completed_spacing(session.spacing, self.workspace.settings, field)
        aspect = spacing[0] / spacing[1] if spacing[0] and spacing[1] else 1
        return lambda: replace(compare(), spacing=spacing, aspect=aspect)

    def on_closed(self) -> None:
        self.measures.header.setChecked(False)
        super().on_closed()

    def _give_layers(self, session: StripeSession) -> None:
        for name, choice in self._choices.items():
            session.given[name].use(choice.layer)

    def _on_layer_chosen(self) -> None:
        if isinstance(session := self.workspace.session, StripeSession):
            self.jobs.clear_error()
            with self.jobs.reporting():
                self._give_layers(session)


def _vessels_of(layer: Layer, image: InputLayer) -> Stack:
    vessels = scan_of(layer)
    if vessels.stack.shape != image.stack.shape:
        shapes = vessels.data.shape, image.scan.data.shape
        raise ValueError("The vessel mask has shape {}, but the image has shape {}.".format(*shapes))
    return vessels.stack


def _may_be_a_mask(layer: Layer) -> bool:
    return isinstance(layer, Image | Labels) and is_users(layer)
