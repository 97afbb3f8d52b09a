import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_oct_repair import (
    ShadowSettings,
    StripeSettings,
    as_scan,
    correct_shadows,
    correct_stripes,
    find_membrane,
    run_batch,
)
from napari_oct_repair.batch import EditsInTheWay, open_review, refresh_tables, save_repair, set_excluded
from napari_oct_repair.files import LazyStack
from napari_oct_repair.supplied import Supplied

STRIPES = StripeSettings()


@pytest.fixture
def mask(angiograms):
    painted = np.zeros(angiograms.shape, bool)
    painted[:, 40:44] = True
    return painted


@pytest.fixture
def edits(out, contents):
    return lambda: {name: data for name, data in contents(out / "edits").items() if not name.startswith(".")}


def test_an_edited_mask_is_used_and_never_overwritten(study, out, angiograms, mask, edits, summary):
    item = run_batch(study, out, STRIPES)[2].item
    review = open_review(item, out)
    np.testing.assert_array_equal(review.scan.data, angiograms)
    assert review.edits == Supplied()
    review.save(Supplied(mask=mask))
    saved = edits()
    assert list(saved) == ["left/c_defects.tif"]
    np.testing.assert_array_equal(open_review(item, out).edits.mask[:] != 0, mask)

    run_batch(study, out, StripeSettings(sensitivity=0.9))
    expected = correct_stripes(angiograms, mask, sensitivity=0.9).restored
    np.testing.assert_array_equal(tifffile.imread(out / "left/c_restored.tif"), expected)
    assert edits() == saved
    assert [(row["mask"], row["edits"]) for row in summary()] == [("detected", "")] * 2 + [("edited", "defects")] * 4


def test_a_review_still_reads_the_mask_that_it_opened_with(study, drop, out, mask):
    drop("c_defects", mask)
    review = open_review(run_batch(study / "left/c.tif", out, STRIPES)[0].item, out)
    review.save(Supplied(mask=np.roll(mask, 9, 1)))
    np.testing.assert_array_equal(review.edits.mask[:] != 0, mask)


def test_an_edited_membrane_is_used_and_shown_in_the_table(put, out, bscans):
    path = put("scan.tif", bscans)
    [outcome] = run_batch(path, out, ShadowSettings())
    edit = np.full(bscans.shape[::2], np.nan, np.float32)
    edit[1] = find_membrane(bscans)[1] + 3
    open_review(outcome.item, out).save(Supplied(membrane=edit))
    np.testing.assert_array_equal(open_review(outcome.item, out).edits.membrane, edit)
    [outcome] = run_batch(path, out, ShadowSettings())
    np.testing.assert_array_equal(np.loadtxt(out / "scan_membrane.csv", np.float32, delimiter=",")[1], edit[1])
    expected = correct_shadows(bscans, membrane=edit).flattened
    np.testing.assert_array_equal(tifffile.imread(out / "scan_flattened.tif"), expected)
    assert (outcome.rows[1].mask, outcome.rows[1].edits) == ("detected", "membrane")


def test_one_field_serves_every_slice(put, drop, out, angiograms, mask):
    field = np.zeros(angiograms.shape[1:], bool)
    field[:, :100] = True
    drop("scan_field", field), drop("scan_defects", mask)
    [outcome] = run_batch(put("scan.tif", angiograms), out, STRIPES)
    np.testing.assert_array_equal(tifffile.imread(out / "scan_defects.tif") > 0, mask & field)
    vessels = tifffile.imread(out / "scan_vessels.tif") > 0
    assert outcome.rows[3].density_after == pytest.approx(vessels[3][field].mean(), rel=1e-4)
    assert outcome.rows[3].edits == "defects; field"


def test_discarding_drops_only_what_a_review_draws(study, drop, out, angiograms, mask, edits):
    drop("a_vessels", angiograms[0] > 120), drop("a_defects", mask[0])
    by_hand = edits()
    review = open_review(run_batch(study / "a.tif", out, STRIPES)[0].item, out)
    review.save(Supplied(mask=np.roll(mask[:1], 9, 1)))
    review.save(Supplied())
    assert edits() == {
        "a_vessels.tif": by_hand["a_vessels.tif"],
        "set-aside/replaced/a_defects.kept-1.tif": by_hand["a_defects.tif"],
    }
    assert run_batch(study / "a.tif", out, STRIPES)[0].rows[0].edits == "vessels"


def test_masks_and_vessels_from_another_folder(tmp_path, study, out, angiograms, mask):
    (masks := tmp_path / "masks").mkdir()
    with pytest.warns(UserWarning, match="a_defects.tif"):
        run_batch(study / "a.tif", out, STRIPES, masks=masks)
    vessels = angiograms[0] > 120
    Image.fromarray(mask[0]).save(masks / "a_defects.png")
    Image.fromarray(vessels * np.uint8(7)).save(masks / "a_vessels.tif")
    run_batch(study / "a.tif", out, STRIPES, masks=masks)
    expected = correct_stripes(angiograms[0], mask[0], vessels=vessels).vessels
    np.testing.assert_array_equal(tifffile.imread(out / "a_vessels.tif") > 0, expected)


