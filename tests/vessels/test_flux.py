import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_oct_repair import correct_stripes, vessel_mask
from napari_oct_repair.synthetic import striped_angiogram
from napari_oct_repair.vessels.flux import vessel_contrast


def test_one_threshold_holds_over_a_stack_and_can_be_locked():
    clean = striped_angiogram(0).clean.astype(np.float32)
    series = correct_stripes(np.stack([clean, clean, clean / 8]), vessel_method="flux")
    assert series.vessels[2].mean() < 0.7 * series.vessels[0].mean()
    assert np.array_equal(vessel_mask(clean / 8, threshold=series.threshold), series.vessels[2])


@pytest.mark.parametrize(("width", "scales"), [(1, (1, 4)), (6, (3, 12)), (40, (3, 40))])
def test_the_vessel_mask_covers_a_vessel_and_little_else(width, scales):
    row, column = np.indices((256, 256))
    distance = np.abs(row - 0.4 * column - 80) / np.hypot(1, 0.4)
    image = 100.0 * (distance <= width / 2) + np.random.default_rng(0).normal(0, 0.5, row.shape)
    mask = vessel_mask(image, narrowest_vessel=scales[0], widest_vessel=scales[1], threshold=4)[30:-30, 30:-30]
    distance = distance[30:-30, 30:-30]
    assert mask[distance <= 0.45 * width].mean() > 0.98
    assert not mask[distance > width / 2 + 2.5].any()


@pytest.mark.parametrize("width", [16, 25, 40])
@pytest.mark.parametrize("slope", [0, 0.4, 1])
def test_a_wide_vessel_is_solid_by_default_and_spares_the_capillaries_beside_it(width, slope):
    row, column = np.indices((256, 256))
    distance = np.abs(row - 128 - slope * (column - 128)) / np.hypot(1, slope)
    capillaries = (distance > width / 2 + 8) & (np.abs(distance % 12 - 6) < 1.5)
    image = 50 + 120.0 * (distance <= width / 2) + 25 * capillaries + np.random.default_rng(0).normal(0, 6, row.shape)
    mask, inner = vessel_mask(image, vessel_method="flux"), np.s_[40:-40, 40:-40]
    assert mask[inner][distance[inner] < width / 2 - 1].all()
    assert mask[capillaries].mean() > 0.9
    assert not (mask & ~vessel_mask(image, widest_vessel=12))[distance > width / 2 + 2].any()


@pytest.mark.parametrize("threshold", [None, 0])
@pytest.mark.parametrize("dark", [np.s_[:0], np.s_[:, :90], np.s_[80:170]])
def test_tissue_is_not_filled_beside_darkness_nor_at_a_low_threshold(dark, threshold):
    image = striped_angiogram(1).clean
    image[dark] = 0
    filled, plain = (
        vessel_mask(image, vessel_method="flux", threshold=threshold, widest_vessel=widest) for widest in (40, 12)
    )
    assert (filled & ~plain).mean() < 0.02


def test_the_filter_is_the_flux_of_the_gradient_into_a_circle():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 2)
    radius, angles = 3, np.linspace(0, 2 * np.pi, 90, endpoint=False)
    normals = np.array([np.sin(angles), np.cos(angles)])
    gradients = [ndimage.gaussian_filter(image, 0.45 * 2 * radius, order) for order in ((1, 0), (0, 1))]
    contrast = vessel_contrast(torch.tensor(image[None], dtype=torch.float32), 2 * radius, 2 * radius)[0]
    for point in ((40, 50), (30, 33), (60, 47)):
        on_circle = [ndimage.map_coordinates(g, np.array(point)[:, None] + radius * normals) for g in gradients]
        along, across = np.linalg.eigvalsh(-(on_circle @ normals.T) / len(angles))
        assert contrast[point] == pytest.approx(8 * (across + 0.5 * min(along, 0)), abs=2e-4)
