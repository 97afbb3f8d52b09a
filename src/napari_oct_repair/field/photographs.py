"""A fundus photograph beside or around a scan: bright, free of speckle, and ending at a straight edge."""

import numpy as np

_SAMPLES = 48  # places along each line
_LEAST_WIDTH = 16
_SMOOTHER = 3  # times less grain for its brightness than the scan has
_EDGE_SHARE = 1 / 3  # of the edge's length must show a step


def beside_photograph(image: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """The mask of the rectangle that photographs leave; None if there are none."""
    (left, right), (top, bottom) = _photographs(image, known), _photographs(image.T, known.T)
    if not (left or right or top or bottom):
        return None
    inner = np.zeros(image.shape, bool)
    inner[top : len(image) - bottom, left : image.shape[1] - right] = True
    return inner


def _photographs(image: np.ndarray, known: np.ndarray) -> tuple[int, int]:
    """The columns that a photograph takes on the left and on the right."""
    rows = np.linspace(0, len(image) - 2, _SAMPLES).astype(int)
    is_known = known[rows] & known[rows + 1]
    if not is_known.any():
        return 0, 0
    values, below = (np.where(is_known, image[where], 0).astype(np.float32) for where in (rows, rows + 1))
    grain = np.abs(below - values)
    values = (values - values[is_known].min()) * is_known
    return _width(values, grain), _width(values[:, ::-1], grain[:, ::-1])


def _width(values: np.ndarray, grain: np.ndarray) -> int:
    """Of a photograph on the left, from some rows' brightness above black and their difference from the next."""
    level, roughness = values.mean(0), grain.mean(0)
    speckle = roughness / np.maximum(level, 1e-30)
    typical = np.partition(speckle, 3 * len(speckle) // 4)[3 * len(speckle) // 4]
    is_smooth = (speckle * _SMOOTHER < typical) & (level > 0)
    if is_smooth[: 2 * _LEAST_WIDTH].sum() < _LEAST_WIDTH:
        return 0
    # Lettering roughens a few columns, so take the stretch in which the smooth ones lead by most.
    rough_guess = int(np.cumsum(np.where(is_smooth, 1, -1)).argmax()) + 1
    near = np.arange(max(rough_guess - 4, 1), min(rough_guess + 5, len(level)))
    steps = np.abs(values[:, near] - values[:, near - 1])
    best = steps.mean(0).argmax()
    width = int(near[best])
    is_edge = np.mean(steps[:, best] > max(6 * roughness[:width].mean(), 0.1 * level[:width].mean())) > _EDGE_SHARE
    return width if width >= _LEAST_WIDTH and is_edge and level[:width].mean() > level[width:].mean() else 0
