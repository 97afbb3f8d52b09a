"""Each flag on an angiogram is raised by its own cause, and good scans get none."""

import numpy as np
import pytest
from scipy import ndimage

from napari_oct_repair import correct_stripes
from napari_oct_repair.damage import UNUSABLE
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram


def striped(image, *bands):
    damaged = image.copy()
    for first, width in bands:
        floor = np.random.default_rng(first).normal(115, 16, (width, image.shape[1]))
        damaged[first : first + width] = np.hypot(image[first : first + width], floor).clip(0, 255)
    return damaged


@pytest.mark.parametrize("seed", range(4))
def test_good_scans_are_not_flagged(seed):
    example = striped_angiogram(seed)
    assert correct_stripes(np.stack([example.clean, example.damaged])).flags == [(), ()]


@pytest.mark.parametrize(("width", "flags"), [(12, ()), (13, ("wide stripe",))])
@pytest.mark.parametrize("zoom", [1, 2])
def test_a_stripe_is_wide_beyond_twelve_of_the_scans_own_lines(width, flags, zoom):
    image = striped(striped_angiogram(0).clean, (100, width))
    assert correct_stripes(image.repeat(zoom, 0).repeat(zoom, 1)).flags == flags


def test_the_trusted_width_is_the_users_to_set():
    image = striped(striped_angiogram(0).clean, (100, 16))
    levels = [correct_stripes(image, trusted_width=width).concerns["wide stripe"] for width in (8, 32)]
    assert levels == [2, 0.5]


def test_many_narrow_stripes_are_heavy_motion():
    result = correct_stripes(striped(striped_angiogram(1).clean, *((first, 4) for first in range(10, 250, 20))))
    assert result.flags == ("heavy motion",)
    assert result.concerns["heavy motion"] == pytest.approx(48 / 256 / 0.12, rel=0.05)


@pytest.mark.parametrize(("width", "least"), [(0, 6), (4, 5)])
def test_an_eye_jump_is_flagged_and_a_stripe_seldom_hides_it(width, least):
    wide = np.stack([striped_angiogram(seed, (256, 288)).clean for seed in range(6)])
    jumped = np.concatenate([wide[:, :130, :256], wide[:, 130:, 32:]], 1)
    images = np.stack([striped(image, (128, width)) for image in jumped])
    flags = correct_stripes(images).flags
    assert flags.count(("eye jump",)) >= least
    assert correct_stripes(images[1].T, axis="columns").flags == ("eye jump",)


def test_vessels_are_not_joined_across_a_jump():
    (row, column), centres = np.indices((64, 256)), np.array([30, 90, 150, 210])
    is_vessel = (np.abs(column - 25 * (row >= 32) - centres[:, None, None]) < 2).any(0)
    image = np.where(is_vessel, 210, 55) + ndimage.gaussian_filter(
        np.random.default_rng(0).normal(0, 40, row.shape), 0.7
    )
    mask = (row >= 30) & (row < 35)
    image[mask] = np.random.default_rng(1).normal(150, 15, mask.sum())
    pieces, _ = ndimage.label(correct_stripes(image, mask).restored > 130, np.ones((3, 3)))
    assert len({*pieces[20, centres], *pieces[44, centres + 25]} - {0}) == 8


def test_low_signal_grows_with_the_noise():
    clean, noise = striped_angiogram(0).clean, np.random.default_rng(0).normal(size=(256, 256))
    result = correct_stripes(np.stack([clean + deviation * noise for deviation in (10, 70, 160)]))
    levels = [concerns["low signal"] for concerns in result.concerns]
    assert levels == sorted(levels)
    assert result.flags[0] == () and "low signal" in result.flags[2]


def test_a_wide_shadow_is_low_signal():
    clean, floor = striped_angiogram(0).clean, np.random.default_rng(0).normal(14, 3, (256, 256))
    shade = np.clip((np.arange(256) - 50) / 150, 0, 1)
    result = correct_stripes(clean + shade * (floor - clean))
    assert result.flags == ("low signal",) and not result.defects.any()


@pytest.mark.parametrize(
    "image",
    [shadowed_bscan(0).damaged, 255 - ndimage.gaussian_filter(striped_angiogram(0).clean, 1)],
    ids=["B-scan", "photograph"],
)
def test_another_kind_of_image_is_no_angiogram(image):
    result = correct_stripes(image)
    assert result.flags[0] == "no angiogram" and result.concerns["no angiogram"] == UNUSABLE


def test_noise_alone_is_flagged():
    assert "low signal" in correct_stripes(np.random.default_rng(0).rayleigh(20, (200, 200))).flags
