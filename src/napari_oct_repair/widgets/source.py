"""An image layer seen as a stack of grey slices, and where the layers made from it belong."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ..arrays import as_stack
from ..files import Scan, as_scan
from ..plugin.calibration import SCAN, spacing_of

_own_layers: WeakSet[Layer] = WeakSet()


def own(layer: Layer) -> Layer:
    """Mark a layer that the widgets write to, so that it is not offered as an input. A duplicate of it is."""
    _own_layers.add(layer)
    return layer


def is_users(layer: Layer) -> bool:
    return layer not in _own_layers


def scan_of(layer: Layer) -> Scan:
    scan = as_scan(layer.data, spacing_of(layer), name=layer.name, rgb=getattr(layer, "rgb", False))
    read = layer.metadata.get(SCAN)
    is_as_read = read is not None and read.data is layer.data and read.spacing == scan.spacing
    return replace(read, name=layer.name) if is_as_read else scan  # the file also tells its axes and its transform


def placement(layer: Layer, axes: Sequence[int] | None = None) -> dict[str, Any]:
    """The keywords that put a layer with these of `layer`'s axes in the same place."""
    kept = list(range(layer.ndim)) if axes is None else [axis % layer.ndim for axis in axes]
    place = {name: [getattr(layer, name)[axis] for axis in kept] for name in ("scale", "translate", "units")}
    place |= {"rotate": layer.rotate[np.ix_(kept, kept)], "affine": layer.affine.set_slice(kept)}
    return place | ({"shear": layer.shear} if axes is None else {})


class Source:
    """A layer's axes before the last two are folded into one, which numbers its slices."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.scan = scan_of(layer)
        self.stack = as_stack(self.scan.data)
        self.leading_shape = tuple(int(size) for size in layer.level_shapes[0][: layer.ndim - 2])

    def unfold(self, stack: np.ndarray) -> np.ndarray:
        return stack.reshape(self.leading_shape + stack.shape[1:])

    def position(self, index: int) -> tuple[int, ...]:
        return tuple(int(i) for i in np.unravel_index(index, self.leading_shape))

    def visible_slice(self, viewer: Viewer) -> int:
        if not self.leading_shape or viewer.dims.ndim < self.layer.ndim:
            return 0
        position = np.round(self.layer.world_to_data(viewer.dims.point)[:-2]).astype(int)
        return int(np.ravel_multi_index(tuple(position), self.leading_shape, mode="clip"))

    def show_slice(self, viewer: Viewer, index: int) -> None:
        if self.leading_shape:
            world = self.layer.data_to_world((*self.position(index), 0, 0))
            viewer.dims.set_point(range(viewer.dims.ndim - len(world), viewer.dims.ndim - 2), world[:-2])

    def derived(self, role: str, axes: Sequence[int] | None = None) -> dict[str, Any]:
        """The keywords for a layer made from this one."""
        return {"name": f"{self.layer.name} {role}", **placement(self.layer, axes)}

    def is_like(self, other: "Source") -> bool:
        """Whether a mask made for one fits the other."""
        return (self.layer, self.leading_shape, self.stack.shape) == (
            other.layer,
            other.leading_shape,
            other.stack.shape,
        )

    def check_displayed(self, viewer: Viewer) -> None:
        if viewer.dims.ndisplay == 2 and min(viewer.dims.displayed) < viewer.dims.ndim - 2:
            raise ValueError("Repairs work on the last two axes, but others are shown. Roll the axes back (Ctrl+E).")

    def projected(self, image: np.ndarray, axis: int, earlier: Layer | None) -> "Source":
        """The source for a projection of this one, in the layer of an earlier projection if that fits."""
        if earlier not in (None, self.layer) and earlier.data.shape == image.shape:
            earlier.data = image
            earlier.reset_contrast_limits()
            return Source(earlier)
        kept = [other for other in (-3, -2, -1) if other != axis - 3]
        return Source(own(Image(image, rgb=False, **self.derived("projection", kept))))
