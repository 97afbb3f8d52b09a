import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import morphology

from napari_oct_repair import avascular_zone, etdrs_rings, measure_vessels
from napari_oct_repair.vessels.skeleton import pack, thin, unpack

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def along_and_across(degrees, steps=(1, 1)):
    """Coordinates about the middle of a square of 400 units."""
    down, right = (np.arange(-199.63, 200, step) for step in steps)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return right * cos + down[:, None] * sin, down[:, None] * cos - right * sin


def mesh(shape=(240, 240), apart=10):
    row, column = np.indices(shape)
    return (row % apart < 2) | (column % apart < 2)


def disc(middle, radius, shape=(240, 240)):
    row, column = np.indices(shape)
    return np.hypot(row - middle[0], column - middle[1]) <= radius


def fovea(middle=(120, 120), radius=30):
    """A mesh around a gap that a ring of capillaries encloses, and that gap."""
    gap = disc(middle, radius)
    return (mesh() | disc(middle, radius + 2)) & ~gap, gap


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@seeded
@given(st.integers(0, 999), st.sampled_from([5, 63, 64, 65, 130]), st.floats(0, 3))
def test_thinning_gives_the_pixels_of_scikit_image(seed, columns, blur):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, columns)), blur) > 0
    np.testing.assert_array_equal(unpack(thin(pack(mask)), columns), morphology.thin(mask))


@seeded
@given(st.floats(0, 180), st.sampled_from([2, 3, 5, 9]), st.sampled_from(["round", "blunt", "outside"]))
def test_a_vessel_has_its_length_and_diameter_at_any_angle(degrees, width, ends):
    along, across = along_and_across(degrees)
    length = 360
    if ends == "round":
        vessel = np.hypot((abs(along) - length / 2).clip(0), across) <= width / 2
    elif ends == "blunt":
        vessel = (abs(along) <= length / 2) & (abs(across) <= width / 2)
    else:
        vessel = abs(across) <= width / 2
        length = 400 / max(abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees))))
    measures = measure_vessels(vessel)
    assert measures.length == pytest.approx(length, rel=0.03)
    assert measures.diameter == pytest.approx(width, rel=0.1)
    assert (measures.density, measures.area, measures.unit) == (vessel.mean(), vessel.size, "px")


@pytest.mark.parametrize("degrees", [0, 20, 40, 70, 90])
@pytest.mark.parametrize("width", [8, 60])
def test_oblong_pixels_give_millimetres(degrees, width):
    vessel = abs(along_and_across(degrees, (2, 1))[1]) <= width / 2
    measures = measure_vessels(vessel, (None, 20, 10))
    assert measures.length == pytest.approx(4 / math.cos(math.radians(min(degrees, 90 - degrees))), rel=0.03)
    assert measures.diameter == pytest.approx(width / 100, rel=0.1)
    assert (measures.area, measures.unit) == (pytest.approx(16), "mm")


@pytest.mark.parametrize("radius", [8, 80])
def test_a_loop_has_its_circumference(radius):
    ring = disc((120.3, 119.6), radius + 1.5) & ~disc((120.3, 119.6), radius - 1.5)
    assert measure_vessels(ring).length == pytest.approx(2 * math.pi * radius, rel=0.03)


@seeded
@given(st.integers(0, 999), st.integers(1, 59))
def test_the_lengths_of_regions_add_up(seed, row):
    vessels = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(60, 70)), 2) > 0
    top = np.indices(vessels.shape)[0] < row
    parts = [measure_vessels(vessels, 5, region) for region in (top, ~top)]
    assert sum(part.length for part in parts) == pytest.approx(measure_vessels(vessels, 5).length)
    assert parts[0].density == vessels[:row].mean()


def test_a_stack_has_a_value_for_each_slice_and_none_where_there_is_nothing_to_measure():
    line = np.zeros((50, 80), np.uint8)
    line[20:23] = 255
    measures = measure_vessels(np.stack([line, 0 * line]), region=np.indices(line.shape)[1] < 40)
    np.testing.assert_allclose(
        [measures.density, measures.length, measures.diameter], [[0.06, 0], [40, 0], [3, np.nan]], rtol=0.01
    )
    assert math.isnan(measure_vessels(line, region=0 * line).density)
    assert measure_vessels(line, (None, 5)).unit == "px"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(5),), "shape"),
        ((mesh(), 0), "spacing"),
        ((mesh(), (5, math.nan)), "spacing"),
        ((mesh(), "5"), "spacing"),
        ((mesh(), None, np.ones((3, 3))), "region"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        measure_vessels(*arguments)


@seeded
@given(st.integers(90, 150), st.integers(90, 150), st.integers(18, 45))
def test_the_zone_is_the_gap_in_the_ring(row, column, radius):
    vessels, gap = fovea((row, column), radius)
    assert dice(avascular_zone(vessels), gap) > 0.97


def test_the_zone_ignores_specks_and_does_not_leak_through_a_broken_ring():
    vessels, gap = fovea()
    vessels[118:121, 110:113] = vessels[130:132, 128:130] = True
    vessels[112:128, 145:200] = False
    assert dice(avascular_zone(vessels), gap) > 0.95


def test_the_zone_is_not_a_wider_gap_at_the_edge_nor_the_margin():
    vessels, gap = fovea(radius=22)
    vessels &= ~disc((35, 40), 32)
    assert dice(avascular_zone(vessels), gap) > 0.97
    framed, field = (np.pad(plane, ((0, 300), (150, 0))) for plane in (vessels, np.ones_like(vessels)))
    np.testing.assert_array_equal(avascular_zone(framed, field)[:240, 150:], avascular_zone(vessels))


def test_there_is_no_zone_without_an_enclosed_gap():
    crossed, gap = fovea()
    crossed[100:140] = False
    assert not avascular_zone(np.stack([mesh(), crossed, 0 * gap, gap | ~gap, fovea((5, 120))[0]])).any()
    assert not avascular_zone(fovea()[0], np.indices(gap.shape)[0] != 120).any()


def test_the_rings_have_their_areas_around_the_zone():
    zone = disc((160, 340), 12, (330, 700))
    rings = etdrs_rings(zone, (20, 10))
    np.testing.assert_allclose(np.bincount(rings.ravel())[1:] * 2e-4, np.pi / 4 * np.array([1, 8, 27]), rtol=0.01)
    assert ndimage.center_of_mass(rings == 1) == pytest.approx((160, 340), abs=0.1)
    assert not etdrs_rings(0 * zone, 10).any()
    with pytest.raises(ValueError, match="spacing"):
        etdrs_rings(zone, None)
