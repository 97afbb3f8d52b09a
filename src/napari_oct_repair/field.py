"""Where in an image the scan is."""

from torch import Tensor


def find_field(images: Tensor) -> Tensor:
    """True where (slices, rows, columns) images hold scan data."""
    return ~images.isnan()
