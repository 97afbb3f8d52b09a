import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from napari_oct_repair.batch.measures import Slice, measure
from scipy import ndimage
from skimage import morphology

from napari_oct_repair import StripeSettings, correct_stripes, run_batch, vessel_mask
from napari_oct_repair.vessels.skeleton import pack, skeleton_lengths, thin


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.sampled_from([5, 63, 64, 65, 130]), st.floats(0, 3))
def test_thinning_gives_the_pixels_of_scikit_image(seed, columns, blur):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, columns)), blur) > 0
    bits = np.unpackbits(thin(pack(mask)).view(np.uint8), axis=1, bitorder="little")
    np.testing.assert_array_equal(bits[1:-1, :columns], morphology.thin(mask))


def test_lengths_follow_each_axis_spacing():
    line = np.zeros((101, 101), bool)
    line[50] = True
    lengths = [
        skeleton_lengths(mask, 3, 4).sum()
        for mask in (line, line.T, np.eye(101), np.eye(101)[::-1])
        for mask in [mask > 0]
    ]
    assert lengths == pytest.approx([400, 300, 500, 500])


def example(turn=False, **changes):
    """A vertical vessel through 100 rows, of which 20 to 29 and 60 to 64 are defects, and hid it."""
    image = np.tile(np.float32([0, 0, 0, 0, 20, 20, 20, 20]), (100, 10))
    defects, after = np.zeros((2, 100, 80), bool)
    defects[20:30], defects[60:65, :40], after[:, 10] = True, True, True
    arrays = [image, image, defects, 2.0 * defects, after & ~defects, after]
    *arrays, before, after = [array.T if turn else array for array in arrays]
    fields = dict(zip(("before", "after", "defects", "uncertainty"), arrays, strict=True))
    return Slice(**fields | {"vessels": (before, after), "along_rows": not turn, "unrepaired": False} | changes)


@pytest.mark.parametrize(("turn", "spacing"), [(False, (10, 5)), (True, (5, 10))])
def test_every_measure_of_a_known_slice(turn, spacing):
    assert measure(example(turn), spacing) == pytest.approx(
        {
            "status": "repaired",
            "flag": "",
            "concern": 0.45,
            "repaired_share": 0.15,
            "widest_defect": 10,
            "uncertainty": 2,
            "relative_uncertainty": 0.2,
            "density_before": 85 / 8000,
            "density_after": 1 / 80,
            "density_clear": 1 / 80,
            "skeleton_before": 0.82,
            "skeleton_after": 0.99,
            "skeleton_clear": 0.84,
            "skeleton_unit": "mm",
        }
    )


def test_lengths_are_in_pixels_without_calibration():
    measures = measure(example(), (None, 5))
    assert (measures["skeleton_after"], measures["skeleton_unit"]) == (99, "px")


def test_a_nan_border_is_no_part_of_the_area():
    image = example().before.copy()
    image[:, 40:] = math.nan
    assert measure(example(before=image, after=image), (None, None))["density_after"] == 1 / 40


def rows(*spans):
    return np.isin(np.arange(100), np.r_[*spans])[:, None].repeat(80, 1)


@pytest.mark.parametrize(
    ("changes", "flag"),
    [
        ({"defects": rows(slice(0, 33))}, "wide defect"),
        ({"defects": rows(slice(0, 20), slice(50, 70))}, "many lines repaired"),
        ({"uncertainty": np.full((100, 80), 11.0)}, "uncertain"),
        ({"after": np.zeros((100, 80))}, "blank"),
        ({"vessels": (example().vessels[0],) * 2}, "density differs from the clear lines"),
        ({"unrepaired": True}, "masked whole"),
    ],
)
def test_each_flag(changes, flag):
    measures = measure(example(**changes), (None, None))
    assert measures["flag"] == flag
    assert measures["concern"] > 1


def test_the_summary_has_a_true_row_for_each_slice(put, out, angiograms, summary):
    angiograms[2] = 0
    run_batch(put("scan.tif", angiograms), out, StripeSettings())
    result, table = correct_stripes(angiograms), summary()
    assert [(row["slice"], row["status"]) for row in table] == list(
        zip("0123", ["repaired"] * 2 + ["clean", "repaired"], strict=True)
    )
    assert table[2]["flag"] == "blank"
    lines = result.defects[0].any(1)
    expected = {
        "repaired_share": lines.mean(),
        "uncertainty": result.uncertainty[0][result.defects[0]].mean(),
        "density_before": vessel_mask(angiograms, threshold=result.threshold)[0].mean(),
        "density_after": result.vessels[0].mean(),
        "density_clear": result.vessels[0][~lines].mean(),
    }
    assert {name: float(table[0][name]) for name in expected} == pytest.approx(expected, rel=1e-4)
