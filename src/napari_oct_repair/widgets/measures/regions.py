"""The regions of a Shapes or Labels layer, on the pixels of the image that is measured."""

import numpy as np
from napari.layers import Labels, Layer, Shapes
from skimage.draw import polygon

from ...arrays import Stack
from ...plugin.calibration import scan_of
from ..source import InputLayer, is_users

ELLIPSE_CORNERS = 180


def may_hold_regions(layer: Layer) -> bool:
    return isinstance(layer, Shapes | Labels) and is_users(layer)


def regions_of(layer: Layer, image: InputLayer) -> Stack:
    """A number for each region. Shapes, and labels without slices, serve every slice."""
    shape = image.stack.shape
    labels = _drawn(layer, image)[None] if isinstance(layer, Shapes) else scan_of(layer).stack
    if labels.shape == shape:
        return labels
    if labels.shape != (1, *shape[1:]):
        raise ValueError(f"The regions have shape {layer.data.shape}, but the image has shape {image.shape}.")
    return np.broadcast_to(labels, shape)


def _drawn(shapes: Shapes, image: InputLayer) -> np.ndarray:
    """Shapes are numbered from 1 as they were drawn. Where they overlap the smaller wins, so circles make rings."""
    size = image.stack.shape[1:]
    areas = {}
    for number, (corners, kind) in enumerate(zip(shapes.data, shapes.shape_type, strict=True), 1):
        if kind not in ("line", "path"):
            outline = np.array([_on_image(corner, shapes, image.layer) for corner in corners])
            rows, columns = (_ellipse(outline) if kind == "ellipse" else outline).T
            areas[number] = polygon(rows, columns, size)
    labels = np.zeros(size, np.uint16)
    for number in sorted(areas, key=lambda number: -len(areas[number][0])):
        labels[areas[number]] = number
    return labels


def _on_image(point: np.ndarray, shapes: Shapes, image: Layer) -> np.ndarray:
    world = (*[0] * image.ndim, *shapes.data_to_world(point))
    return image.world_to_data(world[-image.ndim :])[-2:]


def _ellipse(box: np.ndarray) -> np.ndarray:
    """The outline of the ellipse within these four corners."""
    turns = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)[:, None]
    return box.mean(axis=0) + (np.cos(turns) * (box[1] - box[0]) + np.sin(turns) * (box[3] - box[0])) / 2
