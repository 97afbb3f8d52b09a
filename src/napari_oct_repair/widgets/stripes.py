"""Plugins > OCT Repair > Repair OCTA stripes."""

from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer

from .controls import labelled
from .panel import LayerChoice
from .repair import RepairWidget
from .source import is_users


class StripeWidget(RepairWidget):
    artifact = "stripes"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tooltip = "Your own vessel mask. It is kept outside the stripes, and continued inside them."
        self.vessels = LayerChoice(self.viewer, tooltip, _may_be_a_mask, none="compute it")
        self.vessels.changed.connect(self.choose)
        self.build(labelled({"Vessel mask": self.vessels}))

    def choose(self) -> None:
        self.workspace.choose(self.image.layer, self.vessels.layer)

    def refresh(self) -> None:
        super().refresh()
        repair: Any = self.workspace.session and self.workspace.session.repair
        if repair and repair.settings.threshold is None:
            self.form.controls["threshold"].suggest(repair.threshold)


def _may_be_a_mask(layer: Layer) -> bool:
    return isinstance(layer, Image | Labels) and is_users(layer)
