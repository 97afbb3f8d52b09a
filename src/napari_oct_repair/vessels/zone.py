"""The foveal avascular zone, and the ETDRS rings around it."""

from typing import Any

import numpy as np
from scipy import ndimage

from ..arrays import as_mask
from .measures import as_vessels, steps_of

RING_NAMES = ("fovea", "parafovea", "perifovea")
RING_DIAMETERS = (1.0, 3.0, 6.0)  # millimetres

_SPECK_DENSITY = 0.3  # of the scan's; a vessel pixel in a sparser neighbourhood is a speck, which bounds no zone
_WINDOW = 1.5  # how far that neighbourhood reaches, in distances between vessels
_NECK = 0.55  # of the zone's radius; a narrower opening is a break in the ring of capillaries
_FURTHEST = 3.5  # in radii from its middle; a gap that goes on further is lost signal or perfusion, and no zone
_LEAST_RADIUS = 1.0  # in distances between vessels; a smaller gap is an ordinary mesh
_OFF_CENTRE = 0.25  # of the scan's side; a gap so far from the middle counts for 60% of its radius


def avascular_zone(vessels: Any, field: Any = None) -> np.ndarray:
    """A boolean mask of the foveal avascular zone in a vessel mask, or in each slice of a stack of them.

    The zone is the widest gap near the middle. The mask is empty if no gap stands out from the mesh, or if vessels
    do not enclose it within the scan.

    Args:
        vessels: Not zero in the vessels.
        field: Not zero where the scan has data, such as `result.field`.
    """
    vessels = as_vessels(vessels)
    field = np.ones(vessels.shape, bool) if field is None else as_mask(field, vessels.shape, "field")
    zone = np.zeros(vessels.shape, bool)
    for index in np.ndindex(vessels.shape[:-2]):
        for box in ndimage.find_objects(field[index].view(np.uint8), 1):
            if box:
                zone[index][box] = _zone(vessels[index][box] & field[index][box], field[index][box])
    return zone


def etdrs_rings(zone: Any, spacing: Any) -> np.ndarray:
    """Labels around the middle of an avascular zone: 1 within the circle of 1 mm, 2 out to 3 mm, and 3 out to 6 mm.

    Without a zone, all are 0. `spacing` is in micrometres, as for `measure_vessels`.
    """
    zone, (steps, unit) = as_vessels(zone), steps_of(spacing)
    if unit != "mm":
        raise ValueError("the ETDRS rings are in millimetres, so they need the scan's spacing")
    rings = np.zeros(zone.shape, np.uint8)
    rows, columns = np.ogrid[: zone.shape[-2], : zone.shape[-1]]
    for index in np.ndindex(zone.shape[:-2]):
        if zone[index].any():
            middle = np.argwhere(zone[index]).mean(0)
            distance = np.hypot((rows - middle[0]) * steps[0], (columns - middle[1]) * steps[1])
            rings[index] = (np.digitize(2 * distance, RING_DIAMETERS) + 1) % (len(RING_DIAMETERS) + 1)
    return rings


def _zone(vessels: np.ndarray, field: np.ndarray) -> np.ndarray:
    zone = np.zeros(vessels.shape, bool)
    crossings = np.count_nonzero(vessels[1:] > vessels[:-1]) + np.count_nonzero(vessels[:, 1:] > vessels[:, :-1])
    if not crossings:
        return zone
    area = np.count_nonzero(field)
    mesh = 2 * area / crossings  # the mean distance between vessels along a line
    around = ndimage.uniform_filter(vessels, 2 * round(_WINDOW * mesh) + 1, np.float32)
    walls = vessels & (around > _SPECK_DENSITY * np.count_nonzero(vessels) / area)

    middle, radius = _widest_gap(walls | ~field, max(int(mesh / 3), 1))
    if radius < _LEAST_RADIUS * mesh:
        return zone
    reach = round(_FURTHEST * radius)
    box = tuple(slice(max(place - reach, 0), place + reach + 1) for place in middle)
    gaps = ndimage.distance_transform_edt(~walls[box])
    parts, _ = ndimage.label(gaps > _NECK * radius)
    core = parts == parts[middle[0] - box[0].start, middle[1] - box[1].start]
    found = ndimage.distance_transform_edt(~core) <= _NECK * radius + 0.5
    is_enclosed = not (found[[0, -1]].any() or found[:, [0, -1]].any() or (found & ~field[box]).any())
    zone[box] = found & ~walls[box] & is_enclosed
    return zone


def _widest_gap(walls: np.ndarray, step: int) -> tuple[list[int], float]:
    """The middle and radius of the gap that is widest for its place. Cells of `step` pixels are quicker to search."""
    cells = np.pad(ndimage.maximum_filter(walls, step)[::step, ::step], 1, constant_values=True)
    gaps = step * ndimage.distance_transform_edt(~cells)[1:-1, 1:-1]
    rows, columns = (np.exp(-0.5 * (np.linspace(-0.5, 0.5, size) / _OFF_CENTRE) ** 2) for size in gaps.shape)
    cell = np.unravel_index(np.argmax(gaps * rows[:, None] * columns), gaps.shape)
    return [step * int(index) for index in cell], float(gaps[cell])
