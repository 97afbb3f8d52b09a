"""Volumes of B-scans: what slices tell each other, the view from above, and corrections of the membrane."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_oct_repair import ShadowSettings, correct_shadows
from napari_oct_repair.artifacts import open_repair
from napari_oct_repair.shadows.corrections import carry, redraw
from napari_oct_repair.shadows.enface import Slab
from napari_oct_repair.shadows.volume import steady
from napari_oct_repair.supplied import Supplied
from napari_oct_repair.synthetic import shadowed_bscan

ALONG, FINE, LESION = np.s_[7, 20:110], np.s_[:, 289:292], np.s_[2:5, 220:236]


@pytest.fixture(scope="module")
def eye():
    """Fifteen slices without and with shadows. A large vessel turns to run along one, and a fine one crosses all."""
    example, rng = shadowed_bscan(0), np.random.default_rng(0)
    depth = np.arange(256)[:, None] - example.membrane
    tissue = ndimage.gaussian_filter(example.clean.astype(float), (0.7, 2))
    mottle = 1 + 0.4 * ndimage.gaussian_filter(rng.normal(size=(15, 1, 384)), (1.5, 0, 3))
    clean = tissue * np.where(depth > -14, mottle, 1) + rng.normal(0, 7, (15, 256, 384))
    clean[LESION[0], :, LESION[1]] *= np.where(np.abs(depth[:, LESION[1]] + 6) < 6, 0.55, 1)
    opacity = np.zeros((15, 384))
    opacity[:8, 10:22] = opacity[7:, 108:120] = 0.55
    opacity[ALONG], opacity[FINE] = 0.4, 0.2
    loss = ndimage.gaussian_filter1d(opacity, 1)[:, None] * ((depth + 58) / 8).clip(0, 1)
    return clean, clean - loss * (clean - np.percentile(tissue, 10))


@pytest.fixture(scope="module")
def repair(eye):
    repair = open_repair(eye[1], ShadowSettings())
    repair.survey()
    return repair


@pytest.fixture(scope="module")
def result(repair):
    return repair.repair()


def test_the_whole_vessel_tree_leaves_the_view_from_above_and_a_lesion_stays(eye, result):
    true = result.slab.mean(eye[0], result.field, result.surface, result.membrane)
    for vessel in (ALONG, FINE):
        assert abs((true - result.en_face)[vessel].mean()) < 0.25 * (true - result.en_face_before)[vessel].mean()
    assert result.en_face[LESION].mean() == pytest.approx(true[LESION].mean(), rel=0.03)


def test_a_slice_keeps_its_own_speckle(eye, result):
    restored, clean = (np.diff(scans[:, :, ALONG[1]], axis=1)[:, -30:] for scans in (result.restored, eye[0]))
    own, neighbour = (np.corrcoef(restored[7].ravel(), clean[index].ravel())[0, 1] for index in (7, 6))
    assert own > 0.8 and abs(neighbour) < 0.2


def test_a_slice_comes_out_the_same_alone_and_with_the_detected_mask_given(repair, result):
    alone = repair.with_supplied(Supplied(mask=result.defects)).repair(slice(7, 8))
    assert np.allclose(alone.restored, result.restored[7:8], atol=1.5)


def test_intact_tissue_under_a_mask_is_not_levelled_against_its_neighbours(eye, repair):
    mask = np.zeros(eye[1].shape, bool)
    mask[3, 100:, 222:234] = True
    restored = repair.with_supplied(Supplied(mask=mask)).repair(slice(3, 4)).restored[0]
    single = correct_shadows(eye[1][3], mask[3]).restored
    assert np.abs(restored - single)[mask[3]].mean() < np.abs(single - eye[1][3])[mask[3]].mean() + 1


@pytest.mark.parametrize("seeds", [range(6), [1] * 6], ids=["unrelated", "copies"])
def test_other_stacks_give_what_their_scans_give_alone(seeds):
    scans = np.stack([shadowed_bscan(seed).damaged for seed in seeds])
    together = correct_shadows(scans)
    for index in (1, 3):
        alone = correct_shadows(scans[index])
        assert np.array_equal(together.defects[index], alone.defects)
        assert np.allclose(together.membrane[index], alone.membrane, atol=0.01)
        assert np.abs(together.restored[index] - alone.restored.astype(int)).max() <= 2


def test_a_slice_that_strays_follows_its_neighbours_but_eye_movement_stays():
    x = torch.linspace(-1, 1, 200)
    true = 100 + 20 * x**2 + torch.tensor([0, 9, -14, 3, 5])[:, None] + torch.tensor([0, 4, -6, 2, 0])[:, None] * x
    strayed = true.clone()
    strayed[2, 90:110] -= 12
    assert torch.allclose(steady(true), true)
    assert (steady(strayed) - true)[:, 95:105].abs().max() < 1


def test_correcting_one_membrane_changes_no_other_slice(repair, result):
    given = np.full((15, 384), np.nan)
    given[6] = result.membrane[6] + 40
    edited = repair.with_supplied(Supplied(membrane=given)).repair(slice(5, 8))
    assert np.allclose(edited.membrane[1], given[6])
    for name in ("membrane", "defects", "restored", "flattened", "en_face"):
        assert np.allclose(getattr(edited, name)[::2], getattr(result, name)[5:8:2], atol=1.5), name
    row = repair.flat_frame[0]
    assert np.array_equal(
        edited.flattened[1, row], edited.restored[1, np.rint(edited.membrane[1]).astype(int), range(384)]
    )


def test_corrections_carry_through_the_repair(repair, result):
    given = np.full((15, 384), np.nan)
    given[[2, 6], 100:200] = result.membrane[[2, 6], 100:200] + np.array([[6], [14]])
    moved = repair.with_supplied(Supplied(membrane=given)).membrane - result.membrane
    assert moved[:8, 100:200].mean(1) == pytest.approx([0, 0, 6, 8, 10, 12, 14, 0], abs=0.5)
    assert not moved[:, 200:].any()


def test_carried_corrections_follow_the_eyes_movement_and_not_the_fault():
    x = np.linspace(-1, 1, 200)
    true = 100 + 20 * x**2 + np.array([0, 9, -14, 3, 5])[:, None] + np.array([0, 4, -6, 2, 0])[:, None] * x
    found = true - np.array([8, 25, 3, 17, 10])[:, None] * (np.abs(x) < 0.2)
    given = np.where(np.isin(range(5), (0, 4))[:, None], true, np.nan)
    assert np.allclose(carry(found, given, np.ones(4, bool)), true, atol=0.01)
    assert np.array_equal(carry(found, given, np.array([True, False, True, True]))[1:4], found[1:4])


def test_corrections_in_different_places_do_not_carry():
    found, given = np.full((4, 100), 50.0), np.full((4, 100), np.nan)
    given[0, 10:30], given[3, 60:80] = 60, 40
    assert np.array_equal(carry(found, given, np.ones(3, bool))[1:3], found[1:3])


@pytest.mark.parametrize("seed", range(20))
def test_moving_one_point_makes_no_spike(seed):
    rng = np.random.default_rng(seed)
    line = 200 + rng.uniform(-0.2, 0.2) * np.arange(512)
    column, shift = rng.choice([0, 511, *rng.integers(512, size=6)]), rng.uniform(-40, 40)
    moved = redraw(line, column, line[column] + shift) - line
    assert moved[column] == pytest.approx(shift) and np.abs(moved).max() < 1.02 * abs(shift)
    assert np.abs(np.diff(moved)).max() < 0.35 and not moved[np.abs(np.arange(512) - column) > 200].any()


def test_points_placed_before_stay_where_they_are():
    line = redraw(np.full(512, 200.0), 250, 220)
    again = redraw(line, 280, 230, pinned=[250])
    assert np.allclose(again[:251], line[:251]) and again[280] == pytest.approx(230)


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_a_slab_follows_its_boundary_and_leaves_out_what_is_not_scanned(is_upside_down):
    scan, field = np.repeat(np.arange(100.0)[:, None], 3, 1), np.ones((100, 3), bool)
    surface, membrane = np.array([10.0, 20, 60]), np.array([50.0, 60, 97])
    field[66:, 1] = False
    if is_upside_down:
        scan, field, surface, membrane = scan[::-1], field[::-1], 99 - surface, 99 - membrane
    assert Slab("surface", 0, 4).mean(scan, field, surface, membrane).tolist() == [12, 22, 62]
    assert np.array_equal(
        Slab("membrane", 5, 15).mean(scan, field, surface, membrane), [60, 65, np.nan], equal_nan=True
    )


def test_a_slab_that_ends_above_its_top_is_refused():
    with pytest.raises(ValueError, match="slab_top"):
        ShadowSettings(slab_top=5, slab_bottom=2)
