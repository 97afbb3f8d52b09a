"""What the vessel network learns from.

Simulated angiograms teach it each pixel. Real ones have no known capillaries, so they teach only what is known of
them: their labelled large vessels, that dark gaps are empty and bright tissue is not, and that one eye has one
density however it is shown.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..learning.draw import Draw, soften
from ..learning.filters import resize
from .beds import vascular_beds
from .cut import margin_over_cut
from .network import VesselNetwork
from .simulate import angiograms, uneven_light

Spoil = Callable[[Tensor, Draw], tuple[Tensor, Tensor]]
"""Damages and repairs some pixels of each image. Returns the images, and an expected error that is 0 elsewhere."""

_CROP = (128, 128)
_SCANNED = (*[_CROP] * 9, (96, 96), (80, 80), (56, 56), (128, 64), (72, 128))  # sizes that are enlarged to a crop
_MOST_DRAWN = 400
_REAL_SHARE = 1 / 3  # real crops for each simulated one
_TISSUE_DENSITY = (0.25, 0.42)  # between which the capillaries of bright tissue lie
_REPAIRED_WEIGHT, _DENSITY_WEIGHT = 3.0, 10.0
_EMPTY_WEIGHT = 1.0  # added for a crop of noise alone, where a wrong guess fills the whole image


class VesselLesson:
    """Call it with a step's number for that step's loss.

    Args:
        labelled: Real angiograms from 0 to 1, each with a mask of its large vessels.
        maps: Binary images of whole retinal networks.
    """

    def __init__(
        self,
        network: VesselNetwork,
        labelled: Sequence[tuple[np.ndarray, np.ndarray]],
        maps: Sequence[np.ndarray],
        spoil_simulated: Spoil,
        spoil_real: Spoil,
        draw: Draw,
    ) -> None:
        self.network, self.draw = network, draw
        self.spoil_simulated, self.spoil_real = spoil_simulated, spoil_real
        self.rng = np.random.default_rng(draw.generator.initial_seed())
        self.beds = vascular_beds(maps, min(8 + 5 * len(maps), _MOST_DRAWN), self.rng).to(draw.device)
        self.real = [_real_planes(*pair).to(draw.device) for pair in labelled if min(pair[0].shape) >= max(_CROP)]

    def __call__(self, step: int) -> Tensor:
        self.rng = np.random.default_rng([self.draw.generator.initial_seed(), step])
        shape = _SCANNED[step % len(_SCANNED)]
        return self._simulated_loss(shape) + (_REAL_SHARE * self._real_loss(shape) if self.real else 0)

    def _simulated_loss(self, shape: tuple[int, int]) -> Tensor:
        draw = self.draw
        images, cover = angiograms(self._crops(self.beds, shape, draw), draw)
        images, error = _shown(images, self.spoil_simulated, draw)
        images, cover = images.masked_fill(_outside_field(draw), torch.nan), resize(cover, _CROP)
        # The rest of a scan is lit differently, and is far brighter than a crop without flow.
        emptiness = 1 - (cover.mean((1, 2), keepdim=True) / 0.15).clamp(max=1)
        rest = (0.2 * draw.normal()).exp() * (1 + emptiness * draw.uniform(-3, 4).clamp(min=0))
        cost = _cross_entropy(self.network(images, error, images * rest), cover)
        weights = torch.where(error > 0, _REPAIRED_WEIGHT, 1) * (1 + _EMPTY_WEIGHT * emptiness**4)
        return (cost * weights * ~images.isnan()).mean()

    def _real_loss(self, shape: tuple[int, int]) -> Tensor:
        draw = Draw(math.ceil(self.draw.batch * _REAL_SHARE), int(self.rng.integers(2**31)), self.draw.device)
        plain, *kinds = self._crops(self.real, shape, draw).unbind(1)
        large, wall, tissue, empty = (resize(kind, _CROP) for kind in kinds)
        softness = draw.uniform(-0.5, 0.6).clamp(min=0)
        varied = (soften(plain, softness, softness) * uneven_light(shape, draw)).clamp(0, 1)
        varied, error = _shown(varied ** draw.log_uniform(0.55, 1.6), self.spoil_real, draw)
        logits = self.network(varied, error, varied * (0.2 * draw.normal()).exp())
        plain_logits = self.network(plain)
        as_scanned = resize(plain_logits.sigmoid(), _CROP)
        mask = resize((margin_over_cut(plain_logits.detach(), ~plain.isnan()) > 0).float(), _CROP)
        is_repaired = error > 0

        known = large * F.softplus(-logits) + empty * F.softplus(logits)
        # A label ends where its vessel does, so the pixels beside it are vessel no more often than others.
        known = known + wall * _cross_entropy(logits, torch.full_like(logits, _TISSUE_DENSITY[0])) / 2
        pixels = torch.where(is_repaired, 2 * _REPAIRED_WEIGHT * _cross_entropy(logits, mask), known)

        least, most = _TISSUE_DENSITY
        implausible = _excess(least - as_scanned, tissue) + _excess(as_scanned - most, 1 - large)
        unsteady = _cells(logits.sigmoid() - as_scanned, 32).square()
        return pixels.mean() + _DENSITY_WEIGHT * (implausible + unsteady.mean())

    def _crops(self, tiles: Tensor | Sequence[Tensor], shape: tuple[int, int], draw: Draw) -> Tensor:
        """(batch, planes, *shape), turned and mirrored at random."""
        crops = []
        for index in self.rng.integers(len(tiles), size=draw.batch).tolist():
            tile = tiles[index].mT if self.rng.uniform() < 0.3 else tiles[index]
            top, left = self.rng.integers(np.subtract(tile.shape[1:], shape) + 1).tolist()
            mirrored = [axis for axis in (1, 2) if self.rng.uniform() < 0.5]
            crops.append(tile[:, top : top + shape[0], left : left + shape[1]].flip(mirrored).float())
        return torch.stack(crops)


def _shown(images: Tensor, spoil: Spoil, draw: Draw) -> tuple[Tensor, Tensor]:
    """The images in 8 bits, either enlarged to a crop's size or partly repaired; and the repair's error."""
    if images.shape[1:] == _CROP:
        return spoil((255 * images).round() / 255, draw)
    images = F.interpolate(images[:, None], _CROP, mode="bicubic")[:, 0]
    images = images + draw.uniform(0, 0.008) * draw.normal(_CROP)  # as from compression
    return (255 * images.clamp(0, 1)).round() / 255, torch.zeros_like(images)


def _real_planes(image: np.ndarray, large: np.ndarray) -> Tensor:
    """The image, and masks of its large vessels, the pixels beside them, its bright tissue and its dark gaps."""
    image, large = np.nan_to_num(image).astype(float), large > 0
    near = ndimage.binary_dilation(large, iterations=2)

    def background(sigma: float) -> np.ndarray:
        return ndimage.gaussian_filter(image * ~near, sigma) / (ndimage.gaussian_filter(1.0 * ~near, sigma) + 1e-6)

    fine, coarse, typical = background(3), background(25), np.median(image[~near])
    tissue = ~near & (fine > 0.6 * typical) & (fine > 0.75 * coarse)
    empty = ~near & (fine < 0.45 * typical) & (fine < 0.5 * coarse)
    wall = ndimage.binary_dilation(large) & ~large
    return torch.tensor(np.stack([image, large, wall, tissue, empty]), dtype=torch.float16)


def _outside_field(draw: Draw) -> Tensor:
    """A wedge without data in some crops."""
    row, column = draw.grid(_CROP)
    angle = draw.uniform(0, 2 * np.pi)
    along = (row - _CROP[0] / 2) * angle.sin() + (column - _CROP[1] / 2) * angle.cos()
    return draw.chance(0.08) & (along > draw.uniform(10, 60))


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def _excess(values: Tensor, weights: Tensor) -> Tensor:
    """The mean square of what the values' weighted means in small cells exceed 0 by."""
    totals = _cells(weights, 16)
    return (_cells(values * weights, 16).relu().square() / totals.clamp(min=1e-3)).mean()


def _cells(images: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(images, side)
