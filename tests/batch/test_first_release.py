"""Output folders of the first release, made from synthetic scans, open whole."""

import os
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_oct_repair import ShadowSettings, StripeSettings, load_settings, run_batch
from napari_oct_repair.batch import Item, open_review
from napari_oct_repair.files import series_of

pytestmark = pytest.mark.filterwarnings("ignore:the earlier file")


@pytest.fixture
def out(tmp_path):
    """It holds `a`, with a mask of 3 rows and a vessel mask, and `b`, saved from a layer with a mask of 5 rows."""
    with zipfile.ZipFile(Path(__file__).with_name("version1.zip")) as archive:
        archive.extractall(tmp_path)
    for record in tmp_path.glob("*/*.json"):  # Each is now the newest file of its item, as it was.
        record.write_text(record.read_text().replace("ROOT", tmp_path.resolve().as_posix()))
    return tmp_path / "stripes"


def edits(outcomes):
    return {one.item.name: (one.rows[0].edits, one.rows[0].widest_defect) for one in outcomes if one.rows[0].edits}


def test_its_edits_are_used_and_its_results_replaced(tmp_path, out):
    settings = load_settings(out / "a.json")
    assert settings.sensitivity == 0.6
    outcomes = run_batch(tmp_path / "study", out, settings)
    assert edits(outcomes) == {"a": ("defects; vessels", 3), "b": ("defects", 5)}
    assert sorted(path.name for path in out.glob("*.kept-*")) == ["report.kept-1.html", "summary.kept-1.csv"]
    assert all(outcome.reused for outcome in run_batch(tmp_path / "study", out, settings))


def test_its_membrane_is_used(tmp_path, out):
    [outcome] = run_batch(tmp_path / "eye.tif", tmp_path / "shadows", ShadowSettings())
    assert outcome.rows[0].edits == "membrane"
    assert (np.loadtxt(tmp_path / "shadows/eye_membrane.csv", delimiter=",")[10:30] == 40.5).all()


def test_its_rows_and_pictures_stay_until_they_are_redone(put, out, angiograms, summary):
    before = {row["item"]: row for row in summary()}
    run_batch(put("new.tif", angiograms[0]), out, StripeSettings())
    after = {row["item"]: row for row in summary()}
    for column in before["a"].keys() - {"note", "source", "format_version"}:
        assert after["a"][column] == before["a"][column]
    assert (out / "report.html").read_text("utf-8").count("<img") == 3 + 2 + 2


def test_its_items_can_be_reviewed(tmp_path, out):
    review = open_review(Item("a", *series_of(tmp_path.resolve() / "study/a.tif")), out)
    np.testing.assert_array_equal(review.edits.vessels[0] > 0, review.scan.data > 100)


def test_its_edits_stay_with_their_scans(tmp_path, put, out, angiograms):
    study = tmp_path / "study"
    (study / "a.tif").rename(study / "c.tif")
    second = tifffile.imread(study / "b.tif")
    put("study/b.tif", angiograms[3, :40, :48])
    outcomes = run_batch(study, out, StripeSettings())
    assert edits(outcomes) == {"c": ("defects; vessels", 3)}
    assert "b_defects.tif" in outcomes[0].rows[0].note
    assert not list(out.glob("a[._]*"))
    assert edits(run_batch(put("study/b.tif", second), out, StripeSettings())) == {"b": ("defects", 5)}


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_file_that_it_read_otherwise_keeps_its_edit_unless_pixels_moved(tmp_path, out, monkeypatch, is_converted):
    def read_otherwise(item):
        scan = item.source.read()
        return (
            replace(scan, data=~scan.data, intensity="inverted")
            if is_converted
            else replace(scan, data=scan.data[::-1])
        )

    monkeypatch.setattr(Item, "open", read_otherwise)
    [outcome] = run_batch(tmp_path / "study/a.tif", out, StripeSettings())
    assert (outcome.rows[0].mask == "edited", "set aside" in outcome.rows[0].note) == (is_converted, not is_converted)


def test_an_output_that_was_changed_is_kept(tmp_path, out):
    path = out / "a_restored.tif"
    path.write_bytes(changed := path.read_bytes()[:-1] + b"\x01")
    os.utime(path, (0, (out / "a.json").stat().st_mtime + 1))
    run_batch(tmp_path / "study", out, StripeSettings())
    assert (out / "a_restored.kept-1.tif").read_bytes() == changed
