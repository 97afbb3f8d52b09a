"""Synthetic angiograms: branching vessels over a capillary mesh, with speckle."""

import numpy as np
from scipy import ndimage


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


def vessel_diameters(shape: tuple[int, int], rng: np.random.Generator, widest: float) -> np.ndarray:
    """Trees that grow in from the border: at each pixel, the diameter of the vessel there, or 0."""
    diameters, middle = np.zeros(shape), np.array(shape) / 2
    angles = rng.uniform(0, 2 * np.pi) + np.arange(5) * 2 * np.pi / 5
    roots = [(middle * (1 - _heading(a) / abs(_heading(a)).max()), a + rng.normal(0, 0.4)) for a in angles]
    branches = [(point, angle, widest * rng.uniform(0.6, 1)) for point, angle in roots]
    while branches:
        point, angle, diameter = branches.pop(int(np.argmax([branch[2] for branch in branches])))
        steps = int(rng.uniform(0.5, 1.5) * (14 + 2.5 * diameter))
        turns = angle + np.cumsum(ndimage.gaussian_filter1d(rng.normal(0, 0.13 / diameter**0.6, steps), 2))
        path = point + np.cumsum(_heading(turns).T, 0)
        ahead = np.rint(path[steps // 2 :]).astype(int).clip(0, np.array(shape) - 1)
        is_crowded = diameters[tuple(ahead.T)].any() and rng.uniform() < 0.85
        if is_crowded and diameter < widest / 2:
            continue
        _stamp(diameters, path, diameter)
        if diameter > max(1.2, widest / 12) and (abs(path[-1] - middle) < middle).all():
            share, side = rng.uniform(0.08, 0.3), rng.choice([-1, 1])
            branches.append((path[-1], turns[-1] - side * share * 0.7, diameter * (1 - share) ** 0.4))
            branches.append((path[-1], turns[-1] + side * rng.uniform(0.7, 1.4), diameter * share**0.45))
    return diameters


def _heading(angle: np.ndarray) -> np.ndarray:
    return np.array([np.sin(angle), np.cos(angle)])


def _stamp(diameters: np.ndarray, path: np.ndarray, diameter: float) -> None:
    reach = int(diameter / 2) + 1
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    pixels = np.rint(path).astype(int)[:, None] + offsets
    within = np.linalg.norm(pixels - path[:, None], axis=-1) <= max(diameter / 2, 0.6)
    where = tuple(pixels[within & ((pixels >= 0) & (pixels < diameters.shape)).all(-1)].T)
    diameters[where] = np.maximum(diameters[where], diameter)


def _capillaries(shape: tuple[int, int], rng: np.random.Generator, mesh: float) -> np.ndarray:
    """The zero lines of two random fields cross to form closed loops."""
    fields = [_noise(shape, mesh * 1.3, rng) for _ in range(2)]
    lines = [np.exp(-((field / (np.hypot(*np.gradient(field)) + 1e-6) / (0.3 * mesh)) ** 2)) for field in fields]
    return np.maximum(*lines) * (1 + 0.3 * _noise(shape, mesh, rng)).clip(0)


def _noise(shape: tuple[int, int], sigma: float | tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return (field - field.mean()) / field.std()
