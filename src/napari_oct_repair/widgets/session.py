"""The editing controller: one image's repair, mask, membrane and results, kept in step."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ..arrays import Stack
from ..files import Edits
from .mask import MaskEditor
from .membrane import MembraneEditor
from .outputs import DISPLAY, NEVER, Outputs, Request
from .source import Source, placement

if TYPE_CHECKING:
    from ..repair import Repair
    from ..shadows.correct import ShadowRepair

PLACEMENT = ("scale", "translate", "units", "rotate", "shear", "affine")


class Session(QObject):
    """An angiogram's session. It lives as long as its image layer and its widget."""

    edited = Signal()
    discarded = Signal()
    names: Sequence[str] = ("restored", "uncertainty", "vessels", "enhanced")

    def __init__(self, viewer: Viewer, source: Source, repair: "Repair") -> None:
        super().__init__()
        self.viewer, self.source, self.repair = viewer, source, repair
        self.sensitivity = repair.settings.sensitivity
        self.is_closed = False
        self.vessels: Stack | None = None
        self.mask = MaskEditor(source, repair, self.visible_slice)
        self.outputs = Outputs(source, viewer.layers)
        self.saved_edits: dict[Path, Edits] = {}  # by output folder
        self.en_face: dict[str, Layer] = {}
        self.mask.edited.connect(self.edited)
        source.layer.events.connect(self._on_source_event)

    def visible_slice(self) -> int:
        return self.source.visible_slice(self.viewer)

    @property
    def editable_layers(self) -> list[Layer]:
        return [self.mask.layer]

    @property
    def layers(self) -> list[Layer]:
        return [*self.editable_layers, *self.outputs.layers.values(), *self.en_face.values()]

    @property
    def cells(self) -> list[list[Layer]]:
        """The groups of layers to show side by side."""
        made = {name: layer for name, layer in self.outputs.layers.items() if layer in self.viewer.layers}
        groups = [("restored", "uncertainty"), *((name,) for name in self.names[2:])]
        cells = [[made[name] for name in group if name in made] for group in groups if group[0] in made]
        return [[layer for layer in (self.source.layer, *self.editable_layers) if layer in self.viewer.layers], *cells]

    @property
    def outdated(self) -> np.ndarray:
        """For each slice, whether its results are missing or were made from an earlier mask or settings."""
        return self.mask.versions != self.outputs.versions

    def add_layers(self, layers: Sequence[Layer]) -> None:
        """Put those that the viewer lacks into it, without taking the brush out of the user's hand."""
        selected = set(self.viewer.layers.selection)
        for layer in layers:
            if layer not in self.viewer.layers:
                self.viewer.add_layer(layer)
        self.viewer.layers.selection = selected

    def select(self, layer: Layer, mode: str | None = None) -> None:
        layer.visible = True
        self.viewer.layers.selection.active = layer
        layer.mode = mode or layer.mode

    def use(self, repair: "Repair", vessels: Stack | None = None) -> None:
        """Go on with other settings or pixels. The user's edits stay."""
        self.repair, self.vessels = repair, vessels
        self.outputs.versions[:] = NEVER
        self.detect(self.sensitivity)

    def detect(self, sensitivity: float) -> None:
        self.sensitivity = sensitivity
        self.mask.detect(self.repair, sensitivity)

    def request(self, span: slice) -> Request:
        mask = self.mask.read(span)
        return Request(self.repair, self.names, span, mask, self.mask.versions[span].copy(), self.vessels)

    def preview_request(self) -> Request | None:
        """The least work that brings the visible slice up to date."""
        index = self.visible_slice()
        request = self.request(slice(index, index + 1))
        if self.outputs.versions[index] == NEVER:
            return request
        changed = request.mask[0] != self.outputs.mask[index]
        if changed.any():
            return replace(request, changed=changed)
        self.outputs.versions[index] = request.versions[0]
        return None

    def edits(self) -> dict[str, np.ndarray]:
        """What the user changed, by name, shaped like the stack."""
        mask = self.mask.read()
        return {"mask": mask} if self.mask.has_edits else {}

    def impose(self, mask: np.ndarray, membrane: np.ndarray | None) -> None:
        self.mask.impose(mask)

    def forget_edits(self) -> None:
        self.mask.forget_edits()
        self.discarded.emit()

    def on_slice_changed(self) -> None:
        """Follow the viewer's slider."""

    def close(self) -> None:
        """Leave ordinary layers behind."""
        self.source.layer.events.disconnect(self._on_source_event)
        self.mask.detach()
        self.is_closed = True

    def _on_source_event(self, event: Any) -> None:
        if event.type in DISPLAY:
            self.outputs.follow_source()
        elif event.type in PLACEMENT:
            for layer in (*self.editable_layers, *self.outputs.layers.values()):
                axes = None if layer.ndim == self.source.layer.ndim else (-2, -1)
                if (value := placement(self.source.layer, axes).get(event.type)) is not None:
                    setattr(layer, event.type, value)


class ShadowSession(Session):
    """A B-scan's session, which has a membrane too."""

    names = ("restored", "uncertainty", "flattened")
    repair: "ShadowRepair"

    def __init__(self, viewer: Viewer, source: Source, repair: "ShadowRepair") -> None:
        super().__init__(viewer, source, repair)
        self._detected = repair
        self.membrane = MembraneEditor(source, repair.membrane)
        self.membrane.show(self.visible_slice())
        self.membrane.edited.connect(self._on_membrane_edited)

    @property
    def editable_layers(self) -> list[Layer]:
        return [self.mask.layer, self.membrane.layer]

    def use(self, repair: Any, vessels: Stack | None = None) -> None:
        self._detected = repair
        self.membrane.reset(repair.membrane, keep_edits=True)
        super().use(self._corrected())

    def edits(self) -> dict[str, np.ndarray]:
        membrane = self.membrane.edits
        return super().edits() | ({} if membrane is None else {"membrane": membrane})

    def impose(self, mask: np.ndarray, membrane: np.ndarray | None) -> None:
        if membrane is not None:
            self.membrane.impose(membrane)
            self.use(self._detected)
        super().impose(mask, membrane)

    def forget_edits(self) -> None:
        super().forget_edits()
        if self.membrane.edits is not None:
            self.membrane.reset(self._detected.membrane, keep_edits=False)
            self.use(self._detected)

    def on_slice_changed(self) -> None:
        self.membrane.show(self.visible_slice())

    def close(self) -> None:
        super().close()
        self.membrane.detach()

    def _corrected(self) -> "ShadowRepair":
        is_edited = self.membrane.edits is not None
        return self._detected.with_membrane(self.membrane.membrane.copy()) if is_edited else self._detected

    def _on_membrane_edited(self, index: int) -> None:
        earlier, self.repair = self.repair, self._corrected()
        # All flattened slices share one height and membrane row.
        same_frame = (earlier.flat_height, earlier.flat_row) == (self.repair.flat_height, self.repair.flat_row)
        self.outputs.versions[index if same_frame else slice(None)] = NEVER
        self.mask.detect(self.repair, self.sensitivity, [index])
        self.edited.emit()
