"""Synthetic angiograms: branching vessels over a capillary mesh, with speckle."""

import numpy as np
from scipy import ndimage

from ..vessels.trees import vessel_diameters


def angiogram_phantom(
    shape: tuple[int, int], rng: np.random.Generator, widest: float = 9, mesh: float = 3
) -> np.ndarray:
    """A clean angiogram from 0 to 1, with vessels up to `widest` pixels and capillaries about 3 * `mesh` apart."""
    diameters = vessel_diameters(shape, rng, widest)
    large = (diameters > 0) * (0.55 + 0.3 * np.minimum(diameters / min(widest, 7), 1))
    perfusion = 1 + 0.15 * _noise(shape, 40, rng)
    flow = np.maximum(large, _capillaries(shape, rng, mesh) * rng.uniform(0.3, 0.6) * perfusion)
    flow = ndimage.gaussian_filter(flow, rng.uniform(0.5, 0.9))
    grain = (rng.uniform(0, 0.6), rng.uniform(0, 0.9))
    speckle = 1 + rng.uniform(0.1, 0.35) * (1.1 - flow) * _noise(shape, grain, rng)
    floor = rng.uniform(0.05, 0.2) * (1 + 0.35 * _noise(shape, grain, rng) + 0.04 * rng.normal(size=(shape[0], 1)))
    return np.hypot(flow * speckle, floor).clip(0, 1).astype(np.float32)


def _capillaries(shape: tuple[int, int], rng: np.random.Generator, mesh: float) -> np.ndarray:
    """The zero lines of two random fields cross to form closed loops."""
    fields = [_noise(shape, mesh * 1.3, rng) for _ in range(2)]
    lines = [np.exp(-((field / (np.hypot(*np.gradient(field)) + 1e-6) / (0.3 * mesh)) ** 2)) for field in fields]
    return np.maximum(*lines) * (1 + 0.3 * _noise(shape, mesh, rng)).clip(0)


def _noise(shape: tuple[int, int], sigma: float | tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return (field - field.mean()) / field.std()
