"""An edit belongs to the pixels and the repair that it was made for."""

import os

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_oct_repair import ShadowSettings, StripeSettings, run_batch

STRIPES = StripeSettings()


@pytest.fixture
def eyes(angiograms):
    return angiograms[:, :48, :48]


def rows(count):
    mask = np.zeros((48, 48), bool)
    mask[20 : 20 + count] = True
    return mask


def edited(outcomes):
    """The width of each item's edited mask."""
    return {one.item.name: one.rows[0].widest_defect for one in outcomes if one.rows[0].mask == "edited"}


def test_an_edit_is_set_aside_while_another_scan_has_its_place(put, drop, out, eyes):
    made = drop("scan_defects", rows(3)).read_bytes()
    assert edited(run_batch(put("scan.tif", eyes[0]), out, STRIPES)) == {"scan": 3}
    for _ in range(2):
        [other] = run_batch(put("scan.tif", eyes[1]), out, STRIPES)
        assert other.rows[0].mask == "detected"
        assert (out / "edits" / other.rows[0].note.partition("set aside: ")[2]).read_bytes() == made
    drop("scan_defects", rows(5))
    assert edited(run_batch(put("scan.tif", eyes[1]), out, STRIPES)) == {"scan": 5}
    assert edited(run_batch(put("scan.tif", eyes[0]), out, STRIPES)) == {"scan": 3}


def test_an_edit_that_no_run_has_seen_goes_to_the_scan_that_was_there(put, drop, out, eyes):
    run_batch(put("scan.tif", eyes[0]), out, STRIPES)
    edit = drop("scan_defects", rows(3))
    os.utime(path := put("scan.tif", eyes[1]), (0, edit.stat().st_mtime + 1))
    assert edited(run_batch(path, out, STRIPES)) == {}
    assert edited(run_batch(put("scan.tif", eyes[0]), out, STRIPES)) == {"scan": 3}


@pytest.mark.parametrize("is_used_first", [True, False])
def test_a_renamed_scan_keeps_its_edit_and_leaves_its_name_nowhere(put, drop, out, eyes, contents, is_used_first):
    path = put("study/Zwirn/Zwirn.tif", eyes[0])
    study = path.parent.parent
    if is_used_first:
        drop("Zwirn/Zwirn_defects", rows(3))
    run_batch(study, out, STRIPES)
    drop("Zwirn/Zwirn_defects", rows(3))
    path.rename(study / "s001.tif")
    assert edited(run_batch(study, out, STRIPES)) == {"s001": 3}
    assert not list(out.rglob("*Zwirn*"))
    assert not [name for name, content in contents(out).items() if b"Zwirn" in content]


def test_an_edit_follows_its_pixels_into_another_format_and_output_folder(tmp_path, put, drop, out, eyes):
    drop("a_defects", rows(3))
    run_batch(path := put("a.tif", eyes[0]), out, STRIPES)
    Image.fromarray(eyes[0]).save(tmp_path / "b.png")
    path.unlink()
    assert edited(run_batch(tmp_path / "b.png", tmp_path / "other", STRIPES, masks=out / "edits")) == {"b": 3}


def test_a_copy_of_a_scan_does_not_take_its_edit_away(put, drop, out, eyes):
    drop("a_defects", rows(3))
    paths = [put("a.tif", eyes[0]), put("b.tif", eyes[0])]
    assert [edited(run_batch(paths, out, STRIPES)) for _ in range(2)] == [{"a": 3}] * 2


def test_one_mask_dropped_in_for_two_scans_serves_both(put, drop, out, eyes):
    paths = [put("a.tif", eyes[0]), put("b.tif", eyes[1])]
    drop("a_defects", rows(3))
    run_batch(paths, out, STRIPES)
    drop("b_defects", rows(3))
    assert edited(run_batch(paths, out, STRIPES)) == {"a": 3, "b": 3}


@pytest.mark.parametrize("is_writable", [True, False])
def test_an_edit_is_for_one_repair_or_scan(tmp_path, put, out, eyes, contents, monkeypatch, is_writable):
    masks, path = put("masks/scan_defects.tif", rows(3) * np.uint8(255)).parent, put("scan.tif", eyes[0])
    before, access = contents(masks), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: access(path, mode) and (is_writable or mode != os.W_OK))
    assert edited(run_batch(path, out, STRIPES, masks=masks)) == {"scan": 3}
    if is_writable:
        [other] = run_batch(path, tmp_path / "shadows", ShadowSettings(), masks=masks)
    else:
        [other] = run_batch(put("scan.tif", eyes[1]), out, STRIPES, masks=masks)
        assert contents(masks) == before
    assert other.rows[0].mask == "detected" and "scan_defects.tif" in other.rows[0].note
    assert edited(run_batch(put("scan.tif", eyes[0]), out, STRIPES, masks=masks)) == {"scan": 3}


def test_an_edit_of_one_slab_is_not_for_another(put, drop, out, eyes):
    path = put("raw.tif", eyes.swapaxes(0, 1))
    drop("raw_defects", rows(3))
    slabs = [StripeSettings(projection="max", slab_start=start) for start in (0, 2, 0)]
    assert [edited(run_batch(path, out, slab)) for slab in slabs] == [{"raw": 3}, {}, {"raw": 3}]
    np.testing.assert_array_equal(tifffile.imread(out / "raw_defects.tif") > 0, rows(3))
