import time

import numpy as np
import pytest
import tifffile

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic
from napari_oct_repair.batch.run import Run
from napari_oct_repair.widgets.table import REMARKS

from .driver import BATCH, LEFT, SHADOWS, STRIPES, clear_line


def column(widget, title):
    table = widget.results
    titles = [table.headerData(i, widget.table.horizontalHeader().orientation()) for i in range(table.columnCount())]
    return [table.index(row, titles.index(title)).data() for row in range(table.rowCount())]


def click_row(ui, widget, item, slice_number=0):
    row = [(row.item, row.slice or 0) for _, row in widget.results.entries].index((item, slice_number))
    index = widget.results.index(row, 0)
    widget.table.scrollTo(index)
    ui.qtbot.mouseClick(widget.table.viewport(), LEFT, pos=widget.table.visualRect(index).center())
    ui.settle()


def repair_widget(ui, title):
    return ui.viewer.window.dock_widgets[f"{title} (napari-oct-repair)"]


@pytest.fixture
def study(tmp_path, angiogram):
    folder = tmp_path / "study"
    (folder / "left").mkdir(parents=True)
    tifffile.imwrite(folder / "scan.tif", angiogram.damaged)
    tifffile.imwrite(folder / "left" / "scan.tif", angiogram.damaged[::-1])
    (folder / "cut.tif").write_bytes((folder / "scan.tif").read_bytes()[:2000])
    (folder / "notes.txt").write_text("stray")
    return folder


def test_a_folder_is_repaired_reviewed_and_repaired_again(plain_window, study, angiogram, tmp_path):
    ui, output = plain_window, tmp_path / "out"
    widget = ui.open(BATCH)
    widget.input.folder.line.setText(str(study))
    ui.click(widget, "Run")
    assert "output folder" in widget.jobs.message.text()
    widget.output.line.setText(str(output))
    ui.click(widget, "Run")

    assert dict(zip(column(widget, "Item"), column(widget, "Status"), strict=True)) == {
        "cut": "failed",
        "scan": "repaired",
        "left/scan": "repaired",
    }
    assert (column(widget, "Item")[0], column(widget, "Remarks")[0]) == ("cut", "the file is truncated")
    assert widget.table.viewport().rect().contains(widget.table.visualRect(widget.results.index(0, REMARKS)))
    expected = oct_repair.correct_stripes(angiogram.damaged)
    np.testing.assert_array_equal(tifffile.imread(output / "scan_restored.tif"), expected.restored)

    click_row(ui, widget, "scan")
    mask = ui.layers["scan defects"]
    np.testing.assert_array_equal(mask.data, expected.defects)
    np.testing.assert_array_equal(ui.layers["scan restored"].data, expected.restored)
    assert not (output / "edits" / "scan_defects.tif").exists()
    row = clear_line(mask.data)
    mask.mode = "paint"
    ui.drag(ui.layers["scan"], (row, 60), (row, 90))
    edited = mask.data != 0
    assert edited[row].all()

    click_row(ui, widget, "left/scan")
    assert sum(layer.name.startswith("scan restored") for layer in ui.layers) == 1
    np.testing.assert_array_equal(ui.layers["scan"].data, angiogram.damaged[::-1])
    ui.click(widget, "Run")
    assert "1 already up to date, 1 done, 1 failed" in widget.jobs.message.text()
    np.testing.assert_array_equal(tifffile.imread(output / "scan_defects.tif") != 0, edited)

    click_row(ui, widget, "scan")
    repair = repair_widget(ui, STRIPES)
    ui.click(repair, "Detect")
    np.testing.assert_array_equal(ui.layers["scan defects"].data, edited)
    ui.click(repair, "Discard edits")
    assert not (output / "edits" / "scan_defects.tif").exists()

    ui.click(widget, "Exclude this scan")
    assert '"scan",0,"excluded"' in (output / "summary.csv").read_text("utf-8")
    click_row(ui, widget, "cut")
    assert "cut.tif" in widget.jobs.message.text() and not widget.excluded.isEnabled()
    ui.click(widget, "Run")
    assert (column(widget, "Item")[-1], column(widget, "Status")[-1]) == ("scan", "excluded")
    click_row(ui, widget, "scan")
    assert widget.excluded.isChecked()
    ui.click(widget, "Exclude this scan")
    assert "excluded" not in [*column(widget, "Status"), *(output / "summary.csv").read_text("utf-8").split('"')]


def test_a_stack_layer_is_cancelled_resumed_and_its_membrane_corrected(plain_window, tmp_path, monkeypatch):
    ui = plain_window
    volume = np.stack([synthetic.shadowed_bscan(seed).damaged for seed in range(3)])
    ui.viewer.add_image(volume, name="eye")
    widget = ui.open(BATCH)
    widget.repair.artifact.setCurrentText("shadows")
    widget.output.line.setText(str(tmp_path))

    def never_ends(self, item, report):
        while True:
            report(0.5)
            time.sleep(0.01)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "process", never_ends)
        ui.click(widget, "Run", wait=False)
        ui.qtbot.waitUntil(lambda: widget.jobs.bar.text().startswith("50%, "), timeout=60_000)
        ui.click(widget, "Cancel")
    ui.click(widget, "Run")
    expected = oct_repair.correct_shadows(volume)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "eye_restored.tif"), expected.restored)
    assert sorted(column(widget, "Slice")) == ["0", "1", "2"]

    click_row(ui, widget, "eye", 2)
    assert ui.viewer.dims.current_step[0] == 2
    repair = repair_widget(ui, SHADOWS)
    ui.click(repair, "Edit membrane")
    row, line = ui.layers.selection.active.data[20]
    ui.drag(repair.image.layer, (row, line), (row + 20, line))
    ui.click(widget, "Run")
    membrane = np.loadtxt(tmp_path / "eye_membrane.csv", delimiter=",")
    assert abs(membrane[2, int(line)] - (row + 20)) < 2
    np.testing.assert_allclose(membrane[:2], expected.membrane[:2], atol=1e-4)
