import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_oct_repair import StripeSettings, correct_stripes, detect_stripes, project, vessel_mask
from napari_oct_repair.artifacts import load_model
from napari_oct_repair.learning.course import gated
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.learning.model import Model
from napari_oct_repair.stripes.paper import PaperSegmenter
from napari_oct_repair.stripes.parts import PARTS
from napari_oct_repair.stripes.simulate import adbma, shift_gaze
from napari_oct_repair.synthetic import striped_angiogram


def rms(a, b, where):
    return np.sqrt(np.square(a.astype(float) - b)[where].mean())


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def with_stripe(image, rows, floor=115):
    damaged, mask = image.copy(), np.zeros(image.shape, bool)
    speckle = np.random.default_rng(0).normal(floor, floor / 7, image[rows].shape)
    damaged[rows], mask[rows] = np.hypot(image[rows], speckle).clip(0, 255), True
    return damaged, mask


@pytest.mark.parametrize("seed", range(4))
def test_stripes_are_found_and_repaired(seed):
    example = striped_angiogram(seed)
    result = correct_stripes(example.damaged)

    assert result.defects[example.mask].all()
    assert not result.defects[~ndimage.binary_dilation(example.mask, iterations=2)].any()
    assert rms(result.restored, example.clean, example.mask) < 0.35 * rms(example.damaged, example.clean, example.mask)
    truth = vessel_mask(example.clean)[example.mask]
    assert dice(result.vessels[example.mask], truth) > dice(vessel_mask(example.damaged)[example.mask], truth) + 0.08
    assert np.array_equal(result.enhanced, np.where(result.vessels, result.restored, 0))


@pytest.mark.parametrize("seed", range(6))
def test_a_clean_image_comes_back_unchanged(seed):
    clean = striped_angiogram(seed).clean
    result = correct_stripes(clean)
    assert not result.defects.any() and np.array_equal(result.restored, clean)


def test_a_horizontal_vessel_and_the_avascular_zone_are_not_stripes():
    image = striped_angiogram(2).clean
    row, column = np.indices(image.shape)
    image[np.abs(row - 60 - 5 * np.sin(column / 45)) < 3] = 225
    image[np.hypot(row - 150, column - 128) < 40] //= 4
    assert not detect_stripes(image).any()


@pytest.mark.parametrize("rows", [slice(0, 3), slice(100, 101), slice(90, 122), slice(240, 256)])
def test_stripes_of_any_width_and_at_the_border(rows):
    clean = striped_angiogram(5).clean
    damaged, mask = with_stripe(clean, rows)
    result = correct_stripes(damaged)
    assert result.defects[mask].all()
    assert abs(result.restored[mask].mean() - clean[mask].mean()) < 9


def test_a_blink_is_filled_but_black_padding_is_not():
    clean = striped_angiogram(5).clean
    image = clean.copy()
    image[:12], image[100:104] = 0, 0
    result = correct_stripes(image)
    assert not result.defects[:12].any()
    assert abs(result.restored[100:104].mean() - clean[100:104].mean()) < 12


def test_vertical_stripes_get_the_same_repair():
    example = striped_angiogram(1, (192, 256))
    for mask in (None, example.mask):
        upright, turned = (
            correct_stripes(example.damaged, mask),
            correct_stripes(example.damaged.T, mask if mask is None else mask.T),
        )
        assert (upright.axis, turned.axis) == ("rows", "columns")
        assert np.abs(turned.restored.T.astype(int) - upright.restored).max() <= 1


def test_crossed_stripes_are_each_repaired_along_their_own_lines():
    example = striped_angiogram(1)
    damaged, columns = (array.T for array in with_stripe(example.damaged.T, slice(100, 106)))
    restored = correct_stripes(damaged, example.mask | columns).restored
    for part in (example.mask, columns):
        assert rms(restored, example.clean, part) < 0.4 * rms(damaged, example.clean, part)


def test_vessel_density_is_unbiased_in_wide_stripes():
    counts = []
    for seed in range(6):
        clean = striped_angiogram(seed).clean
        damaged, mask = with_stripe(clean, slice(100, 128))
        counts.append((correct_stripes(damaged, mask).vessels[mask].sum(), vessel_mask(clean)[mask].sum()))
    assert np.divide(*np.sum(counts, 0)) == pytest.approx(1, abs=0.05)


def test_uncertainty_follows_the_error_and_is_high_where_nothing_is_left():
    clean = striped_angiogram(3).clean
    damaged, narrow = with_stripe(clean, slice(20, 24))
    wide = np.zeros_like(narrow)
    damaged[90:190], wide[90:190] = 0, True
    result = correct_stripes(damaged, narrow | wide)
    for part in (narrow, wide):
        assert result.uncertainty[part].mean() == pytest.approx(
            abs(result.restored - clean.astype(int))[part].mean(), rel=0.4
        )
    assert result.uncertainty[wide].mean() > 1.5 * result.uncertainty[narrow].mean()
    assert abs(result.restored[wide].mean() - clean[wide].mean()) < 20


def grain(rows):
    return np.median(np.abs(rows - ndimage.gaussian_filter1d(rows.astype(float), 2, axis=1)))


