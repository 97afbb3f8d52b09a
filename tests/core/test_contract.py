"""Promises that hold for every repair."""

import pickle
import subprocess
import sys
from functools import partial

import dask.array
import numpy as np
import pytest
import torch

from napari_oct_repair import (
    Cancelled,
    ShadowSettings,
    StripeSettings,
    correct_shadows,
    correct_stripes,
    detect_shadows,
    detect_stripes,
)
from napari_oct_repair.artifacts import open_repair
from napari_oct_repair.stream import Stream
from napari_oct_repair.supplied import Supplied
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

REPAIRS = {
    "stripes": (correct_stripes, striped_angiogram),
    "network": (correct_shadows, shadowed_bscan),
    "dictionary": (partial(correct_shadows, method="dictionary"), shadowed_bscan),
}


@pytest.fixture(params=REPAIRS)
def case(request):
    correct, make = REPAIRS[request.param]
    return correct, make(1)


@pytest.mark.parametrize("seed", range(6))
def test_any_mask_changes_nothing_outside_it(case, seed):
    correct, example = case
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(16, 150, 2)
    image = example.damaged[60 : 60 + rows, :columns] * np.pi
    mask = rng.random(image.shape) < [0, 0.002, 0.05][seed % 3]
    for top, left, height, width in rng.integers(0, [rows, columns, 40, 12], (3, 4)):
        mask[top : top + height, left : left + width] = True
    before = image.copy(), mask.copy()

    result = correct(image, mask)

    assert np.array_equal(result.restored[~mask], image[~mask])
    assert np.array_equal(result.defects, mask)
    assert image.min() - 1e-3 <= result.restored.min() and result.restored.max() <= image.max() + 1e-3
    assert np.array_equal(image, before[0]) and np.array_equal(mask, before[1])
    if result.uncertainty is not None:
        assert not result.uncertainty[~mask].any() and np.isfinite(result.uncertainty).all()


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("u2", 16, 0),
        (">u2", 257, 0),
        ("i2", 100, -20000),
        ("u4", 16843009, 0),
        ("f4", 1 / 255, 0),
        ("f4", 1e-12, 0),
        ("f8", 0.2, -90),
        ("i8", 2**40, 1000),
    ],
)
def test_the_range_and_dtype_do_not_matter(case, dtype, scale, offset):
    correct, example = case
    expected = correct(example.damaged)
    result = correct((example.damaged.astype(float) * scale + offset).astype(dtype))
    assert result.restored.dtype == dtype
    assert np.mean(result.defects != expected.defects) < 1e-3
    assert np.abs((result.restored.astype(float) - offset) / scale - expected.restored)[expected.defects].mean() < 0.6


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_missing_pixels_stay_and_do_not_spread(case, gap):
    correct, example = case
    image = example.damaged.astype(np.float32)
    image[:9], image[:, -14:] = gap, gap
    for mask in (None, example.mask):
        result = correct(image, mask)
        assert np.array_equal(np.isfinite(result.restored), np.isfinite(image))
        assert not result.defects[~np.isfinite(image)].any()
        where = example.mask & np.isfinite(image)
        assert np.square(result.restored - example.clean)[where].mean() < np.square(image - example.clean)[where].mean()


@pytest.mark.parametrize(("detect", "make"), [(detect_stripes, striped_angiogram), (detect_shadows, shadowed_bscan)])
def test_detection_leaves_out_missing_pixels(detect, make):
    image = make(1).damaged.astype(np.float32)
    image[200:210, :], image[:, :10] = np.nan, np.nan
    mask = detect(image)
    assert mask.any() and not mask[np.isnan(image)].any()


def test_slices_are_repaired_each_from_its_own_pixels(case):
    correct, example = case
    blank, everything = np.full_like(example.damaged, 7), np.ones_like(example.mask)
    stack = np.stack([example.damaged, blank, example.damaged[:, ::-1], example.clean])
    result = correct(stack, np.stack([example.mask, example.mask, example.mask[:, ::-1], everything]))

    alone = correct(example.damaged, example.mask).restored
    assert np.abs(result.restored[0].astype(int) - alone).max() <= 1
    assert np.array_equal(result.restored[[1, 3]], stack[[1, 3]])
    assert not result.defects[1].any()
    assert result.unrepaired.tolist() == [False, False, False, True]


@pytest.mark.parametrize("value", [0, 200, np.nan])
def test_a_blank_frame_has_no_defects(case, value):
    correct, _ = case
    image = np.full((64, 80), value, np.float32)
    result = correct(image)
    assert np.array_equal(result.restored, image, equal_nan=True) and not result.defects.any()
    assert not result.vessels.any() if hasattr(result, "vessels") else np.isnan(result.membrane).all()


def test_any_non_zero_value_marks_a_defect(case):
    correct, example = case
    labels = example.mask * (np.arange(example.mask.shape[1]) % 3 + 253)
    assert np.array_equal(correct(example.damaged, labels).restored, correct(example.damaged, example.mask).restored)
    assert np.array_equal(correct(example.damaged, 0 * labels).restored, example.damaged)


def test_a_lazy_stack_gives_the_same_result(case):
    correct, example = case
    stack = np.stack([example.damaged, example.damaged[:, ::-1]])
    assert np.array_equal(correct(dask.array.from_array(stack, (1, -1, -1))).restored, correct(stack).restored)


