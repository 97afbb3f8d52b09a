"""Values that are no measurement: NaN, infinity, a marker such as -9999, and a dead pixel's."""

import numpy as np

_GAP = 4  # a marker lies this many times the range of all other values away from them
_RARE = 1e-3  # share of the pixels; a bright value that is more common may be saturated signal
_STEP = 7  # between the pixels of the quick look


def has_data(image: np.ndarray) -> np.ndarray:
    known = np.isfinite(image) if image.dtype.kind == "f" else np.ones(image.shape, bool)
    values = image.ravel() if known.all() else image[known]
    if not values.size:
        return known
    least, greatest = values.min(), values.max()
    if not _outliers(values[::_STEP], least, greatest):
        return known
    for value in _outliers(values, least, greatest):
        is_marked = image == value
        if is_marked.mean() < _RARE or value == least < 0:
            known &= ~is_marked
    return known


def _outliers(values: np.ndarray, least: np.number, greatest: np.number) -> list[np.number]:
    """Which of the two extremes lie far from the values between them."""
    inner = values[(values > least) & (values < greatest)]
    if not inner.size:
        return []
    low, high = float(inner.min()), float(inner.max())
    gaps = (least, low - float(least)), (greatest, float(greatest) - high)
    return [value for value, gap in gaps if gap > _GAP * (high - low) > 0]