@pytest.mark.parametrize("seed", range(3))
def test_a_strong_stripe_keeps_its_own_detail_and_leaves_no_smooth_band(seed):
    clean, rows = striped_angiogram(seed).clean, slice(100, 108)
    damaged, mask = clean.copy(), np.zeros(clean.shape, bool)
    damaged[rows], mask[rows] = np.random.default_rng(seed).normal(170, 25, (8, 256)).clip(0, 255), True
    smooth, kept = (correct_stripes(damaged, mask, **settings) for settings in ({"detail": 0}, {}))

    beside = grain(clean[np.r_[94:100, 108:114]])
    assert max(1.3 * grain(smooth.restored[rows]), 0.55 * beside) < grain(kept.restored[rows]) < beside
    added = (kept.restored.astype(float) - smooth.restored)[mask]
    assert np.corrcoef(added, damaged[mask])[0, 1] > 0.5 and abs(added.mean()) < 1
    assert kept.uncertainty[mask].mean() > smooth.uncertainty[mask].mean()


def test_the_detail_leaves_intact_rows_and_the_vessel_mask_alone():
    example = striped_angiogram(1)
    smooth, kept = (correct_stripes(example.clean, example.mask, detail=share).restored for share in (0, 1))
    assert rms(smooth, kept, example.mask) < 1
    assert np.array_equal(*(correct_stripes(example.damaged, detail=share).vessels for share in (0, 1)))


@pytest.mark.parametrize("value", [0, 255])
def test_no_detail_is_added_to_rows_that_hold_none(value):
    image = striped_angiogram(0).clean
    mask = np.zeros(image.shape, bool)
    image[100:108], mask[100:108] = value, True
    assert np.array_equal(*(correct_stripes(image, mask, detail=share).restored for share in (0, 1)))


@pytest.mark.parametrize("distance", [3, 6])
def test_vessels_that_a_saccade_displaced_are_joined(distance):
    (row, column), centres, joined = np.indices((64, 256)), np.array([30, 75, 110, 170, 215]), []
    mask = (row >= 30) & (row < 35)
    for seed in range(12):
        rng, shift = np.random.default_rng(seed), distance * (-1) ** seed
        is_vessel = (np.abs(column - shift * (row >= 30) - centres[:, None, None]) < 2).any(0)
        image = np.where(is_vessel, 210, 55) + ndimage.gaussian_filter(rng.normal(0, 40, row.shape), 0.7)
        image[mask] = rng.normal(150, 15, mask.sum())
        pieces, _ = ndimage.label(correct_stripes(image, mask).restored > 130, np.ones((3, 3)))
        assert len(set(pieces[20, centres]) - {0}) == len(centres)
        joined += list(pieces[20, centres] == pieces[44, centres + shift])
    assert np.mean(joined) > 0.92


@pytest.mark.parametrize("seed", range(3))
def test_a_simulated_saccade_moves_each_side_as_a_whole(seed):
    draw, place = Draw(64, seed), torch.arange(40.0 * 96).view(1, 40, 96).expand(64, -1, -1)
    moved = shift_gaze(place, torch.full((64, 1, 1), 19.5), torch.full((64, 1, 1), 6), draw)
    sideways = (moved - place) % 96
    for side in (sideways[:, :16], sideways[:, 24:]):
        assert (side == side[:, :1, :1]).all()
    assert (sideways[:, 0, 0] != sideways[:, -1, 0]).float().mean() > 0.6


def test_the_users_vessel_mask_is_continued_in_its_own_style():
    example = striped_angiogram(0)
    large_only = ndimage.gaussian_filter(example.clean.astype(float), 1) > 130
    vessels = correct_stripes(example.damaged, example.mask, vessels=255 * (large_only | example.mask)).vessels
    assert np.array_equal(vessels[~example.mask], large_only[~example.mask])
    assert dice(vessels[example.mask], large_only[example.mask]) > 0.8


def test_a_model_file_of_the_first_release_keeps_its_own_detector_and_finds_dark_bands(tmp_path):
    model, shipped = Model("stripes", PARTS), load_model(StripeSettings(device="cpu"))
    model.renew("detector", gated(16, 32, 32))  # untrained, so it finds nothing
    for name in ("restorer", "segmenter"):
        model.borrow(name, shipped)
    model.save(path := tmp_path / "first.safetensors")

    clean = striped_angiogram(0).clean
    image, _ = with_stripe(clean, slice(40, 44))
    image[150:170] //= 3
    result = correct_stripes(image, model=path)
    assert np.flatnonzero(result.defects.any(1)).tolist() == list(range(150, 170))
    assert "long dark band" in result.flags


def test_adbma_lifts_the_dark_pixels_and_keeps_the_brightest():
    clean = torch.rand(1, 200, 200, generator=torch.Generator().manual_seed(0))
    striped = adbma(clean, Draw(1), vary=False)
    assert striped[clean < 0.09].min() > 0.29 and striped[clean < 0.09].max() < 0.51
    assert striped[(clean - 0.475).abs() < 0.02].mean() == pytest.approx(0.7, abs=0.02)
    assert striped.max() == clean.max()


def test_the_papers_network_has_its_published_size():
    assert sum(weight.numel() for weight in PaperSegmenter().parameters()) == 134_093


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("mode", ["max", "mean"])
def test_projection_of_a_slab(axis, mode):
    volume = np.random.default_rng(axis).integers(0, 4096, (7, 8, 9), np.uint16)
    expected = getattr(volume.take(range(2, 6), axis), mode)(axis)
    assert np.allclose(project(volume, mode, axis=axis, start=2, stop=6), expected)


def test_a_raw_volume_is_repaired_en_face():
    example = striped_angiogram(0, (128, 128))
    volume = np.stack([example.damaged // 2, example.damaged, np.full_like(example.damaged, 255)], 1)
    result = correct_stripes(volume, projection="max", slab_stop=2)
    assert np.array_equal(result.restored, correct_stripes(example.damaged).restored)
    with pytest.raises(ValueError, match="slab"):
        correct_stripes(volume, projection="max", slab_stop=9)
