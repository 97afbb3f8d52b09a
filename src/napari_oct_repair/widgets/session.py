"""One image's document with its layers, kept in step. It outlives the dock that opened it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ..arrays import Spacing
from ..editing.document import Document
from ..editing.keeper import Keeper
from ..editing.results import RepairedSlice
from ..plugin.calibration import spacing_of
from .brush import FieldBrush, MaskBrush
from .outputs import DISPLAY, Outputs
from .source import InputLayer, placement

if TYPE_CHECKING:
    from ..repair import Chunk

PLACEMENT = ("scale", "translate", "units", "rotate", "shear", "affine")
INPUT = "input"

open_sessions: list["Session"] = []


class Session(QObject):
    """It ends when the last of its layers is removed.

    Attributes:
        chosen: The user's layer. `input` is that layer, or its projection.
        overlays: The layers that lie over another, with the name of that one.
        live: Whether an edit is repaired at once, or only when asked.
        has_new_pixels: Whether the chosen layer's data was replaced after the survey.
    """

    changed = Signal()
    edited = Signal()
    layers_changed = Signal()
    moved = Signal()  # the input's scale or place changed
    pixels_replaced = Signal()
    failed = Signal(str)
    names: Sequence[str]  # the images of the result that it shows
    view_settings: Sequence[str] = ()  # those that change no repair; the widget shows them beside their view

    def __init__(self, chosen: Layer, source: InputLayer, document: Document, keeper: Keeper) -> None:
        super().__init__()
        self.viewer, self.chosen, self.input = source.viewer, chosen, source
        self.document, self.keeper = document, keeper
        self.live, self.has_new_pixels, self.is_closed = True, False, False
        self.mask, self.field = MaskBrush(self, source, document), FieldBrush(self, source, document)
        self.overlays: dict[Layer, str] = {self.field.layer: INPUT, self.mask.layer: INPUT}
        self.outputs = Outputs(self, source, document, self.names)
        self.saved_edits: dict[Path, frozenset[Any]] = {}  # what it last put into each output folder
        self._field_was_shown = False

        document.changed.connect(self._on_document_changed)
        document.edited.connect(self._on_edited)
        keeper.failed.connect(self._on_not_kept)
        self.outputs.repaired.connect(self._on_repaired)
        self.outputs.layers_changed.connect(self.layers_changed)
        self.outputs.worker.busy_changed.connect(self.changed)
        self.outputs.worker.failed.connect(self.failed)
        dims = self.viewer.dims.events
        self._connections = [
            (source.layer.events, self._on_input_event),
            (chosen.events.data, self._on_pixels_replaced),
            (self.viewer.layers.events.removed, self._on_layer_removed),
            *((event, self._on_view_changed) for event in (dims.point, dims.order, dims.ndisplay)),
        ]
        for event, callback in self._connections:
            event.connect(callback)
        open_sessions.append(self)

    @property
    def spacing(self) -> Spacing:
        """Of the input, as its layer is scaled now."""
        return spacing_of(self.chosen) if self.input.layer is self.chosen else self.input.scan.spacing

    @property
    def layers(self) -> list[Layer]:
        """All that it made."""
        projection = [] if self.input.layer is self.chosen else [self.input.layer]
        return [*projection, *self.overlays, *self.outputs.layers.values()]

    @property
    def cells(self) -> list[list[Layer]]:
        """The groups of layers to show side by side."""
        bases, overlays = {INPUT: self.input.layer, **self.outputs.layers}, dict(self.overlays)
        if "uncertainty" in bases:
            overlays[bases.pop("uncertainty")] = "restored"
        cells = [[base, *(layer for layer in overlays if overlays[layer] == name)] for name, base in bases.items()]
        present = self.viewer.layers
        return [[layer for layer in cell if layer in present] for cell in cells if cell[0] in present]

    def visible_slice(self) -> int:
        return self.input.visible_slice()

    def current_chunk(self) -> "Chunk | None":
        """The slice in view, before and after; or None until its repair is current."""
        repaired = self.outputs.results.current(self.visible_slice())
        return repaired.chunk if repaired else None

    def show(self) -> None:
        """Put the input and its mask into the viewer, and repair what is in view."""
        self.commit()
        self.add_layers([self.input.layer, self.mask.layer])
        self.outputs.update()

    def add_layers(self, layers: Sequence[Layer]) -> None:
        """Put those that the viewer lacks into it, without taking the brush out of the user's hand."""
        selected = set(self.viewer.layers.selection)
        for layer in layers:
            if layer not in self.viewer.layers:
                self.viewer.add_layer(layer)
                self.viewer.layers.selection = selected
                layer.events.visible.connect(self._on_view_changed)

    def show_overlay(self, layer: Layer, is_wanted: bool) -> None:
        """Put one of its layers into the viewer, or take it out."""
        if is_wanted == (layer in self.viewer.layers):
            return
        if is_wanted:
            layer.visible = self.input.layer.visible
            self.add_layers([layer])
        else:
            self.viewer.layers.remove(layer)
        self.layers_changed.emit()

    def select(self, layer: Layer, mode: str | None = None) -> None:
        self.add_layers([layer])
        layer.visible = True
        self.viewer.layers.selection.active = layer
        layer.mode = mode or layer.mode

    def commit(self) -> None:
        """Take into the document whatever a script has just written to the layers."""
        self.field.commit()
        self.mask.commit()

    def wait_until_saved(self) -> None:
        self.commit()
        self.keeper.wait()

    def close(self) -> None:
        """Remove its layers. The edits stay with the keeper."""
        if self.is_closed:
            return
        self.is_closed = True
        for event, callback in self._connections:
            event.disconnect(callback)
        self.wait_until_saved()
        self.outputs.worker.cancel()
        open_sessions.remove(self)
        with self.viewer.layers.batched_update():
            for layer in self.layers:
                if layer in self.viewer.layers:
                    self.viewer.layers.remove(layer)

    def catch_up(self) -> None:
        """Bring what is shown up to date."""
        shown = (self.mask.layer, *self.outputs.layers.values())
        if any(layer.visible and layer in self.viewer.layers for layer in shown):
            self.outputs.update()

    def _on_document_changed(self) -> None:
        if self.is_closed:
            return
        for brush in (self.mask, self.field):
            if brush.layer in self.viewer.layers:
                brush.layer.refresh(extent=False)
        if self.live:
            self.catch_up()
        self.changed.emit()

    def _on_edited(self) -> None:
        self.edited.emit()

    def _on_not_kept(self, cause: str) -> None:
        self.failed.emit(f"Your edits could not be written: {cause}")

    def _on_view_changed(self) -> None:
        if not self.is_closed:
            self.catch_up()
            self.changed.emit()

    def _on_repaired(self, repaired: RepairedSlice) -> None:
        if not self._field_was_shown and not repaired.chunk.result.field.all():
            self._field_was_shown = True
            self.show_overlay(self.field.layer, True)
        self.changed.emit()

    def _on_pixels_replaced(self) -> None:
        self.has_new_pixels = True
        self.pixels_replaced.emit()

    def _on_input_event(self, event: Any) -> None:
        if event.type in DISPLAY:
            self.outputs.follow_input()
        elif event.type in PLACEMENT and self.input.layer.ndim == len(self.input.shape):
            for layer in (*self.overlays, *self.outputs.layers.values()):
                axes = None if layer.ndim == self.input.layer.ndim else (-2, -1)
                if (value := placement(self.input.layer, axes).get(event.type)) is not None:
                    setattr(layer, event.type, value)
            self.moved.emit()
            self.changed.emit()

    def _on_layer_removed(self) -> None:
        if not any(layer in self.viewer.layers for layer in (self.chosen, *self.layers)):
            self.close()