def test_masks_that_cannot_be_used(study, drop, out, angiograms, mask):
    mask[1] = True
    for name, edit in {"a": mask[0].T, "b": mask[1], "left/c": mask}.items():
        drop(f"{name}_defects", edit)
    transposed, whole, stack = run_batch(study, out, STRIPES)
    assert "(160, 128)" in transposed.error and "(128, 160)" in transposed.error
    assert "nothing is left" in whole.error
    assert [row.status for row in stack.rows] == ["repaired", "unrepaired", "repaired", "repaired"]
    np.testing.assert_array_equal(tifffile.imread(out / "left/c_restored.tif")[1], angiograms[1])


def test_saving_a_layer_writes_a_batchs_files_and_keeps_its_mask(tmp_path, study, out, angiograms, mask, contents):
    class SliceBySlice(LazyStack):
        def __array__(self, *arguments, **options):
            raise MemoryError

    lazy = SliceBySlice(mask.shape, mask.dtype, mask.__getitem__)
    save_repair(as_scan(angiograms, name="c"), out, STRIPES, Supplied(mask=lazy))
    run_batch(study / "left/c.tif", tmp_path / "batch", STRIPES, masks=out / "edits")
    saved, batch = contents(out), contents(tmp_path / "batch")
    assert {name for name in saved.keys() - batch.keys() if "/." not in name} == {"edits/c_defects.tif"}
    differing = {name for name in batch if saved[name] != batch[name] and not name.startswith(".")}
    assert differing == {"c.json", "summary.csv"}  # They name the source.
    [outcome] = run_batch(study / "left/c.tif", out, STRIPES)
    assert (outcome.item.name, outcome.rows[0].mask) == ("c", "edited")


def test_saving_replaces_other_edits_only_when_told_to(out, angiograms, mask, edits):
    scan, first, second = as_scan(angiograms[0]), Supplied(mask=mask[:1]), Supplied(mask=np.roll(mask[:1], 9, 1))
    saved = save_repair(scan, out, STRIPES, first)
    assert save_repair(scan, out, STRIPES, first).reused
    before = edits()
    for other in (second, Supplied()):
        with pytest.raises(EditsInTheWay, match=r"image_defects\.tif") as obstacle:
            save_repair(scan, out, STRIPES, other)
    assert (edits(), obstacle.value.edits) == (before, saved.edits)
    save_repair(scan, out, STRIPES, second, replacing=saved.edits)
    np.testing.assert_array_equal(tifffile.imread(out / "image_defects.tif") > 0, second.mask[0])
    with pytest.raises(EditsInTheWay):
        save_repair(scan, out, STRIPES, first, replacing=saved.edits)


def test_a_projected_item_opens_en_face(put, out, angiograms):
    volume = np.stack([angiograms[0] // 2, angiograms[0]], axis=1)
    [outcome] = run_batch(put("raw.tif", volume), out, StripeSettings(projection="max"))
    np.testing.assert_array_equal(open_review(outcome.item, out).scan.data, angiograms[0])


def test_a_scan_that_changed_is_not_reviewed(put, out, angiograms):
    [outcome] = run_batch(put("scan.tif", angiograms[0]), out, STRIPES)
    put("scan.tif", angiograms[1])
    with pytest.raises(ValueError, match="has changed"):
        open_review(outcome.item, out)


def test_an_exclusion_lasts_and_can_be_taken_back(put, out, angiograms, summary):
    study = put("study/a.tif", angiograms[0]).parent
    put("study/b.tif", angiograms[1])
    outcomes = run_batch(study, out, STRIPES)

    def states():
        return {row["item"]: (row["status"], bool(row["density_after"])) for row in summary()}

    assert set_excluded(outcomes[0].item, True, out)[0].status == "excluded"
    refresh_tables(outcomes, out)
    assert states() == {"a": ("excluded", False), "b": ("repaired", True)}
    assert "Of 2 scans, we excluded 1." in (out / "report.html").read_text("utf-8")
    assert run_batch(study / "b.tif", out, STRIPES)[0].reused
    assert states()["a"] == ("excluded", False)

    (out / "edits/a_excluded.txt").write_text("a cataract\n")
    (study / "a.tif").rename(study / "z.tif")
    outcomes = run_batch(study, out, StripeSettings(sensitivity=0.6))
    assert states() == {"b": ("repaired", True), "z": ("excluded", False)}
    assert outcomes[1].rows[0].note == "a cataract"
    set_excluded(outcomes[1].item, False, out)
    refresh_tables(outcomes, out)
    assert states()["z"] == ("repaired", True)
