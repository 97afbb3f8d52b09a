"""We replace or delete only what we wrote and the user has not changed."""

import json
import threading

import numpy as np
import pytest
import tifffile

from napari_oct_repair import Cancelled, ShadowSettings, StripeSettings, as_scan, run_batch

STRIPES = StripeSettings()


@pytest.fixture
def scan(put, angiograms):
    return put("study/scan.tif", angiograms[0])


def test_a_file_that_no_run_wrote_stays_and_is_an_input(put, bscans):
    study = put("study/scan.tif", bscans[0]).parent
    run_batch(study, study, ShadowSettings())
    own = put("study/scan_vessels.tif", bscans[1])
    outcomes = run_batch(study, study, ShadowSettings(sensitivity=0.6))
    np.testing.assert_array_equal(tifffile.imread(own), bscans[1])
    assert [outcome.item.name for outcome in outcomes] == ["scan", "scan_vessels"]


def test_a_sidecar_stays_whatever_it_holds(scan):
    scan.with_suffix(".json").write_bytes(text := '{"operator": "Søren"}'.encode("latin-1"))
    assert run_batch(scan, scan.parent, STRIPES)[0].item.name == "scan_tif"
    assert scan.with_suffix(".json").read_bytes() == text


def test_a_mask_corrected_in_place_becomes_the_edit(scan, out):
    run_batch(scan, out, STRIPES)
    mask = tifffile.memmap(out / "scan_defects.tif")
    mask[:], mask[20:24] = 0, 255
    mask.flush()
    corrected = np.array(mask)
    del mask
    [outcome] = run_batch(scan, out, STRIPES)
    assert (outcome.rows[0].mask, outcome.rows[0].widest_defect) == ("edited", 4)
    np.testing.assert_array_equal(tifffile.imread(out / "edits/scan_defects.tif"), corrected)


def test_any_other_corrected_output_is_kept_beside_the_new_one(scan, put, angiograms):
    run_batch(scan.parent, scan.parent, STRIPES)
    for number in (1, 2):
        put("study/scan_restored.tif", angiograms[number])
        [outcome] = run_batch(scan.parent, scan.parent, STRIPES)
        assert f"scan_restored.kept-{number}.tif" in outcome.rows[0].note
    for number in (1, 2):
        kept = tifffile.imread(scan.with_name(f"scan_restored.kept-{number}.tif"))
        np.testing.assert_array_equal(kept, angiograms[number])


def test_an_annotated_table_is_kept(scan, out):
    run_batch(scan, out, STRIPES)
    (out / "summary.csv").write_bytes(annotated := (out / "summary.csv").read_bytes() + b"my remark")
    with pytest.warns(UserWarning, match=r"summary\.kept-1\.csv"):
        run_batch(scan, out, STRIPES)
    run_batch(scan, out, STRIPES)
    assert [path.read_bytes() for path in out.glob("*.kept-*")] == [annotated]


def test_two_repairs_of_one_scan_stand_side_by_side(scan, out, drop, angiograms, summary):
    drop("scan_defects", angiograms[0] > 250)
    run_batch(scan, out, STRIPES)
    first = (out / "scan_restored.tif").read_bytes()
    run_batch(scan, out, ShadowSettings())
    assert [(row["item"], row["artifact"], row["mask"]) for row in summary()] == [
        ("scan_shadows", "shadows", "detected"),
        ("scan", "stripes", "edited"),
    ]
    assert (out / "scan_restored.tif").read_bytes() == first
    assert run_batch(scan, out, STRIPES)[0].reused and run_batch(scan, out, ShadowSettings())[0].reused


@pytest.mark.parametrize(
    "spoil",
    [
        lambda record: record["input"].pop("path"),
        lambda record: record.update(slices=[{"slice": "x"}]),
        lambda record: record.update(artifact="dust"),
        lambda record: record.update(version=99),
    ],
)
def test_a_damaged_record_stops_nothing(scan, put, out, angiograms, spoil):
    other = put("study/other.tif", angiograms[1, :32, :32])
    run_batch(other, out, STRIPES)
    spoil(record := json.loads((out / "other.json").read_text()))
    (out / "other.json").write_text(json.dumps(record))
    assert not run_batch(scan, out, STRIPES)[0].error
    [redone] = run_batch(other, out, STRIPES)
    assert (redone.item.name, redone.error, redone.reused) == ("other", "", False)
    assert json.loads((out / "other.kept-1.json").read_text()) == record


def test_a_second_run_waits_for_the_first(scan, out):
    is_waiting, outcomes = threading.Event(), []

    def second():
        outcomes.extend(run_batch(scan, out, STRIPES, progress=lambda now: "waiting" in now.name and is_waiting.set()))

    def cancel(progress):
        raise Cancelled

    thread = threading.Thread(target=second)

    def while_the_first_runs(outcome):
        with pytest.raises(Cancelled):
            run_batch(scan, out, STRIPES, progress=cancel)
        thread.start()
        assert is_waiting.wait(60)

    run_batch(scan, out, STRIPES, on_item=while_the_first_runs)
    thread.join(60)
    assert outcomes[0].reused


@pytest.mark.parametrize("changed", ["file", "layer", "edit"])
def test_an_input_that_changes_during_its_repair_fails(put, drop, out, angiograms, changed):
    source = as_scan(angiograms, name="scan") if changed == "layer" else put("scan.tif", angiograms)
    drop("scan_defects", angiograms > 250)
    changes = {
        "file": lambda: put("scan.tif", angiograms[::-1]),
        "layer": lambda: np.floor_divide(angiograms, 2, out=angiograms),
        "edit": lambda: drop("scan_defects", angiograms > 240),
    }

    def change(progress):
        if progress.fraction > 0.1:
            changes.pop(changed, list)()

    [outcome] = run_batch(source, out, STRIPES, progress=change)
    assert "changed while" in outcome.error
    assert not list(out.glob("scan_*"))
