"""The result layers of one image, and the work that fills them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from napari.components import LayerList
from napari.layers import Image
from napari.utils import Colormap

from ..arrays import Stack
from ..progress import Progress
from .source import Source, own

if TYPE_CHECKING:
    from ..repair import Repair

NEVER = -1
DISPLAY = ("contrast_limits_range", "contrast_limits", "gamma", "colormap")
IN_IMAGE_UNITS = ("restored", "enhanced", "flattened")
HEAT = Colormap([(0, 0, 1, 0), (0.5, 0.1, 0.8, 0.6), (1, 0.3, 0.2, 0.8), (1, 1, 0.2, 0.9)], name="uncertainty")


@dataclass(frozen=True)
class Request:
    """All that the worker needs, copied, so that the user can go on editing."""

    repair: "Repair"
    names: Sequence[str]
    span: slice
    mask: np.ndarray
    versions: np.ndarray
    vessels: Stack | None
    changed: np.ndarray | None = None  # of a single slice: repair only the band around these pixels

    def run(self, progress: Progress) -> "Answer":
        vessels = None if self.vessels is None else np.asarray(self.vessels[self.span])
        if self.changed is None:
            result = self.repair.repair(self.span, self.mask, vessels, progress)
            arrays = {name: getattr(result, name) for name in self.names}
            return Answer(self, {name: array for name, array in arrays.items() if array is not None})
        plane = None if vessels is None else vessels[0]
        region, band = self.repair.preview(self.span.start, self.mask[0], self.changed, plane)
        return Answer(self, {name: band[name][None] for name in self.names if name in band}, region)


@dataclass(frozen=True)
class Answer:
    request: Request
    arrays: dict[str, np.ndarray]
    region: tuple[slice, slice] | None = None


class Outputs:
    """Result layers, and for each slice the mask and its version that they were made from."""

    def __init__(self, source: Source, layer_list: LayerList) -> None:
        self.layers: dict[str, Image] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self.mask = np.zeros(source.stack.shape, bool)
        self.versions = np.full(source.stack.shape[0], NEVER)
        self._source, self._layer_list = source, layer_list
        self._largest_uncertainty = 0.0

    def write(self, answer: Answer) -> None:
        span = answer.request.span
        self.mask[span], self.versions[span] = answer.request.mask, answer.request.versions
        for name, values in answer.arrays.items():
            if answer.region is None:
                self._write_slices(name, span, values)
            else:
                rows, columns = answer.region
                self.arrays[name][span, slice(None) if name == "flattened" else rows, columns] = values
            self.layers[name].refresh(extent=False)
        if "uncertainty" in answer.arrays:
            self._fit_uncertainty(float(answer.arrays["uncertainty"].max(initial=0)))
        elif "uncertainty" in self.layers:  # it was another method's
            del self.arrays["uncertainty"]
            stale = self.layers.pop("uncertainty")
            if stale in self._layer_list:
                self._layer_list.remove(stale)

    def follow_source(self) -> None:
        """Take the source's contrast."""
        for name in set(IN_IMAGE_UNITS) & set(self.layers):
            for setting in DISPLAY:
                setattr(self.layers[name], setting, getattr(self._source.layer, setting))

    def _write_slices(self, name: str, span: slice, values: np.ndarray) -> None:
        shape, array = (len(self.versions), *values.shape[1:]), self.arrays.get(name)
        if array is not None and (array.shape, array.dtype) == (shape, values.dtype):
            array[span] = values
            return
        if values.shape == shape:
            array = values
        else:
            array = np.zeros(shape, values.dtype)
            array[span] = values
        self.arrays[name] = array
        data = self._source.unfold(array.view(np.uint8) if array.dtype == bool else array)
        if name in self.layers:
            self.layers[name].data = data
            return
        keywords = self._source.derived(name) | ({"colormap": HEAT} if name == "uncertainty" else {})
        self.layers[name] = own(Image(data, rgb=False, visible=False, contrast_limits=(0, 1), **keywords))
        self.follow_source()

    def _fit_uncertainty(self, largest: float) -> None:
        if largest > self._largest_uncertainty:
            self._largest_uncertainty = largest
            layer = self.layers["uncertainty"]
            layer.contrast_limits_range = layer.contrast_limits = (0, largest)
