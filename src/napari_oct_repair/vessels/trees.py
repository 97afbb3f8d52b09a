"""Branching vessels, grown at random."""

import numpy as np
from scipy import ndimage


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