def test_progress_counts_slices_and_can_cancel(case):
    correct, example = case
    stack, seen = np.stack([example.damaged] * 12), []

    def stop(done, total):
        seen.append((done, total))
        raise Cancelled

    with pytest.raises(Cancelled):
        correct(stack, progress=stop, device="cpu")
    assert len(seen) == 1 and seen[0][0] < seen[0][1]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.eye(40, 50), {"mask": np.zeros((50, 40))}, r"\(50, 40\).*\(40, 50\)"),
        (np.eye(40, 50), {"mask": np.ones((40, 50))}, "nothing is left"),
        (np.zeros((40, 50, 3)), {}, "colour"),
        (np.zeros(40), {}, r"shape \(40,\)"),
        (np.zeros((0, 40, 50)), {}, "shape"),
        (np.zeros((40, 50), complex), {}, "complex"),
        (np.broadcast_to(0, (5001, 5000)), {}, "25 megapixels"),
        (np.eye(40), {"sensitivity": 2}, "sensitivity"),
        (np.eye(40), {"device": "abacus"}, "device"),
        (np.eye(40), {"model": "absent.safetensors"}, "absent"),
    ],
)
@pytest.mark.parametrize("correct", [correct_stripes, correct_shadows])
def test_bad_input_names_its_cause(correct, image, options, message):
    with pytest.raises(ValueError, match=message):
        correct(image, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_absent_device_is_an_error():
    with pytest.raises(ValueError, match="cuda"):
        correct_stripes(np.eye(40), device="cuda")


@pytest.mark.parametrize("value", [2.5, True, "3"])
def test_counts_must_be_whole_numbers(value):
    with pytest.raises(ValueError, match="slab_start"):
        StripeSettings(slab_start=value)


@pytest.mark.parametrize("settings", [StripeSettings(), ShadowSettings(), ShadowSettings(method="dictionary")])
@pytest.mark.parametrize("seed", range(2))
def test_a_slice_alone_comes_out_as_in_its_stack(settings, seed):
    make, rng = striped_angiogram if settings.artifact == "stripes" else shadowed_bscan, np.random.default_rng(seed)
    examples = [make(seed + number, (128, 192)) for number in range(3)]
    mask = np.stack([example.mask for example in examples])
    top, left, height, width = rng.integers(1, [110, 130, 14, 60])
    mask[1, top : top + height, left : left + width] = True
    repair = open_repair(np.stack([example.damaged for example in examples]), settings, Supplied(mask=mask))

    alone, among = repair.repair(slice(1, 2)).slices[0], repair.repair().slices[1]

    assert np.abs(alone.restored.astype(int) - among.restored).max() <= 1
    assert np.array_equal(alone.defects, among.defects) and alone.flags == among.flags


def test_chunks_of_any_size_give_one_result(case, monkeypatch):
    correct, example = case
    stack = np.stack([np.roll(example.damaged, 20 * number, 1) for number in range(3)])
    whole = correct(stack)
    monkeypatch.setattr("napari_oct_repair.stream.pixel_budget", lambda device: 1)
    pieces = correct(stack)
    assert np.abs(pieces.restored.astype(int) - whole.restored).max() <= 1
    assert np.array_equal(pieces.defects, whole.defects) and pieces.flags == whole.flags and len(pieces.flags) == 3


def test_the_stream_shows_neighbours_and_backs_off_when_memory_runs_out():
    stack = np.random.default_rng(0).random((7, 32, 32), np.float32)

    def work(slices):
        if len(slices.images) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return slices

    chunks = list(Stream(stack, torch.device("cpu")).map(work, slice(1, 7), neighbours=2))

    assert [(chunk.span.start, chunk.span.stop) for chunk in chunks] == [(1, 3), (3, 5), (5, 7)]
    for chunk in chunks:
        assert np.array_equal(chunk.images, stack[chunk.span]) and np.array_equal(chunk.pixels, stack[chunk.span])
        assert np.array_equal(chunk.surroundings, stack[max(chunk.span.start - 2, 0) : chunk.span.stop + 2])


@pytest.mark.parametrize("slices", [0, 2])
def test_a_result_pickles_whole(case, slices):
    correct, example = case
    image = np.stack([example.damaged] * slices) if slices else example.damaged
    result = correct(image, np.broadcast_to(example.mask, image.shape))
    copy = pickle.loads(pickle.dumps(result))
    for name in ("restored", "field", "enhanced" if hasattr(result, "vessels") else "flattened"):
        assert np.array_equal(getattr(copy, name), getattr(result, name))
    assert copy.flags == result.flags


def test_the_functions_need_no_qt():
    code = (
        "import sys, napari_oct_repair as r; r.correct_stripes; sys.exit(bool({'qtpy', 'napari'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_dictionary_method_gives_the_same_in_small_tiles(monkeypatch):
    image, mask = shadowed_bscan(1, (96, 160)).damaged.astype(np.float32), np.zeros((96, 160), bool)
    mask[30:, np.arange(160) % 14 < 6] = True
    whole = correct_shadows(image, mask, method="dictionary").restored
    monkeypatch.setattr("napari_oct_repair.shadows.multiscale._TILE_PIXELS", 1)
    assert np.abs(correct_shadows(image, mask, method="dictionary").restored - whole).mean() < 1e-3
