"""B-scans of any eye, on any grid, either way up and on either scale."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_oct_repair import correct_shadows, detect_shadows, find_membrane
from napari_oct_repair.shadows import membrane as tracing
from napari_oct_repair.shadows.anatomy import Anatomy
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram


@pytest.fixture(scope="module")
def example():
    return shadowed_bscan(0)


def noise_like(scan, shape, seed=0):
    return np.random.default_rng(seed).choice(scan[:20].ravel(), shape)


@pytest.mark.parametrize("method", ["network", "dictionary"])
def test_an_upside_down_scan_gives_the_same_result_upside_down(example, method):
    usual, turned = (correct_shadows(scan, method=method) for scan in (example.damaged, example.damaged[::-1]))
    assert np.allclose(255 - turned.membrane, usual.membrane, atol=0.01)
    assert np.array_equal(turned.defects[::-1], usual.defects) and usual.defects.any()
    assert np.abs(turned.restored[::-1] - usual.restored.astype(int)).max() <= 2
    assert np.allclose(turned.en_face, usual.en_face, atol=1)


def test_a_margin_under_the_scan_does_not_turn_it_over(example):
    bars = np.broadcast_to(example.mask.any(0), example.mask.shape)
    scan = np.where(bars, 0, example.clean.astype(float))
    plain = correct_shadows(scan, bars).restored
    framed = correct_shadows(
        np.pad(scan, ((0, 16), (0, 0)), constant_values=np.nan), np.pad(bars, ((0, 16), (0, 0)), "edge")
    )
    assert np.abs(framed.restored[:256] - plain)[bars].mean() < 1


def test_black_bars_are_filled_alike_either_way_up(example):
    bars = np.broadcast_to(example.mask.any(0), example.mask.shape)
    scan = example.clean * ~bars
    assert np.array_equal(correct_shadows(scan[::-1], bars).restored[::-1], correct_shadows(scan, bars).restored)


@pytest.mark.parametrize(
    ("to_linear", "to_shown"),
    [(lambda x: x**4, lambda x: x**0.25), (lambda x: 10 ** (4 * x), lambda x: np.log10(x) / 4)],
    ids=["fourth power", "40 dB"],
)
def test_a_linear_scan_is_repaired_on_its_own_scale(example, to_linear, to_shown):
    usual, linear = (correct_shadows(scan) for scan in (example.damaged / 255, to_linear(example.damaged / 255)))
    assert np.abs(linear.membrane - usual.membrane).mean() < 1
    assert np.mean(linear.defects.any(0) != usual.defects.any(0)) < 0.03
    errors = [
        np.abs(scan - example.clean / 255)[example.mask].mean()
        for scan in (to_shown(linear.restored), example.damaged / 255)
    ]
    assert errors[0] < 0.5 * errors[1]


@pytest.mark.parametrize("shape", [(1024, 200), (300, 1536), (3072, 512), (512, 4096)])
def test_other_grids_give_a_like_result(example, shape):
    down, across = np.divide(shape, example.damaged.shape)
    scan = ndimage.zoom(example.damaged, (down, across), order=1, grid_mode=True, mode="nearest")
    result, columns = correct_shadows(scan), ((np.arange(384) + 0.5) * across).astype(int)
    assert np.mean(np.abs((result.membrane[columns] + 0.5) / down - 0.5 - example.membrane) < 3) > 0.95
    shadowed, flagged = example.mask.any(0), result.defects.any(0)[columns]
    assert flagged[shadowed].mean() > 0.85
    assert flagged[~ndimage.binary_dilation(shadowed, iterations=6)].mean() < 0.02


def test_a_long_scan_is_read_in_strips_that_leave_no_seam(example, monkeypatch):
    whole = correct_shadows(example.damaged)
    monkeypatch.setattr("napari_oct_repair.shadows.anatomy._STRIP", 128)
    in_strips = correct_shadows(example.damaged)
    assert np.allclose(in_strips.membrane, whole.membrane, atol=0.01)
    assert np.array_equal(in_strips.defects, whole.defects)


def test_a_thin_retina_in_a_deep_frame_is_read_at_its_own_scale(example):
    frame = noise_like(example.damaged, (2048, 384))
    frame[900:1156] = example.damaged
    assert np.mean(np.abs(find_membrane(frame) - 900 - example.membrane) < 3) > 0.95


def test_the_membrane_follows_a_long_eye_up_to_where_it_folds_over(example):
    column = np.arange(384)
    drop = np.rint(330 - 0.0085 * (column - 120) ** 2 * np.where(column > 120, 0.85, 1)).astype(int)
    unfolded = noise_like(example.damaged, (1280, 384))
    unfolded[640 + np.arange(256)[:, None] + drop, column] = example.damaged
    result, true = correct_shadows(np.maximum(unfolded[640:], unfolded[:640][::-1])), example.membrane + drop
    assert np.abs(np.diff(true)).max() > 3 and true.min() < 10
    assert np.mean(np.abs(result.membrane - true)[true > 150] < 4) > 0.95


@pytest.mark.parametrize(
    "radius", [7, 10, pytest.param(15, marks=pytest.mark.xfail(strict=True, reason="it is taken for the optic disc"))]
)
def test_a_large_vessel_in_thick_retina_is_repaired_to_its_core(example, radius):
    clean, (row, column) = example.clean.astype(float), np.indices(example.clean.shape)
    surface = example.membrane - 77
    bundle = (row < surface + 6) & (row > surface - 50 * np.exp(-(((column - 320) / 45) ** 2)))
    clean[bundle] = np.random.default_rng(0).normal(190, 14, bundle.sum())
    chord = np.sqrt((1 - ((column - 320) / radius) ** 2).clip(0))
    passed = np.exp(-4 * chord * ((row - surface) / 14).clip(0, 1))
    restored = correct_shadows(passed * clean + (1 - passed) * np.percentile(clean, 10)).restored
    core = (np.abs(column - 320) < 6) & (np.abs(row - example.membrane + 6) < 6)
    assert restored[core].mean() == pytest.approx(clean[core].mean(), rel=0.12)


def test_images_without_a_retina_are_flagged_and_left_alone(example):
    shape = example.damaged.shape
    others = [noise_like(example.damaged, shape), striped_angiogram(0, shape).clean, np.zeros(shape, np.uint8)]
    stack = np.stack([example.damaged, *others])
    result = correct_shadows(stack)
    assert ["no retina" in flags for flags in result.flags] == [False, True, True, True]
    assert np.isnan(result.membrane[1:]).all() and np.isfinite(result.membrane[0]).all()
    assert np.array_equal(result.restored[1:], stack[1:]) and result.flags[0] == ()


def test_a_stretch_without_signal_is_unsure_until_the_user_draws_it(example):
    scan = example.damaged.copy()
    scan[:, 140:260] = noise_like(scan, (256, 120))
    result = correct_shadows(scan)
    assert result.unsure[150:250].all() and not result.unsure[np.r_[5:125, 275:379]].any()
    assert "unsure membrane" in result.flags and not result.defects[:, 160:240].any()
    drawn = correct_shadows(scan, membrane=np.where(result.unsure, result.membrane + 1, np.nan))
    assert not drawn.unsure.any() and "unsure membrane" not in drawn.flags


def test_a_no_data_pixel_changes_nothing(example):
    scan = example.damaged.astype(np.float32)
    scan[3, 3] = -9999
    assert np.array_equal(detect_shadows(scan), detect_shadows(example.damaged))


def test_with_a_mask_the_anatomy_is_read_only_when_asked_for(example, monkeypatch):
    calls, read = [], Anatomy.read
    monkeypatch.setattr(Anatomy, "read", lambda *arguments: calls.append(1) or read(*arguments))
    result = correct_shadows(example.damaged, example.mask)
    assert not calls
    assert np.isfinite(result.membrane).all() and calls


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_the_best_of_all(seed):
    gains = np.random.default_rng(seed).normal(0, 3, (1, 4, 6)).astype(np.float32)

    def total(path):
        return gains[0, range(4), path].sum() - tracing._STEP_COST * np.square(np.diff(path)).sum()

    assert tuple(tracing._best_paths(gains)[0]) == max(product(range(6), repeat=4), key=total)


def test_lines_are_smoothed_each_by_itself():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(50, 20, (3, 40)), rng.uniform(0.1, 1, (3, 40))
    bends, steps = np.diff(np.eye(40), 2, 0), np.diff(np.eye(40), 1, 0)
    penalty = 7 * bends.T @ bends + tracing._TENSION * steps.T @ steps
    expected = [np.linalg.solve(np.diag(w) + penalty, w * y) for y, w in zip(rows, weights, strict=True)]
    assert np.allclose(tracing.smooth(rows, weights, 7), expected)


def test_a_steep_line_is_traced_as_it_is():
    true = 10 + 0.012 * (torch.arange(200.0)[None] - 100) ** 2
    line, certainty = tracing.trace(-(torch.arange(140) - true[..., None]).square(), 20)
    assert torch.allclose(line, true, atol=0.6) and certainty.min() > 0.9
