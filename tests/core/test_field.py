import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from napari_oct_repair import correct_shadows, correct_stripes
from napari_oct_repair.field import bounding_box, find_field
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

ANGIOGRAM, BSCAN = striped_angiogram(0).damaged, shadowed_bscan(0).damaged
ROW, COLUMN = np.indices(ANGIOGRAM.shape)


def as_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(file))


def captioned(image, place, value):
    picture = Image.fromarray(image)
    ImageDraw.Draw(picture).text(place, "OD 6 x 6 mm, superficial plexus, 2020", fill=value, font_size=14)
    return np.array(picture)


@pytest.mark.parametrize("scan", [ANGIOGRAM, BSCAN])
def test_a_bare_scan_is_all_field(scan):
    assert find_field(scan).all()


@pytest.mark.parametrize("scan", [ANGIOGRAM, BSCAN])
@pytest.mark.parametrize("seed", range(12))
def test_nested_frames_are_left_out_exactly(scan, seed):
    rng, image, truth = np.random.default_rng(seed), scan, np.ones(scan.shape, bool)
    for value in rng.permutation([0, 128, 255])[: 1 + seed % 3]:
        sides = rng.integers(0, 50, (2, 2))
        image, truth = np.pad(image, sides, constant_values=value), np.pad(truth, sides)
    assert np.array_equal(find_field(image), truth)


@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (255, 0), (60, 230)])
@pytest.mark.parametrize("save", [np.asarray, as_jpeg])
def test_a_caption_is_left_out(ground, ink, save):
    sides = (21, 70), (35, 13)
    image = save(captioned(np.pad(ANGIOGRAM, sides, constant_values=ground), (30, 300), ink))
    truth = np.pad(np.ones(ANGIOGRAM.shape, bool), sides)
    assert np.count_nonzero(find_field(image) != truth) <= (0 if save is np.asarray else 0.02 * ANGIOGRAM.size)


@pytest.mark.parametrize("ground", [0, 255])
@pytest.mark.parametrize("save", [np.asarray, as_jpeg])
def test_a_round_field_is_found(ground, save):
    radius = np.hypot(ROW - 127.5, COLUMN - 127.5)
    field = find_field(save(np.where(radius < 120, ANGIOGRAM, np.uint8(ground))))
    assert field[radius < 116].all() and not field[radius > 126].any()


@pytest.mark.parametrize("sides", [((0, 0), (90, 70)), ((0, 0), (300, 0)), ((40, 50), (60, 30))])
@pytest.mark.parametrize("scan", [ANGIOGRAM, BSCAN])
def test_a_fundus_photograph_is_left_out(scan, sides):
    truth, rng = np.pad(np.ones(scan.shape, bool), sides), np.random.default_rng(0)
    fundus = 170 + 300 * ndimage.gaussian_filter(rng.normal(size=truth.shape), 6) + rng.normal(0, 1.5, truth.shape)
    image = np.where(truth, np.pad(scan, sides), fundus.astype(np.uint8))
    assert np.array_equal(find_field(image), truth)


@pytest.mark.parametrize("ground", [0, 255])
@pytest.mark.parametrize("bend", [-30, 0, 30])
def test_the_wedges_of_a_registered_bscan_are_left_out(ground, bend):
    across = np.linspace(-1, 1, BSCAN.shape[1])
    drop = np.rint(40 * across + bend * across**2).astype(int)
    rows = np.arange(len(BSCAN))[:, None] + drop - drop.min()
    image, truth = (
        np.full((rows.max() + 1, len(across)), ground, np.uint8),
        np.zeros((rows.max() + 1, len(across)), bool),
    )
    image[rows, range(len(across))], truth[rows, range(len(across))] = BSCAN, True
    assert np.mean(find_field(image) != truth) < 0.01


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.hypot(ROW - 120, COLUMN) < 70, 0),  # lost perfusion at a side
        (np.hypot(ROW, COLUMN - 120) < 70, 0),
        (np.hypot(ROW, COLUMN) < 80, 0),  # and in a corner
        ((ROW > 14) & (ROW < 50), 0),  # a blink
        ((COLUMN > 11) & (COLUMN < 30), 0),
        (abs(ROW - COLUMN / 3 - 60) < 20, 255),  # a saturated vessel
    ],
)
def test_even_tissue_at_the_edge_is_part_of_the_scan(where, value):
    assert find_field(np.where(where, np.uint8(value), ANGIOGRAM)).all()


@pytest.mark.parametrize(
    ("dtype", "marker"), [("f4", -9999), ("f4", np.nan), ("f8", 3e38), ("i2", -32768), ("u2", 65535)]
)
def test_no_data_values_change_nothing_else(dtype, marker):
    plain = BSCAN.astype(dtype)
    marked = plain.copy()
    marked[3, 3] = marked[250, 200] = marker
    result, expected = correct_shadows(marked), correct_shadows(plain)
    assert np.argwhere(~result.field).tolist() == [[3, 3], [250, 200]]
    assert np.mean(result.defects != expected.defects) < 2e-3
    assert np.array_equal(result.restored[~result.field], marked[~result.field], equal_nan=True)


def test_a_drawing_and_a_blank_frame_have_no_margin():
    assert find_field(np.eye(64)).all() and find_field(np.zeros((64, 64))).all()
    assert bounding_box(find_field(np.full((64, 64), np.nan))) == (slice(0, 0), slice(0, 0))


def test_nothing_is_repaired_or_segmented_outside_the_users_field():
    field = COLUMN < 150
    result = correct_stripes(ANGIOGRAM, field=field)
    assert np.array_equal(result.field, field) and result.defects[field].any()
    assert not (result.defects | result.vessels)[~field].any()
