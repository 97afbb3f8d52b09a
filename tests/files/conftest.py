import numpy as np
import pytest

from napari_oct_repair import read_image


@pytest.fixture
def pixels():
    """Seeded noise of a shape and dtype, in which no two slices or axes are alike."""

    def make(shape=(5, 24, 32), dtype=np.uint8, top=255):
        return (np.random.default_rng(0).random(shape) * top).astype(dtype)

    return make


@pytest.fixture
def reads_as():
    """Checks that a file gives exactly this array, and returns the scan."""

    def check(path, expected, series=None):
        scan = read_image(path, series)
        np.testing.assert_array_equal(np.asarray(scan.data), expected, strict=True)
        assert (scan.data.shape, scan.data.dtype) == (expected.shape, expected.dtype)
        assert len(scan.spacing) == expected.ndim
        return scan

    return check


@pytest.fixture
def refused():
    """Checks that reading a file raises a ValueError that names it and the cause."""

    def check(path, cause="", series=None):
        with pytest.raises(ValueError, match=cause or None) as caught:
            read_image(path, series)
        assert path.name in str(caught.value)

    return check
