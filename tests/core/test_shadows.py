import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_oct_repair import ShadowSettings, correct_shadows, detect_shadows, find_membrane
from napari_oct_repair.artifacts import open_repair
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.shadows.membrane import trace
from napari_oct_repair.shadows.phantom import eye_phantom
from napari_oct_repair.synthetic import bscan_volume, shadowed_bscan


def rms(a, b, where):
    return np.sqrt(np.square(a.astype(float) - b)[where].mean())


def dim(example, image, columns, transmission=0.45, start=50):
    """Dim `columns` from `start` rows above the membrane down."""
    mask = np.zeros(image.shape, bool)
    mask[:, columns] = np.arange(len(image))[:, None] > example.membrane[columns] - start
    floor = np.percentile(image, 10)
    return np.where(mask, floor + transmission * (image - floor), image), mask


@pytest.mark.parametrize("seed", range(4))
def test_shadows_are_found_and_brightened_with_their_own_speckle(seed):
    example = shadowed_bscan(seed)
    result = correct_shadows(example.damaged)

    shadowed, flagged = example.mask.any(0), result.defects.any(0)
    assert flagged[shadowed].mean() > 0.9
    assert not flagged[~ndimage.binary_dilation(shadowed, iterations=5)].any()
    assert not result.defects[np.arange(256)[:, None] < example.membrane - 66].any()
    assert rms(result.restored, example.clean, example.mask) < 0.4 * rms(example.damaged, example.clean, example.mask)
    speckle = [
        np.diff(image.astype(float), axis=0, prepend=0)[example.mask] for image in (result.restored, example.clean)
    ]
    assert np.corrcoef(*speckle)[0, 1] > 0.8


