"""Dark bands are repaired, and tissue that has no flow is never brightened."""

import numpy as np
import pytest
from scipy import ndimage

from napari_oct_repair import correct_stripes, detect_stripes
from napari_oct_repair.synthetic import striped_angiogram

ROW, COLUMN = np.indices((256, 256))


def dimmed(image, loss, floor=14):
    """Where all is lost, only the noise floor is left."""
    noise = np.random.default_rng(0).normal(floor, 3, image.shape)
    return np.rint(image + loss * (noise - image)).clip(0, 255).astype(np.uint8)


def rms(a, b, where):
    return np.sqrt(np.square(a.astype(float) - b)[where].mean())


@pytest.mark.parametrize(("first", "width", "loss"), [(100, 3, 0.8), (60, 20, 0.5), (150, 40, 0.75), (0, 16, 0.7)])
def test_a_dark_band_is_found_and_repaired(first, width, loss):
    clean, band = striped_angiogram(width).clean, (first <= ROW) & (first + width > ROW)
    damaged = dimmed(clean, loss * band)
    result = correct_stripes(damaged)

    assert result.defects[band].all() and result.defects[:, 0].sum() <= width + 2
    assert rms(result.restored, clean, band) < 0.4 * rms(damaged, clean, band)
    assert result.restored[band].mean() == pytest.approx(clean[band].mean(), rel=0.12)
    assert ("long dark band" in result.flags) == (width > 12)
    assert not result.lost.any()


def test_a_band_that_fades_in_is_found_along_either_axis():
    damaged = dimmed(striped_angiogram(0).clean, 0.8 * np.clip((ROW - 80) / 50, 0, 1) * (ROW < 130))
    found = detect_stripes(damaged)
    assert found[105:130].all() and not found[:75].any() and not found[132:].any()
    assert np.array_equal(detect_stripes(damaged.T), found.T)


WAVE = 9 * np.sin(COLUMN / 23) + 4 * np.sin(COLUMN / 7)
WITHOUT_FLOW = {
    "avascular zone": np.hypot(ROW - 128, COLUMN - 128) < 35,
    "enlarged zone": np.hypot(ROW - 128, (COLUMN - 128) / 1.6) < 70,
    "half of the retina": ROW > 140 + WAVE,
    "belt right across": np.abs(ROW - 100 - WAVE) < 18,
    "quadrant": (ROW > 128) & (COLUMN > 150),
    "patches": ndimage.gaussian_filter(np.random.default_rng(1).normal(size=ROW.shape), (9, 20)) > 0.008,
}


@pytest.mark.parametrize("name", WITHOUT_FLOW)
@pytest.mark.parametrize("seed", range(2))
def test_tissue_without_flow_is_left_as_it_is(name, seed):
    image = dimmed(striped_angiogram(seed).clean, ndimage.gaussian_filter(WITHOUT_FLOW[name].astype(float), 1.5))
    result = correct_stripes(image)
    assert not result.defects.any() and np.array_equal(result.restored, image)


@pytest.mark.parametrize("seed", range(3))
def test_the_avascular_zone_stays_empty_under_a_band_that_crosses_it(seed):
    zone, band = WITHOUT_FLOW["avascular zone"], (ROW >= 118) & (ROW < 134)
    clean = dimmed(striped_angiogram(seed).clean, zone)
    result = correct_stripes(dimmed(clean, 0.7 * band))

    inside = band & ndimage.binary_erosion(zone, iterations=3)
    assert result.defects[band].all()
    assert result.restored[inside].mean() - clean[inside].mean() < 0.1 * clean[band & ~zone].mean()
    assert result.vessels[inside].mean() < 0.02


@pytest.mark.parametrize("kind", ["black", "noise", "white"])
def test_lines_without_signal_are_flagged_and_not_measurable(kind):
    clean, band = striped_angiogram(2).clean, (ROW >= 100) & (ROW < 110)
    spoilt = {"black": 0, "noise": dimmed(clean, 1), "white": 255}[kind]
    result = correct_stripes(np.where(band, spoilt, clean).astype(np.uint8))
    assert "lines without signal" in result.flags
    assert np.array_equal(result.lost, band) and np.array_equal(result.measurable, ~band)
