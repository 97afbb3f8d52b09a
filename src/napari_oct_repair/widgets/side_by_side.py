"""Shows groups of layers in the cells of napari's grid, and gives the user's view back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer, Signal

from .source import is_users, own, placement

CAPTION = {"visible": True, "position": "top_left", "color": "white", "box_color": "black"}
CAMERA = ("center", "zoom")


@dataclass(frozen=True)
class _View:
    """What the arrangement changes."""

    layers: dict[Layer, tuple[bool, dict[str, Any]]]  # in order: whether each was visible, and how its name was shown
    grid: dict[str, Any]
    camera: dict[str, Any]


class SideBySide(QObject):
    """A viewer's one arrangement, shared by the widgets so that they do not fight over the grid."""

    changed = Signal()
    _of_viewer: ClassVar[WeakValueDictionary[int, "SideBySide"]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: Viewer) -> "SideBySide":
        return cls._of_viewer.get(id(viewer)) or cls._of_viewer.setdefault(id(viewer), cls(viewer))

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._cells: list[list[Layer]] = []
        self._spacers: list[Layer] = []
        self._shape: tuple[int, int] | None = None
        self._users_view: _View | None = None
        # The list cannot be reordered from inside one of its own events.
        self._rearrange = QTimer(self, singleShot=True, interval=0, timeout=self._arrange)
        for event in ("inserted", "removed", "reordered"):
            getattr(viewer.layers.events, event).connect(self._on_layers_changed)
        viewer.layers.events.connect(self._on_layer_event)
        viewer.layers.events.removing.connect(self._claim_graphics_context)

    @property
    def active(self) -> bool:
        return self._users_view is not None

    def shows(self, layer: Layer) -> bool:
        return any(layer in cell for cell in self._cells)

    def show(self, cells: Sequence[Sequence[Layer]]) -> None:
        """Show each group in a cell of its own, named after its first layer, and hide all other layers.

        Shapes, points and labels that the user shows or adds later lie over the first group.
        """
        viewer, cells = self._viewer, [list(cell) for cell in cells]
        if cells == self._cells:
            return
        if self._users_view is None:
            self._users_view = _View(
                {layer: (layer.visible, layer.name_overlay.model_dump()) for layer in viewer.layers},
                viewer.canvas.grid.model_dump(),
                {name: getattr(viewer.scene.camera, name) for name in CAMERA},
            )
        has_same_base = bool(self._cells) and self._cells[0][0] is cells[0][0]
        staying = {layer for layer in viewer.layers if has_same_base and layer.visible and is_users(layer)}
        self._cells = cells
        viewer.canvas.grid.enabled = False  # napari rebuilds an enabled grid at every step
        for layer in viewer.layers:
            _set_visible(layer, self.shows(layer) or layer in staying)
        for base, *_ in cells:
            base.name_overlay.update(CAPTION)
        self._shape = None
        self._arrange()
        self.changed.emit()

    def restore(self) -> None:
        """Bring back the user's grid, camera, layer order and visibility. Results stay in the list, hidden."""
        view, self._users_view = self._users_view, None
        if view is None:
            return
        viewer = self._viewer
        viewer.canvas.grid.enabled = False
        self._keep_spacers(0)
        for layer in viewer.layers:
            default = (layer.visible and not self.shows(layer), {"visible": False})
            is_visible, caption = view.layers.get(layer, default)
            _set_visible(layer, is_visible)
            layer.name_overlay.update(caption)
        self._cells = []
        self._move_to_bottom([layer for layer in view.layers if layer in viewer.layers])
        viewer.canvas.grid.update(view.grid)
        self._aim_camera(**view.camera)
        self.changed.emit()

    @property
    def _qt_canvas(self) -> Any:
        return self._viewer.window._qt_viewer.canvas.native  # napari has no public way to it

    def _claim_graphics_context(self) -> None:
        # napari 0.10 frees a layer's buffers in whichever OpenGL context is current. Once any dock has repainted,
        # that is the window's, and with Mesa the canvas then crashes on a later draw.
        self._qt_canvas.makeCurrent()

    def _on_layers_changed(self) -> None:
        if self.active:
            self._rearrange.start()

    def _on_layer_event(self, event: Any) -> None:
        if event.type == "visible":
            self._on_layers_changed()

    def _arrange(self) -> None:
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        cells = [[layer for layer in cell if layer in layers] for cell in self._cells if cell[0] in layers]
        if len(cells) < 2 or self._cells[0][0] not in layers:
            self.restore()
            return
        self._cells = cells
        others = [layer for layer in layers if layer.visible and not self.shows(layer)]
        drawn_over = [layer for layer in others if not isinstance(layer, Image)]
        cells = [cells[0] + drawn_over, *cells[1:]]
        # napari fills cells with equal runs of the layer list, so short groups are padded with hidden layers.
        stride = max(map(len, cells))
        gaps = [stride - len(cell) for cell in cells]
        if others == drawn_over:
            gaps[-1] = 0
        self._keep_spacers(sum(gaps))
        spacers = iter(self._spacers)
        padded = [cell + [next(spacers) for _ in range(gap)] for cell, gap in zip(cells, gaps, strict=True)]
        self._move_to_bottom([layer for cell in padded for layer in cell])
        grid.update({"stride": stride, "shape": (-1, self._best_columns()), "spacing": 4})
        grid.enabled = True
        if grid.actual_shape(layers) != self._shape:
            self._shape = grid.actual_shape(layers)
            self._fit_camera()
        self._rearrange.stop()

    def _bounds(self) -> np.ndarray:
        """The least and the greatest corner, in the plane, of the images shown."""
        return self._viewer.layers.get_extent([cell[0] for cell in self._cells]).world[:, -2:]

    def _fit_camera(self) -> None:
        # napari's fit_to_view fails for layers with fewer axes than the viewer, such as projections.
        viewer = self._viewer
        bounds = self._bounds()[:, np.argsort(viewer.dims.displayed[-2:])]
        zoom = 0.97 * np.min(viewer.canvas.viewbox_size(viewer.layers) / np.ptp(bounds, axis=0))
        self._aim_camera(center=(0, *bounds.mean(axis=0)), zoom=zoom)

    def _aim_camera(self, center: tuple[float, ...], zoom: float) -> None:
        if self._viewer.canvas.grid.enabled:
            self._qt_canvas.grabFramebuffer()  # new cells get their size at a draw, and would scale an earlier zoom
        camera = self._viewer.scene.camera
        camera.center, camera.zoom = center, zoom

    def _best_columns(self) -> int:
        """The number of columns that shows the images largest."""
        height, width = np.ptp(self._bounds(), axis=0)
        canvas_height, canvas_width = self._viewer.canvas.size
        columns = np.arange(1, len(self._cells) + 1)
        rows = np.ceil(len(self._cells) / columns)
        return int(columns[np.minimum(canvas_height / rows * width, canvas_width / columns * height).argmax()])

    def _keep_spacers(self, count: int) -> None:
        layers, selected = self._viewer.layers, set(self._viewer.layers.selection)
        self._spacers = [spacer for spacer in self._spacers if spacer in layers]
        while len(self._spacers) > count:
            layers.remove(self._spacers.pop())
        while len(self._spacers) < count:
            place = placement(self._cells[0][0], axes=(-2, -1))
            spacer = own(Image(np.zeros((1, 1)), name="(spacer)", visible=False, **place))
            self._spacers.append(self._viewer.add_layer(spacer))
        layers.selection = {layer for layer in selected if layer in layers}

    def _move_to_bottom(self, order: list[Layer]) -> None:
        layers, selected = self._viewer.layers, set(self._viewer.layers.selection)
        for place, layer in enumerate(order):
            layers.move(layers.index(layer), place)
        layers.selection = selected


def _set_visible(layer: Layer, is_visible: bool) -> None:
    if layer.visible != is_visible:  # napari would slice it and rebuild the scene even so
        layer.visible = is_visible
