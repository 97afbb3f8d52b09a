"""Vascular beds whose every vessel is known, as tiles at the scales that scans have."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage, spatial
from torch import Tensor

from .trees import vessel_diameters

SIDE = 176
_TILES_OF_A_MAP = 10
_SHRINK = (1.6, 9.0)  # a map of 3 mm in 1216 pixels then has pixels of 4 to 22 micrometres
_LARGE = (5.0, 12.0)  # diameters in a map's pixels, over which a vessel goes from a capillary to a large one


def vascular_beds(maps: Sequence[np.ndarray], drawn: int, rng: np.random.Generator) -> Tensor:
    """Tiles cut from binary `maps` of retinal vessels, and `drawn` more with other meshes and wider vessels.

    They are (tiles, 3, SIDE, SIDE). The planes are the share of a pixel that vessels cover, the share that large
    vessels cover, and the cover of a second plexus, which lies outside the slab.
    """
    tiles = [_drawn_bed(rng) for _ in range(drawn)]
    for index, vessels in enumerate(maps):
        planes = _map_planes(np.asarray(vessels) > 0, np.asarray(maps[index - 1]) > 0)
        tiles += [_map_tile(planes, rng) for _ in range(_TILES_OF_A_MAP)]
    return torch.stack(tiles)


def _map_planes(vessels: np.ndarray, other: np.ndarray) -> Tensor:
    diameters = 2 * ndimage.maximum_filter(ndimage.distance_transform_edt(vessels), 9) - 1
    large = vessels * np.interp(diameters, _LARGE, (0, 1))
    behind = _resized(torch.tensor(other.T[None], dtype=torch.float32), vessels.shape)
    return torch.cat([torch.tensor(np.stack([vessels, large]), dtype=torch.float32), behind])


def _map_tile(planes: Tensor, rng: np.random.Generator) -> Tensor:
    """A random square of the map. Where the map is smaller than a tile, it is mirrored."""
    side = round(SIDE * _log_uniform(*_SHRINK, rng))
    for axis in (1, 2):
        while planes.shape[axis] < side:
            planes = torch.cat([planes, planes.flip(axis)], axis)
        planes = planes.narrow(axis, int(rng.integers(planes.shape[axis] - side + 1)), side)
    return _resized(planes, (SIDE, SIDE)).half()


def _drawn_bed(rng: np.random.Generator) -> Tensor:
    """A deep plexus, which is a mesh alone; or a mesh under a tree with vessels up to 70 pixels wide."""
    is_deep = rng.uniform() < 0.4
    spacing = _log_uniform(5, 16, rng) if is_deep else _log_uniform(6, 28, rng)
    width = spacing * rng.uniform(0.14, 0.27)
    mesh, behind = _mesh(spacing, width, rng), _mesh(spacing, width, rng)
    tree, large = np.zeros((2, SIDE, SIDE)) if is_deep else _tree(_log_uniform(max(2 * width, 5), 70, rng), width, rng)
    return torch.tensor(np.stack([np.maximum(mesh, tree), large, behind]), dtype=torch.float16)


def _tree(widest: float, capillary: float, rng: np.random.Generator) -> np.ndarray:
    """The cover of a tree, and of its large vessels. It is grown with a trunk of 16 pixels, and then scaled."""
    trunk = 16
    side = round(SIDE * trunk / widest)
    grown = max(side, 240)
    diameters = vessel_diameters((grown, grown), rng, trunk) * widest / trunk
    planes = np.stack([diameters > 0, np.interp(diameters, (capillary, max(3 * capillary, widest / 2)), (0, 1))])
    # Wide vessels join in a curve, not in a sharp notch.
    planes = planes.clip(ndimage.gaussian_filter(planes[1], 3) > 0.45)
    on_trunk = rng.choice(np.argwhere(diameters > 0.7 * diameters.max()))
    top, left = (on_trunk - side * rng.uniform(0.2, 0.8, 2)).astype(int).clip(0, grown - side)
    smooth = ndimage.gaussian_filter(planes[:, top : top + side, left : left + side], (0, 0.6, 0.6))
    cover, large = _resized(torch.tensor(smooth), (SIDE, SIDE)).numpy()
    sharp = ((cover - 0.5) * max(1.5 * widest / trunk, 1) + 0.5).clip(0, 1)
    return np.stack([sharp, sharp * large / np.maximum(cover, 1e-3)])


def _mesh(spacing: float, width: float, rng: np.random.Generator) -> np.ndarray:
    """Winding capillaries about `spacing` apart: the walls of warped cells, some of which leave the slab."""
    places = np.indices((SIDE, SIDE)) + [rng.uniform(0.1, 0.25) * spacing * _field(spacing / 2, rng) for _ in range(2)]
    stretch = np.array([1, rng.uniform(0.45, 1)])  # cells are often long
    turn = rng.uniform(0, np.pi)
    metric = stretch[:, None] * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    reach = SIDE + 4 * spacing
    seeds = rng.uniform(0, reach, (round(0.7 * (reach / spacing) ** 2), 2)) - 2 * spacing
    seeds, points = seeds @ metric.T, places.reshape(2, -1).T @ metric.T
    distances, nearest = spatial.KDTree(seeds).query(points, 2)
    normals = (seeds[nearest[:, 0]] - seeds[nearest[:, 1]]) @ metric
    to_wall = np.diff(distances**2)[:, 0] / (2 * np.linalg.norm(normals, axis=1))
    half_widths = width / 2 * np.exp(0.15 * _field(spacing, rng))
    cover = (half_widths - to_wall.reshape(SIDE, SIDE) + 0.5).clip(0, np.minimum(2 * half_widths, 1))
    return cover * (4 * (_field(spacing / 3, rng) + rng.uniform(0.6, 2.5))).clip(0, 1)


def _field(sigma: float, rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), sigma, mode="wrap")
    return (field - field.mean()) / field.std()


def _resized(planes: Tensor, shape: tuple[int, ...]) -> Tensor:
    if planes.shape[-1] < shape[-1]:
        return F.interpolate(planes[None], shape, mode="bilinear")[0]
    # Bicubic weights keep a capillary about as sharp as a pixel's own area does.
    return F.interpolate(planes[None], shape, mode="bicubic", antialias=True)[0].clamp(0, 1)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
