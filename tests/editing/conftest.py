import numpy as np
import pytest

from napari_oct_repair import ShadowSettings, StripeSettings, synthetic
from napari_oct_repair.editing.opening import survey
from napari_oct_repair.editing.revision import Corrections


@pytest.fixture(scope="session")
def angiograms():
    """The first revision of a short series."""
    stack = np.stack([synthetic.striped_angiogram(seed, (128, 64)).damaged for seed in range(3)])
    return survey(stack, StripeSettings(), Corrections())


@pytest.fixture(scope="session")
def bscans():
    """The first revision of a short volume."""
    scan, rng = synthetic.shadowed_bscan(0).damaged, np.random.default_rng(0)
    stack = (scan + rng.normal(0, 3, (9, *scan.shape))).astype(np.float32)
    return survey(stack, ShadowSettings(), Corrections())
