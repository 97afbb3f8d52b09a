"""Tissue whose capillaries are too fine for the scan. It looks like noise, and so like lost perfusion in the mask."""

import numpy as np

_CELLS = 16  # along each side
_LEAST_CELL = 12  # pixels; in a smaller one, an ordinary mesh can leave no vessel
_EMPTY, _PERFUSED = 0.04, 0.15  # densities of a cell


def unresolved_share(image: np.ndarray, vessels: np.ndarray, field: np.ndarray) -> float:
    """The share of the field without vessels that is nearer in brightness to perfused tissue than to the darkest."""
    starts = [np.arange(0, size, max(size // _CELLS, _LEAST_CELL)) for size in image.shape]

    def cell_sums(plane: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(np.where(field, plane, 0), starts[1], 1, float), starts[0], 0)

    areas = cell_sums(field)
    is_whole = areas > areas.max() / 2
    if not is_whole.any():
        return 0.0
    density, brightness = (cell_sums(plane)[is_whole] / areas[is_whole] for plane in (vessels, image))
    is_perfused = density > _PERFUSED
    perfused = np.median(brightness[is_perfused]) if is_perfused.any() else brightness.min()
    return float(np.mean((density < _EMPTY) & (brightness > (brightness.min() + perfused) / 2)))
