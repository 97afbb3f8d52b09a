"""The result layers of one image. They hold no pixels: what is in view is repaired in the background."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from napari.layers import Image
from napari.utils import Colormap
from qtpy.QtCore import QObject, Signal

from ..editing.document import Document
from ..editing.layer_data import Drawable
from ..editing.results import RepairedSlice, Results
from .jobs import Job, Worker
from .source import InputLayer, own

DISPLAY = ("contrast_limits_range", "contrast_limits", "gamma", "colormap")
IN_IMAGE_UNITS = ("restored", "enhanced", "flattened")
HEAT = Colormap([(0, 0, 1, 0), (0.5, 0.1, 0.8, 0.6), (1, 0.3, 0.2, 0.8), (1, 1, 0.2, 0.9)], name="uncertainty")
MOST_VOXELS_IN_VIEW = 2**27  # a view across slices needs all their results in memory


class Outputs(QObject):
    """`layers` has one for each image of the result, from the first repaired slice on."""

    repaired = Signal(object)
    layers_changed = Signal()

    def __init__(self, parent: QObject, source: InputLayer, document: Document, names: Sequence[str]) -> None:
        super().__init__(parent)
        self.layers: dict[str, Image] = {}
        self.results = Results(document, names)
        self.worker = Worker(self)
        self._input, self._document = source, document
        self._underway: list[tuple[int, int]] = []  # each slice and its version
        self._largest_uncertainty = 0.0

    @property
    def view_is_too_large(self) -> bool:
        return len(self._in_view) * math.prod(self._input.shape[-2:]) > MOST_VOXELS_IN_VIEW

    @property
    def outdated(self) -> int:
        """How many of the slices in view have no current result."""
        return sum(self.results.current(index) is None for index in self._in_view)

    def update(self) -> None:
        """Repair the slices in view that are out of date, and then judge the one at the slider."""
        in_view = [] if self.view_is_too_large else self._in_view
        requests, kept = self.results.requests(in_view), set(in_view)
        wanted = [(request.index, request.version) for request in requests]
        if not wanted:
            self._judge(kept)
        elif not self.worker.busy or wanted != self._underway[-len(wanted) :]:

            def work(job: Job) -> RepairedSlice:
                for request in requests[:-1]:
                    job.post(partial(self._add, request.run(), kept))
                return requests[-1].run()

            def finish(last: RepairedSlice) -> None:
                self._add(last, kept)
                self._redraw()
                self._judge(kept)

            self._underway = wanted
            self.worker.start(work, finish)

    def follow_input(self) -> None:
        """Take the input's contrast."""
        for name in set(IN_IMAGE_UNITS) & set(self.layers):
            for setting in DISPLAY:
                setattr(self.layers[name], setting, getattr(self._input.layer, setting))

    @property
    def _in_view(self) -> list[int]:
        """While the results are hidden, only the slice whose flags and measures are shown."""
        is_shown = any(layer.visible and layer in self._input.viewer.layers for layer in self.layers.values())
        return self._input.slices_in_view() if is_shown else [self._input.visible_slice()]

    def _judge(self, in_view: set[int]) -> None:
        repaired, self._underway = self.results.current(self._input.visible_slice()), []
        if repaired and repaired.flags is None:
            self.worker.start(lambda job: repaired.judged(), lambda judged: self._add(judged, in_view))
        else:
            self.worker.cancel()

    def _add(self, repaired: RepairedSlice, in_view: set[int]) -> None:
        self.results.add(repaired, in_view)
        names = set(self.layers)
        for name in names - set(repaired.images):  # it was another method's
            if (stale := self.layers.pop(name)) in self._input.viewer.layers:
                self._input.viewer.layers.remove(stale)
        for name, image in repaired.images.items():
            self._fit_layer(name, image)
        if names != set(self.layers):
            self.follow_input()
            self.layers_changed.emit()
        self.repaired.emit(repaired)

    def _redraw(self) -> None:
        for layer in self.layers.values():
            layer.refresh(extent=False)

    def _fit_layer(self, name: str, image: np.ndarray) -> None:
        shape, dtype = (
            self._input.leading_shape + image.shape,
            np.dtype(np.uint8) if image.dtype == bool else image.dtype,
        )
        layer = self.layers.get(name)
        if layer is None or (layer.data.shape, layer.data.dtype) != (shape, dtype):
            read, sketch = partial(self._read, name), partial(self._sketch, name, image.shape)
            data = Drawable(shape, dtype, read, sketch, self._input.view)
            if layer is None:
                keywords = self._input.derived(name) | ({"colormap": HEAT} if name == "uncertainty" else {})
                layer = Image(
                    data, rgb=False, visible=False, contrast_limits=(0, 1), projection_mode="none", **keywords
                )
                self.layers[name] = own(layer)
            else:
                layer.data = data
        if name == "uncertainty" and image.max() > self._largest_uncertainty:
            self._largest_uncertainty = float(image.max())
            layer.contrast_limits_range = layer.contrast_limits = (0, self._largest_uncertainty)

    def _read(self, name: str, index: int) -> np.ndarray:
        return self.results.read(index).images[name]

    def _sketch(self, name: str, shape: tuple[int, ...], index: int) -> np.ndarray:
        """A slice's last result; or until there is one the input, so that scrolling does not flash."""
        latest = self.results.latest(index)
        if latest and name in latest.images and latest.images[name].shape == shape:
            return latest.images[name]
        plane = np.zeros(shape, self._input.stack.dtype)
        if name in IN_IMAGE_UNITS and len(self._input.slices_in_view()) == 1:
            plane[: self._input.shape[-2]] = self._input.stack[index]
        return plane
