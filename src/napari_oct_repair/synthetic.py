"""Synthetic images with known artifacts, for samples, examples and tests."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from .learning.draw import Draw
from .shadows.phantom import eye_phantom
from .shadows.simulate import cross_section
from .stripes.phantom import angiogram_phantom
from .vessels.trees import vessel_diameters


@dataclass(frozen=True)
class Example:
    """An 8-bit image without and with artifacts, the mask of those, and for a B-scan Bruch's membrane."""

    clean: np.ndarray
    damaged: np.ndarray
    mask: np.ndarray
    membrane: np.ndarray | None = None


def striped_angiogram(seed: int = 0, shape: tuple[int, int] = (256, 256)) -> Example:
    """An angiogram with a stripe of 1 to 8 rows in every 64 rows."""
    rng = np.random.default_rng(seed)
    clean = angiogram_phantom(shape, rng, mesh=2.4)
    damaged, mask = clean.copy(), np.zeros(shape, bool)
    for top in range(0, shape[0] - 63, 64):
        start = top + rng.integers(16, 40)
        rows = slice(start, start + rng.integers(1, 9))
        height = rows.stop - rows.start
        floor = rng.uniform(0.42, 0.55, (height, 1)) * rng.gamma(40, 1 / 40, (height, shape[1]))
        damaged[rows], mask[rows] = np.hypot(0.9 * ndimage.uniform_filter1d(clean[rows], 2), floor), True
    return Example(_to_bytes(clean), _to_bytes(damaged), mask)


def shadowed_bscan(seed: int = 0, shape: tuple[int, int] = (256, 384)) -> Example:
    """A B-scan with a vessel shadow 7 to 17 A-lines wide in every 96, except at the fovea."""
    rng, draw = np.random.default_rng(seed), Draw(1, seed)
    vessels = torch.zeros(1, 1, shape[1])
    for left in range(0, shape[1] - 95, 96):
        across = (torch.arange(shape[1]) - left - rng.uniform(25, 70)) / rng.uniform(4, 9)
        vessels += rng.uniform(0.5, 0.7) * cross_section(across, torch.tensor(0.6))
    return _bscans(shape, draw, vessels, torch.ones(1, 1, 1))[0]


def angiogram() -> tuple[np.ndarray, tuple[float, ...]]:
    """The sample angiogram, and its spacing in micrometres."""
    return striped_angiogram(1, (448, 448)).damaged, (6.7, 6.7)


def bscan_volume() -> tuple[np.ndarray, tuple[float, ...]]:
    """The sample volume, and its spacing in micrometres."""
    count, shape, stride = 48, (288, 448), 6
    diameters = vessel_diameters((count * stride, shape[1]), np.random.default_rng(3), 11)
    opacity = ndimage.gaussian_filter(0.65 * np.sqrt(diameters / 11) * (diameters > 3), 1)[::stride, None]
    pit = (-torch.linspace(-4, 4, count).square()).exp()[:, None, None]
    examples = _bscans(shape, _OneEye(count, 5), torch.tensor(opacity, dtype=torch.float32), pit)
    return np.stack([example.damaged for example in examples]), (48.0, 3.9, 8.0)


class _OneEye(Draw):
    """Draws that make a batch the slices of one eye: they share its shape, and differ in speckle."""

    def uniform(
        self, low: float | torch.Tensor = 0, high: float | torch.Tensor = 1, shape: tuple[int, int] = (1, 1)
    ) -> torch.Tensor:
        return low + (high - low) * super().uniform(shape=shape)[:1].expand(self.batch, -1, -1)

    def normal(self, shape: tuple[int, int] = (1, 1)) -> torch.Tensor:
        values = super().normal(shape)
        return values[:1].expand_as(values) if shape[0] == 1 else values


def _bscans(shape: tuple[int, int], draw: Draw, vessels: torch.Tensor, pit: torch.Tensor) -> list[Example]:
    eye = eye_phantom(shape, torch.full_like(pit, min(0.3 * shape[0], 90)), draw, disease=0, vessels=vessels, pit=pit)
    mask = (eye.opacity > 0) & (draw.grid(shape)[0] > eye.start)
    scans = zip(eye.clean.numpy(), eye.shadowed.numpy(), mask.numpy(), eye.membrane[:, 0].numpy(), strict=True)
    return [Example(_to_bytes(clean), _to_bytes(shadowed), *rest) for clean, shadowed, *rest in scans]


def _to_bytes(image: np.ndarray) -> np.ndarray:
    return np.rint(255 * image.clip(0, 1)).astype(np.uint8)
