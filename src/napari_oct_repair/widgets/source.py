"""An image layer seen as a stack of grey slices, and where the layers made from it belong."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ..arrays import as_stack
from ..editing.comparison import Look
from ..editing.layer_data import Key
from ..files import Scan
from ..plugin.calibration import scan_of

_own_layers: WeakSet[Layer] = WeakSet()


def own(layer: Layer) -> Layer:
    """Mark a layer that the widgets write to, so that it is not offered as an input. A duplicate of it is."""
    _own_layers.add(layer)
    return layer


def is_users(layer: Layer) -> bool:
    return layer not in _own_layers


def look_of(layer: Image) -> Look:
    return Look(layer.colormap.map(np.linspace(0, 1, 256)), tuple(layer.contrast_limits), layer.gamma)


def placement(layer: Layer, axes: Sequence[int] | None = None) -> dict[str, Any]:
    """The keywords that put a layer with these of `layer`'s axes in the same place."""
    kept = list(range(layer.ndim)) if axes is None else [axis % layer.ndim for axis in axes]
    place = {name: [getattr(layer, name)[axis] for axis in kept] for name in ("scale", "translate", "units")}
    place |= {"rotate": layer.rotate[np.ix_(kept, kept)], "affine": layer.affine.set_slice(kept)}
    return place | ({"shear": layer.shear} if axes is None else {})


def placement_from_above(
    layer: Layer, axes: tuple[int, int], shape: tuple[int, ...], *, is_sparse: bool = False
) -> dict[str, Any]:
    """The keywords for a picture of `shape` whose rows and columns are these two of a volume's axes.

    It lies on the viewer's last two axes, so it takes their units: napari drops all units once two layers disagree.
    Without a comparable spacing along both axes, it is shown as a square. So is an unscaled one if the
    volume `is_sparse`, with its slices further apart than its pixels.
    """
    place, units = placement(layer, axes), layer.units[-2:]
    is_comparable = all(one.is_compatible_with(unit) for one, unit in zip(place["units"], units, strict=True))
    if is_comparable and not (is_sparse and all(layer.scale == 1)):
        return place
    step = layer.scale[-1]
    return {"scale": [step * shape[1] / shape[0], step], "units": units}


class InputLayer:
    """An image layer whose axes before the last two are folded into one, which numbers its slices."""

    def __init__(self, viewer: Viewer, layer: Layer, scan: Scan | None = None) -> None:
        self.viewer, self.layer, self.scan = viewer, layer, scan or scan_of(layer)
        self.stack = as_stack(self.scan.data)
        self.leading_shape = tuple(int(size) for size in layer.level_shapes[0][: layer.ndim - 2])
        self.shape = (*self.leading_shape, *self.stack.shape[1:])

    def position(self, index: int) -> tuple[int, ...]:
        return tuple(int(i) for i in np.unravel_index(index, self.leading_shape))

    def visible_slice(self) -> int:
        return int(np.ravel_multi_index(self._point()[:-2], self.leading_shape)) if self.leading_shape else 0

    def view(self) -> Key:
        """The part of the data that napari draws."""
        dims = self.viewer.dims
        order = [axis - dims.ndim + len(self.shape) for axis in dims.order]
        displayed = [axis for axis in order if axis >= 0][-dims.ndisplay :]
        return tuple(slice(None) if axis in displayed else at for axis, at in enumerate(self._point()))

    def slices_in_view(self) -> list[int]:
        """One slice; or many, in 3-D or with the axes rolled."""
        return np.arange(self.stack.shape[0]).reshape(self.leading_shape)[self.view()[:-2]].ravel().tolist()

    def show_slice(self, index: int) -> None:
        if self.leading_shape:
            world, dims = self.layer.data_to_world((*self.position(index), 0, 0)) * self._unit_sizes(), self.viewer.dims
            dims.set_point(range(dims.ndim - len(world), dims.ndim - 2), world[:-2])

    def derived(self, role: str, axes: Sequence[int] | None = None) -> dict[str, Any]:
        """The keywords for a layer made from this one."""
        return {"name": f"{self.layer.name} {role}", **placement(self.layer, axes)}

    def check_displayed(self) -> None:
        dims = self.viewer.dims
        if dims.ndisplay == 2 and min(dims.displayed) < dims.ndim - 2:
            raise ValueError("Repairs work on the last two axes, but others are shown. Roll the axes back (Ctrl+E).")

    def projected(self, scan: Scan, axis: int, earlier: "InputLayer | None") -> "InputLayer":
        """The layer for a projection of this one: that of an `earlier` projection, if there is one."""
        if earlier:
            earlier.layer.data = scan.data
            earlier.layer.reset_contrast_limits()
            return InputLayer(self.viewer, earlier.layer, scan)
        rows, columns = (other for other in (-3, -2, -1) if other != axis - 3)
        place = placement_from_above(self.layer, (rows, columns), scan.data.shape)
        return InputLayer(
            self.viewer, own(Image(scan.data, rgb=False, name=f"{self.layer.name} projection", **place)), scan
        )

    def _point(self) -> tuple[int, ...]:
        """The pixel nearest to the viewer's sliders."""
        if not self.viewer.dims.ndim >= self.layer.ndim == len(self.shape):  # it was removed, or given other data
            return (0,) * len(self.shape)
        world = self.viewer.dims.point[-self.layer.ndim :] / self._unit_sizes()
        point = np.round(self.layer.world_to_data(world)).astype(int)
        return tuple(point.clip(0, np.subtract(self.shape, 1)).tolist())

    def _unit_sizes(self) -> np.ndarray:
        """Each of the layer's units in the viewer's, which differ where millimetres and micrometres are mixed."""
        own_units, shown = self.layer.units, self.viewer.layers.units
        if shown is None or self.layer not in self.viewer.layers:
            return np.ones(len(own_units))
        pairs = zip(own_units, shown[-len(own_units) :], strict=True)
        return np.array([1.0 if unit == other else (1.0 * unit).m_as(other) for unit, other in pairs])
