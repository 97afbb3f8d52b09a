import math

import numpy as np
import pytest

from napari_oct_repair import StripeSettings, correct_stripes, measure_vessels, vessel_mask
from napari_oct_repair.artifacts import open_repair
from napari_oct_repair.stripes.artifact import STRIPES
from napari_oct_repair.stripes.measures import measure_slice
from napari_oct_repair.supplied import Supplied
from napari_oct_repair.synthetic import striped_angiogram

UNKNOWN = (None, None)


def hidden_vessel(spacing=(10, 5), field=None, regions=None, unknown=None, **settings):
    """A vessel 3 pixels wide through 100 rows, of which a stripe hid 20."""
    after, defects = np.zeros((2, 100, 80), bool)
    after[:, 10:13], defects[20:40] = True, True
    field = np.ones_like(after) if field is None else field
    chosen = StripeSettings(**settings)
    return measure_slice(after & ~defects, after, defects, field, spacing, chosen, regions, unknown).columns()


def macula(stripe, spacing=(10, 10)):
    """A mesh of 3.2 mm with a density of 0.36, around a zone of 0.3 mm radius that the stripe may fill."""
    row, column = np.indices((320, 320))
    distance, defects = np.hypot(row - 160, column - 160), np.isin(row, stripe)
    after = ((row % 10 < 2) | (column % 10 < 2) | (distance < 32)) & (distance > 30)
    return measure_slice(after | defects, after, defects, row >= 0, spacing, StripeSettings(etdrs=True)).columns()


def test_every_column_of_a_known_slice():
    columns = hidden_vessel()
    assert columns.keys() == STRIPES.columns.keys()
    assert columns.pop("skeleton_unit") == "mm"
    assert all(math.isnan(columns.pop(f"zone_area_{stage}")) for stage in ("before", "after", "clear"))
    expected = {"density_before": 0.03, "density_after": 0.0375, "density_clear": 0.0375}
    expected |= {"skeleton_before": 0.8, "skeleton_after": 1, "skeleton_clear": 0.8}
    expected |= {f"diameter_{stage}": 0.015 for stage in ("before", "after", "clear")}
    assert columns == pytest.approx(expected | {"area": 0.4, "area_clear": 0.32}, rel=0.04)


@pytest.mark.parametrize(
    ("spacing", "settings", "length", "area"),
    [
        (UNKNOWN, {}, 100, 4000),
        ((None, 5), {"pixel_size": 20}, 2, 1.6),
        (UNKNOWN, {"scan_width": 2}, 5, 10),
        (UNKNOWN, {"scan_width": 2, "scan_height": 3}, 3, 6),
        ((7, 10, 5), {"scan_width": 2}, 1, 0.2),
    ],
)
def test_a_typed_size_is_that_of_the_field_and_yields_to_the_file(spacing, settings, length, area):
    columns = hidden_vessel(spacing, np.indices((100, 80))[1] < 40, **settings)
    assert (columns["skeleton_after"], columns["area"]) == pytest.approx((length, area))
    assert columns["density_after"] == 3 / 40


@pytest.mark.parametrize("settings", [{"scan_width": 3, "pixel_size": 9}, {"scan_height": 3}, {"scan_width": 0}])
def test_sizes_that_make_no_sense_are_refused(settings):
    with pytest.raises(ValueError, match="scan_"):
        StripeSettings(**settings)


def test_each_region_is_measured_without_the_lines_that_lost_their_signal():
    regions, lost = np.zeros((100, 80), int), np.zeros((100, 80), bool)
    regions[:50, :30], regions[90:, :30], lost[80:] = 7, 2, True
    columns = hidden_vessel(regions=regions, unknown=lost)
    assert (columns["skeleton_after"], columns["area"]) == pytest.approx((0.8, 0.32))
    assert list(columns["regions"]) == ["region_2", "region_7"]
    assert math.isnan(columns["regions"]["region_2"]["density_after"])
    seventh = columns["regions"]["region_7"]
    assert [seventh[name] for name in ("density_before", "density_after", "skeleton_clear")] == pytest.approx(
        [0.06, 0.1, 0.3]
    )


def test_a_stripe_through_the_zone_shrinks_it_until_it_is_repaired():
    area = math.pi * 0.3**2
    crossed, beside = macula(range(168, 173)), macula(range(20, 25))
    assert crossed["zone_area_after"] == beside["zone_area_clear"] == pytest.approx(area, rel=0.03)
    assert crossed["zone_area_before"] < 0.75 * area and math.isnan(crossed["zone_area_clear"])


def test_only_rings_that_were_scanned_have_numbers():
    rings = macula(range(20, 25))["regions"]
    assert rings["parafovea"]["density_after"] == pytest.approx(0.36, abs=0.005)
    assert rings["parafovea"]["area"] == pytest.approx(2 * math.pi, rel=0.01)
    assert rings["fovea"]["density_after"] < 0.28 and math.isnan(rings["perifovea"]["density_after"])
    assert all(math.isnan(ring["density_after"]) for ring in macula([], UNKNOWN)["regions"].values())


def test_a_repair_measures_its_own_masks_and_gives_a_blank_frame_no_numbers():
    image = striped_angiogram(0).damaged
    stack, regions = np.stack([image, 0 * image]), np.zeros((2, *image.shape), np.uint8)
    regions[:, :, :100] = 1
    repair = open_repair(stack, StripeSettings(), Supplied(regions=regions))
    first, blank = repair.measure(next(repair.chunks()), (None, 6, 6))
    result = correct_stripes(image)
    assert first["density_before"] == pytest.approx(vessel_mask(image).mean(), rel=1e-3)
    assert first["density_clear"] == pytest.approx(result.vessels[~result.defects].mean(), rel=1e-3)
    left = measure_vessels(result.vessels, 6, regions[0])
    assert first["regions"]["region_1"]["skeleton_after"] == pytest.approx(left.length, rel=1e-3)
    assert math.isnan(blank["density_after"])
