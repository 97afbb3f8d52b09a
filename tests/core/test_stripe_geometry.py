"""Stripes are the same stripes in an export, a crop, a border or a registered series."""

import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from napari_oct_repair import correct_stripes, detect_stripes
from napari_oct_repair.stripes.grid import Grid, find_grids
from napari_oct_repair.stripes.tilt import Tilt
from napari_oct_repair.synthetic import striped_angiogram

EXAMPLE = striped_angiogram(1, (192, 192))


def exported(image, zoom, resample=Image.Resampling.BICUBIC, form="JPEG"):
    size = np.round(np.multiply(image.shape, zoom)).astype(int)
    file = io.BytesIO()
    Image.fromarray(image).resize(tuple(size[::-1]), resample).save(file, form, quality=92)
    return np.array(Image.open(file))


def exported_mask(mask, zoom):
    return exported(mask * np.uint8(255), zoom, Image.Resampling.NEAREST, "PNG") > 0


def rotated(image, degrees):
    return ndimage.rotate(image, degrees, reshape=False, order=int(image.dtype != bool), mode="reflect")


def rms(a, b, where):
    return np.sqrt(np.square(a.astype(float) - b)[where].mean())


def grid_of(image):
    return find_grids(torch.tensor(image[None]).float())[0]


@pytest.mark.parametrize(
    ("zoom", "resample", "form"),
    [(1.5, "LANCZOS", "PNG"), (2.5, "BICUBIC", "JPEG"), (3.375, "BILINEAR", "JPEG"), (4, "NEAREST", "PNG")],
)
def test_the_scans_grid_is_found_in_an_export(zoom, resample, form):
    grid = grid_of(exported(EXAMPLE.damaged, zoom, Image.Resampling[resample], form))
    assert grid.count == 192 and grid.step == pytest.approx(zoom, rel=1e-3)
    assert grid.first == pytest.approx((zoom - 1) / 2, abs=0.15 * zoom)


def test_an_image_that_was_not_enlarged_keeps_its_grid():
    for image in (EXAMPLE.clean, exported(EXAMPLE.damaged, 1), ndimage.gaussian_filter(EXAMPLE.clean, 1.5)):
        assert grid_of(image) == Grid(192)


def test_straight_vessels_across_the_whole_image_are_no_grid():
    is_vessel = (np.abs(np.arange(256) - np.array([[30], [75], [110], [170], [215]])) < 2).any(0)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 40, (64, 256)), 0.7)
    assert grid_of(150 * is_vessel + noise) == Grid(256)


@pytest.mark.parametrize("zoom", [2, 2.5, (1, 2), (3, 1.5)])
def test_an_export_is_repaired_as_its_scan_is(zoom):
    export, stripes = exported(EXAMPLE.damaged, zoom), exported_mask(EXAMPLE.mask, zoom)
    result, expected = correct_stripes(export), exported(correct_stripes(EXAMPLE.damaged).restored, zoom)

    assert result.defects[stripes].all() and result.defects.sum() < 1.4 * stripes.sum()
    assert np.array_equal(result.restored[~result.defects], export[~result.defects])
    assert rms(result.restored, expected, stripes) < 0.15 * rms(export, expected, stripes)


def test_a_stripe_finer_than_the_exports_grid_is_repaired_on_the_pixels():
    clean = exported(EXAMPLE.clean, 3, form="PNG")
    damaged, mask = clean.copy(), np.zeros(clean.shape, bool)
    mask[[200, 302]] = True  # between the scan's lines
    damaged[mask] = np.hypot(clean[mask], np.random.default_rng(0).normal(120, 20, mask.sum())).clip(0, 255)
    assert rms(correct_stripes(damaged, mask).restored, clean, mask) < 0.2 * rms(damaged, clean, mask)


def test_slices_on_different_grids_come_out_as_they_do_alone():
    stack = np.stack([exported(EXAMPLE.damaged[:96, :96], 2), EXAMPLE.damaged])
    together = correct_stripes(stack)
    for index, image in enumerate(stack):
        alone = correct_stripes(image)
        assert alone.defects.any() and np.array_equal(together.defects[index], alone.defects)
        assert np.abs(together.restored[index].astype(int) - alone.restored).max() <= 1


@pytest.fixture(scope="module")
def faint_and_dark():
    """With stripes near the threshold, which are the first to come and go, and a dark band."""
    image = striped_angiogram(4).clean.astype(float)
    for number, floor in enumerate(range(45, 105, 10)):
        rows = slice(20 + 23 * number, 22 + 23 * number)
        image[rows] = np.hypot(image[rows], np.random.default_rng(number).normal(floor, floor / 7, (2, 256)))
    image[190:205] *= 0.35
    return image.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("cut", [1, 2, 3, 5])
def test_a_crop_does_not_change_what_is_found(faint_and_dark, cut):
    whole = detect_stripes(faint_and_dark)
    assert whole[190:205].all() and whole[135:137].all()
    assert np.array_equal(detect_stripes(faint_and_dark[cut:]), whole[cut:])
    # Shorter rows hold other pixels, which can tip the stripe that lies at the threshold.
    assert (detect_stripes(faint_and_dark[cut:, cut:])[:, 0] != whole[cut:, 0]).sum() <= 2


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_border_changes_nothing(faint_and_dark, grey):
    border = ((13, 30), (21, 6))
    plain, framed = (
        correct_stripes(faint_and_dark),
        correct_stripes(np.pad(faint_and_dark, border, constant_values=grey)),
    )
    assert np.array_equal(framed.defects, np.pad(plain.defects, border))
    assert np.array_equal(framed.restored, np.pad(plain.restored, border, constant_values=grey))
    assert framed.flags == plain.flags


@pytest.mark.parametrize("drop", [-9, 0, 4])
def test_straightening_levels_a_tilted_line_and_can_be_undone(drop):
    line = torch.zeros(1, 30, 100)
    line[0, 12 + torch.linspace(0, drop, 100).round().long(), torch.arange(100)] = 1
    straight = Tilt(drop).straighten(line)
    assert straight.nansum(-1).max() == 100
    assert torch.equal(Tilt(drop).undo(straight), line)


@pytest.mark.parametrize("degrees", [-3, -1, 0.5, 2, 3])
def test_tilted_stripes_are_found_and_repaired(degrees):
    damaged, clean, stripes = (rotated(image, degrees) for image in (EXAMPLE.damaged, EXAMPLE.clean, EXAMPLE.mask))
    result = correct_stripes(damaged)

    assert result.defects[stripes].mean() > 0.95
    assert not result.defects[~ndimage.binary_dilation(stripes, iterations=3)].any()
    assert rms(result.restored, clean, stripes) < 0.4 * rms(damaged, clean, stripes)
    # The table counts the lines that were spoilt, and not all the rows that they cross.
    assert result.damage.share == pytest.approx(result.defects.mean(), rel=0.05)
    assert result.damage.widest <= correct_stripes(EXAMPLE.damaged).damage.widest + 3


def test_each_slice_of_a_registered_series_has_its_own_tilt():
    angles = (0, 2, -1.5)
    found = detect_stripes(np.stack([rotated(EXAMPLE.damaged, degrees).T for degrees in angles]))
    for mask, degrees in zip(found, angles, strict=True):
        stripes = rotated(EXAMPLE.mask, degrees).T
        assert mask[stripes].mean() > 0.97 and mask.sum() < 1.7 * stripes.sum()
