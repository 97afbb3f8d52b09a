"""The outlines of the avascular zone and the ETDRS rings."""

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap

from ...stripes.measures import SliceMeasures
from ...vessels.zone import RING_NAMES
from ..source import InputLayer, own

ZONE = len(RING_NAMES) + 1  # the label after the rings'
COLOURS = ["transparent", *["#1fa8ff"] * len(RING_NAMES), "#ff9d00"]


class Outlines:
    """A 2-D layer, which shows those of the slice in view."""

    def __init__(self, source: InputLayer) -> None:
        colours, place = CyclicLabelColormap(COLOURS), source.derived("zone", (-2, -1))
        self.layer = own(Labels(np.zeros(source.shape[-2:], np.uint8), colormap=colours, opacity=1, **place))
        self.layer.contour, self.layer.editable = max(min(source.shape[-2:]) // 250, 1), False

    def show(self, measures: SliceMeasures | None) -> None:
        labels = np.zeros_like(self.layer.data)
        if measures:
            labels[:] = np.where(measures.zone, ZONE, 0 if measures.rings is None else measures.rings)
        if not np.array_equal(self.layer.data, labels):
            self.layer.data = labels
