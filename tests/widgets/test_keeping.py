"""Edits outlast docks, layers and saves."""

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QMessageBox

import napari_oct_repair as oct_repair
from napari_oct_repair.batch import run_batch
from napari_oct_repair.widgets import remembered
from napari_oct_repair.widgets.launch import dock

from .driver import BATCH, STRIPES, clear_line


def paint(ui, widget, row=None):
    ui.click(widget, "Paint")
    mask = ui.layers["scan defects"].data
    row = row or clear_line(mask)
    ui.drag(ui.layers["scan"], (row, 60), (row, 80))
    assert mask[row].all()
    return mask != 0


def drafts():
    return list((remembered.config_folder() / "drafts").glob("*.json"))


@pytest.fixture
def opened(plain_window, angiogram):
    plain_window.viewer.add_image(angiogram.damaged, name="scan")
    widget = plain_window.open(STRIPES)
    plain_window.click(widget, "Live preview")
    return plain_window, widget


def test_edits_outlast_the_dock_and_the_layers(opened, angiogram):
    ui, widget = opened
    paint(ui, widget)
    ui.viewer.window.remove_dock_widget(widget)
    mask, row = ui.layers["scan defects"], clear_line(ui.layers["scan defects"].data)
    ui.drag(ui.layers["scan"], (row, 60), (row, 80))
    edited = mask.data != 0
    assert edited[row].all()

    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")
    assert ui.layers["scan defects"] is mask
    np.testing.assert_array_equal(
        ui.drawn("scan restored"), oct_repair.correct_stripes(angiogram.damaged, edited).restored
    )

    ui.layers.clear()  # as closing napari does
    ui.viewer.add_image(angiogram.damaged.copy(), name="renamed")
    ui.click(widget, "Detect")
    np.testing.assert_array_equal(ui.drawn("renamed defects"), edited)
    assert "unsaved edits" in widget.jobs.message.text()

    ui.click(widget, "Discard edits")
    widget.workspace.session.wait_until_saved()
    assert not drafts()


def test_a_review_saves_strokes_after_its_dock_is_closed_and_keeps_the_users_vessels(plain_window, angiogram, tmp_path):
    ui, edits = plain_window, tmp_path / "out" / "edits"
    edits.mkdir(parents=True)
    own = (angiogram.clean > 100).astype(np.uint8)
    tifffile.imwrite(tmp_path / "scan.tif", angiogram.damaged)
    tifffile.imwrite(edits / "scan_vessels.tif", own)
    [outcome] = run_batch(tmp_path / "scan.tif", edits.parent, oct_repair.StripeSettings())
    reviewer = ui.open(BATCH).reviewer
    reviewer.open(outcome.item, 0, edits.parent, None)
    ui.settle()
    widget, mask = dock(ui.viewer, "stripes"), ui.layers["scan defects"].data
    np.testing.assert_array_equal(ui.drawn("scan vessels")[mask == 0], own[mask == 0])

    def stored():
        reviewer.save()
        return {path.stem: tifffile.imread(path) != 0 for path in edits.glob("*.tif")}

    paint(ui, widget)
    widget.measures.regions.layer = ui.viewer.add_labels(own, name="own")
    assert set(stored()) == {"scan_defects", "scan_regions", "scan_vessels"}
    widget.measures.regions.layer = None
    ui.click(widget, "Discard edits")
    np.testing.assert_equal(stored(), {"scan_vessels": own != 0})

    widget.measures.regions.layer = ui.layers["own"]
    ui.layers.remove("own")
    assert "scan_regions" in stored()

    ui.click(widget, "Paint")
    ui.viewer.window.remove_dock_widget(widget)
    row = clear_line(mask)
    ui.drag(ui.layers["scan"], (row, 60), (row, 80))
    assert stored()["scan_defects"][row].all()


def test_edits_are_set_aside_while_the_layer_holds_other_pixels(opened, angiogram):
    ui, widget = opened
    edited, other = paint(ui, widget), angiogram.damaged[::-1]
    ui.layers["scan"].data = other
    ui.settle()
    np.testing.assert_array_equal(ui.drawn("scan defects"), oct_repair.detect_stripes(other))
    assert "set aside" in widget.jobs.message.text()
    ui.layers["scan"].data = angiogram.damaged
    ui.settle()
    np.testing.assert_array_equal(ui.drawn("scan defects"), edited)


def test_saving_asks_before_it_replaces_other_edits(opened, angiogram, tmp_path, monkeypatch):
    ui, widget = opened
    answers = []
    monkeypatch.setattr(QMessageBox, "question", lambda *_: getattr(QMessageBox.StandardButton, answers.pop()))
    ui.answer_dialogs_with(tmp_path)

    def saved_mask():
        ui.click(widget, "Save results…")
        assert not answers
        return tifffile.imread(tmp_path / "edits" / "scan_defects.tif") != 0

    for _ in range(2):  # its own edits need no question
        first = paint(ui, widget)
        np.testing.assert_array_equal(saved_mask(), first)
    widget.workspace.session.wait_until_saved()
    assert not drafts()

    ui.layers.clear()
    ui.viewer.add_image(angiogram.damaged, name="scan")
    second = paint(ui, widget)
    assert (second != first).any()
    answers.append("No")
    np.testing.assert_array_equal(saved_mask(), first)
    assert widget.jobs.message.text() == "Nothing was saved." and drafts()
    answers.append("Yes")
    np.testing.assert_array_equal(saved_mask(), second)