@pytest.mark.parametrize("method", ["network", "dictionary"])
@pytest.mark.parametrize("width", [2, 7, 24, 70])
def test_black_bars_are_inpainted_along_tilted_layers(method, width):
    clean = shadowed_bscan(2, (256, 512)).clean
    tilted = np.stack([np.roll(line, (x - 100) // 4) for x, line in enumerate(clean.T[:200])], 1)
    mask = np.zeros(tilted.shape, bool)
    mask[:, 60 : 60 + width] = True
    restored = correct_shadows(tilted * ~mask, mask, method=method).restored
    noise = rms(ndimage.gaussian_filter(tilted, 1.5), tilted, mask)
    assert rms(restored, tilted, mask) < (1.45 if width < 64 else 1.7) * noise


@pytest.mark.parametrize(("height", "radius", "level"), [(12, 5, 200), (30, 2.5, 230), (36, 5, 15)])
def test_a_druse_a_bright_focus_and_a_cyst_survive(height, radius, level):
    example = shadowed_bscan(0)
    row, column = np.indices(example.clean.shape)
    spot = np.hypot(row - example.membrane[80] + height, column - 80) < radius
    planted = np.where(spot, level, example.clean.astype(float))
    plain, with_lesion = (
        correct_shadows(*dim(example, image, slice(70, 91))).restored for image in (example.clean, planted)
    )
    contrast = (planted - example.clean)[spot].mean()
    assert (with_lesion - plain)[spot].mean() / contrast > 0.8
    assert abs((plain - example.clean)[spot].mean() / contrast) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_intact_tissue_under_a_mask_is_left_as_it_is(seed):
    example = shadowed_bscan(seed)
    mask = np.zeros_like(example.mask)
    mask[:, 100:112], mask[:, 300:330] = True, True
    assert np.abs(correct_shadows(example.clean, mask).restored - example.clean.astype(int))[mask].mean() < 3


def test_a_floaters_shadow_and_a_dark_edge_are_not_detected():
    clean = shadowed_bscan(0).clean.astype(float)
    gain = np.ones(384)
    gain[80:94], gain[-40:] = 0.5, np.linspace(1, 0.1, 40)
    floor = np.percentile(clean, 10)
    before, after = (detect_shadows(image).any(0) for image in (clean, floor + (clean - floor) * gain))
    assert not (after & ~before)[gain < 1].any()


@pytest.mark.parametrize("wedge", [0, 255, np.nan])
def test_the_membrane_holds_when_tilted_between_wedges(wedge):
    example = shadowed_bscan(1)
    drop = np.rint(0.45 * np.arange(384)).astype(int)
    image = np.full((256 + drop.max(), 384), wedge, np.float32)
    image[np.arange(256)[:, None] + drop, np.arange(384)] = example.damaged
    is_wedge = (np.arange(len(image))[:, None] < drop) | (np.arange(len(image))[:, None] >= drop + 256)

    result = correct_shadows(image)

    assert np.mean(np.abs(result.membrane - example.membrane - drop) < 3) > 0.97
    assert result.defects.any() and not result.defects[is_wedge].any()
    painted = correct_shadows(image, np.broadcast_to(example.mask.any(0), image.shape)).restored
    assert np.array_equal(painted[is_wedge], image[is_wedge], equal_nan=True)


@pytest.fixture(scope="module")
def diseased():
    """For each of 16 diseased eyes, whether the membrane is found in each A-line outside the disc."""
    draw = Draw(16, 12345)
    eye = eye_phantom((320, 512), draw.uniform(60, 110), draw)
    errors = np.stack([find_membrane(scan) for scan in eye.shadowed.numpy()]) - eye.membrane[:, 0].numpy()
    return [np.abs(error[~disc]) < 3 for error, disc in zip(errors, eye.disc[:, 0].numpy(), strict=True)]


def test_the_membrane_holds_on_most_diseased_eyes(diseased):
    assert sum(is_found.mean() > 0.92 for is_found in diseased) >= 11


@pytest.mark.xfail(strict=True, reason="it reaches 90%: the line climbs the tallest detachments")
def test_the_membrane_holds_across_all_diseased_eyes(diseased):
    assert np.concatenate(diseased).mean() > 0.92


def test_a_boundary_is_bridged_where_it_is_uncertain_or_jumps():
    true = 40 + 0.3 * torch.arange(200.0)[None]
    rows = true.clone()
    rows[0, 50:60] -= 25
    logits = -(torch.arange(128) - rows[..., None]).square()
    logits[0, 120:160] = 0
    line, certainty = trace(logits, 20)
    assert torch.allclose(line, true, atol=0.2)
    assert np.flatnonzero(certainty[0] < 0.5).tolist() == [*range(50, 60), *range(120, 160)]


def test_flattening_levels_the_membrane_and_loses_nothing():
    scan = shadowed_bscan(0).damaged
    membranes = np.array([100 + np.arange(384) // 5, 180 - np.arange(384) // 9], float)
    result = correct_shadows(np.stack([scan, scan]), np.zeros((2, *scan.shape)), membrane=membranes)
    assert np.array_equal(result.membrane, membranes)
    assert result.flattened.shape == (2, 256 + 80, 384)
    for flat, membrane in zip(result.flattened, membranes.astype(int), strict=True):
        assert np.array_equal(np.take_along_axis(flat, np.arange(256)[:, None] + 180 - membrane, 0), scan)


def test_the_users_membrane_is_completed_where_it_is_nan():
    scan, own = shadowed_bscan(0).damaged, np.full(384, np.nan)
    own[:100] = 150
    assert np.array_equal(correct_shadows(scan, membrane=own).membrane, np.where(own > 0, own, find_membrane(scan)))
    with pytest.raises(ValueError, match="384 columns"):
        correct_shadows(scan, membrane=own[1:])


def test_the_membrane_is_that_of_the_scan_as_it_was_passed():
    example = shadowed_bscan(0)
    scan = example.damaged.copy()
    result = correct_shadows(scan, example.mask)
    scan[:] = 0
    assert np.array_equal(result.membrane, find_membrane(example.damaged))


def test_a_snapped_stroke_starts_below_the_surface_and_reaches_the_bottom():
    example = shadowed_bscan(0)
    mask = open_repair(example.damaged, ShadowSettings()).snap(0, np.arange(384) // 10 == 9)
    assert np.flatnonzero(mask.any(0)).tolist() == list(range(90, 100))
    assert 25 < example.membrane[95] - mask[:, 95].argmax() < 70 and mask[-5, 90:100].all()


def test_the_vessel_pattern_leaves_the_en_face_view():
    volume = bscan_volume()[0][:12]
    result = correct_shadows(volume)
    shadowed = result.defects.any(1)
    before, after = result.en_face_before, result.en_face
    assert before[shadowed].mean() < 0.9 * before[~shadowed].mean()
    assert after[shadowed].mean() == pytest.approx(after[~shadowed].mean(), rel=0.04)
