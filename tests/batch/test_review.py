import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_oct_repair import ShadowSettings, StripeSettings, as_scan, correct_shadows, correct_stripes, run_batch
from napari_oct_repair.batch import open_review, save_repair
from napari_oct_repair.files import Edits


@pytest.fixture
def mask(angiograms):
    painted = np.zeros(angiograms.shape, bool)
    painted[:, 40:44] = True
    return painted


def test_an_edited_mask_is_used_and_never_overwritten(study, out, angiograms, mask, contents, summary):
    item = run_batch(study, out, StripeSettings())[2].item
    review = open_review(item, out)
    np.testing.assert_array_equal(review.scan.data, angiograms)
    np.testing.assert_array_equal(review.mask, correct_stripes(angiograms).defects)
    review.edits.save_mask(mask)
    saved = contents(out / "edits")
    assert list(saved) == ["left/c_defects.tif"]
    np.testing.assert_array_equal(open_review(item, out).mask, mask)

    run_batch(study, out, StripeSettings(sensitivity=0.9))
    expected = correct_stripes(angiograms, mask, sensitivity=0.9).restored
    np.testing.assert_array_equal(tifffile.imread(out / "left/c_restored.tif"), expected)
    assert contents(out / "edits") == saved
    assert [row["mask"] for row in summary()] == ["detected"] * 2 + ["edited"] * 4


def test_an_edited_membrane_is_used(put, out, bscans):
    path = put("scan.tif", bscans)
    [outcome] = run_batch(path, out, ShadowSettings())
    review = open_review(outcome.item, out)
    edit = np.full_like(review.membrane, np.nan)
    edit[1] = review.membrane[1] + 3
    review.edits.save_membrane(edit)
    np.testing.assert_array_equal(open_review(outcome.item, out).membrane, np.fmax(edit, review.membrane))
    run_batch(path, out, ShadowSettings())
    np.testing.assert_array_equal(np.loadtxt(out / "scan_membrane.csv", np.float32, delimiter=",")[1], edit[1])
    expected = correct_shadows(bscans, membrane=edit).flattened
    np.testing.assert_array_equal(tifffile.imread(out / "scan_flattened.tif"), expected)


def test_masks_and_vessels_from_another_folder(tmp_path, study, out, angiograms, mask):
    (masks := tmp_path / "masks").mkdir()
    with pytest.warns(UserWarning, match="a_defects.tif"):
        run_batch(study / "a.tif", out, StripeSettings(), masks=masks)
    vessels = angiograms[0] > 120
    Image.fromarray(mask[0]).save(masks / "a_defects.png")
    Image.fromarray(vessels * np.uint8(7)).save(masks / "a_vessels.tif")
    run_batch(study / "a.tif", out, StripeSettings(), masks=masks)
    expected = correct_stripes(angiograms[0], mask[0], vessels=vessels).vessels
    np.testing.assert_array_equal(tifffile.imread(out / "a_vessels.tif") > 0, expected)


def test_masks_that_cannot_be_used(study, out, angiograms, mask):
    mask[1] = True
    for name, edit in {"a": mask[0].T, "b": mask[1], "left/c": mask}.items():
        Edits(out / "edits", name).save_mask(edit)
    transposed, whole, stack = run_batch(study, out, StripeSettings())
    assert "(160, 128)" in transposed.error and "(128, 160)" in transposed.error
    assert "nothing is left" in whole.error
    assert [row.status for row in stack.rows] == ["repaired", "unrepaired", "repaired", "repaired"]
    np.testing.assert_array_equal(tifffile.imread(out / "left/c_restored.tif")[1], angiograms[1])


def test_saving_a_layer_writes_a_batchs_files_and_keeps_its_mask(tmp_path, study, out, angiograms, mask, contents):
    save_repair(as_scan(angiograms, name="c"), out, StripeSettings(), mask=mask)
    run_batch(study / "left/c.tif", tmp_path / "batch", StripeSettings(), masks=out / "edits")
    saved, batch = contents(out), contents(tmp_path / "batch")
    assert saved.keys() - batch.keys() == {"edits/c_defects.tif"}
    assert {name for name in batch if saved[name] != batch[name]} == {"c.json", "summary.csv"}  # They name the source.
    [outcome] = run_batch(study / "left/c.tif", out, StripeSettings())
    assert (outcome.item.name, outcome.rows[0].mask) == ("c", "edited")


def test_a_projected_item_opens_en_face(put, out, angiograms):
    volume = np.stack([angiograms[0] // 2, angiograms[0]], axis=1)
    [outcome] = run_batch(put("raw.tif", volume), out, StripeSettings(projection="max"))
    review = open_review(outcome.item, out)
    np.testing.assert_array_equal(review.scan.data, angiograms[0])
    assert (review.mask.shape, review.settings) == ((128, 160), StripeSettings())
