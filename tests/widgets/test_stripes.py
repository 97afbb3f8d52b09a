from copy import deepcopy

import numpy as np
import tifffile
from napari.layers import Layer

import napari_oct_repair as oct_repair
from napari_oct_repair.artifacts import warm_up
from napari_oct_repair.batch import run_batch
from napari_oct_repair.files import as_scan

from .driver import STRIPES, clear_line

SIDE_BY_SIDE = [["scan", "scan defects"], ["scan restored"], ["scan vessels"], ["scan enhanced"]]


def test_one_click_shows_the_apis_result_side_by_side(napari_window, angiogram):
    ui = napari_window
    place = {"scale": (3, 2), "units": "um", "translate": (40, 10)}
    scan = ui.viewer.add_image(angiogram.damaged, name="scan", contrast_limits=(5, 200), **place)
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")

    expected = oct_repair.correct_stripes(angiogram.damaged)
    assert expected.defects.any()
    for name in ("defects", "restored", "vessels", "enhanced", "uncertainty"):
        layer = ui.layers[f"scan {name}"]
        np.testing.assert_array_equal(layer.data, getattr(expected, name))
        assert (tuple(layer.scale), layer.units, tuple(layer.translate)) == ((3, 2), scan.units, (40, 10))
    assert ui.cells() == SIDE_BY_SIDE
    assert all(ui.layers[cell[0]].name_overlay.visible for cell in SIDE_BY_SIDE)
    assert ui.layers["scan restored"].contrast_limits == [5, 200]
    assert widget.device.text() == f"Device: {warm_up(oct_repair.StripeSettings())}"

    scan.contrast_limits, scan.scale = (10, 90), (1, 4)
    assert ui.layers["scan enhanced"].contrast_limits == [10, 90]
    assert tuple(ui.layers["scan defects"].scale) == tuple(ui.layers["scan vessels"].scale) == (1, 4)

    ui.click(widget, "Show uncertainty")
    before = list(ui.layers)
    ui.click(widget, "Repair")
    assert list(ui.layers) == before
    assert ui.cells()[1] == ["scan restored", "scan uncertainty"]


def test_a_stroke_snaps_previews_and_undoes(napari_window, angiogram):
    ui = napari_window
    scan = ui.viewer.add_image(angiogram.damaged, name="scan", scale=(2, 2))
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")
    mask, restored = ui.layers["scan defects"], ui.layers["scan restored"]
    detected, first = mask.data.copy(), restored.data.copy()
    row = clear_line(detected)

    ui.click(widget, "Paint")
    ui.drag(scan, (row, 100), (row, 130))
    added = (mask.data != detected).any(axis=1)
    assert added[row] and added.sum() <= 5 and mask.data[added].all()
    assert (restored.data[added] != first[added]).any()
    expected = oct_repair.correct_stripes(angiogram.damaged, mask.data).restored
    np.testing.assert_array_equal(ui.drawn("scan restored"), expected)
    np.testing.assert_array_equal(restored.data[mask.data == 0], angiogram.damaged[mask.data == 0])

    mask.undo()
    ui.settle()
    np.testing.assert_array_equal(mask.data, detected)
    np.testing.assert_array_equal(ui.drawn("scan restored"), first)

    ui.click(widget, "Snap to lines")
    ui.click(widget, "Live preview")
    ui.drag(scan, (row, 100), (row, 130))
    assert mask.data[row, 102:128].all() and not mask.data[row, :90].any()
    np.testing.assert_array_equal(ui.drawn("scan restored"), first)
    assert "not up to date" in widget.state.text()
    ui.click(widget, "Repair")
    expected = oct_repair.correct_stripes(angiogram.damaged, mask.data).restored
    np.testing.assert_array_equal(ui.drawn("scan restored"), expected)


def test_the_preview_of_a_patch_equals_the_full_repair(plain_window, angiogram):
    ui = plain_window
    ui.viewer.add_image(angiogram.clean, name="scan")
    ui.click(ui.open(STRIPES), "Repair")
    patch = np.zeros(angiogram.clean.shape, bool)
    patch[180:190, 100:160] = True
    mask = ui.layers["scan defects"]
    mask.data_setitem(np.nonzero(patch), 1)
    ui.settle()
    np.testing.assert_array_equal(mask.data, patch)
    np.testing.assert_array_equal(
        ui.drawn("scan restored"), oct_repair.correct_stripes(angiogram.clean, patch).restored
    )


def test_the_slider_detects_again_and_keeps_the_edits(napari_window, angiogram):
    ui = napari_window
    scan = ui.viewer.add_image(angiogram.damaged, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Live preview")
    ui.click(widget, "Detect")
    mask = ui.layers["scan defects"]
    detected = mask.data.copy()
    painted, erased = clear_line(detected), clear_line(detected == 0)
    ui.click(widget, "Paint")
    ui.drag(scan, (painted, 60), (painted, 80))
    ui.click(widget, "Erase")
    ui.drag(scan, (erased, 60), (erased, 80))
    untouched = mask.data == detected

    for sensitivity in (0.0, 1.0):
        widget.form.controls["sensitivity"].value = sensitivity
        expected = oct_repair.detect_stripes(angiogram.damaged, sensitivity=sensitivity)
        np.testing.assert_array_equal(mask.data[untouched], expected[untouched])
        assert mask.data[painted].all() and not mask.data[erased].any()

    ui.settle()
    ui.click(widget, "Discard edits")
    np.testing.assert_array_equal(mask.data, expected)


def test_vertical_stripes_snap_to_columns(napari_window, angiogram):
    ui = napari_window
    scan = ui.viewer.add_image(angiogram.damaged.T, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Live preview")
    ui.click(widget, "Paint")
    mask = ui.layers["scan defects"]
    column = clear_line(mask.data, axis=0)
    ui.drag(scan, (100, column), (120, column))
    assert mask.data[:, column].all() and not mask.data.all(axis=1).any()


def test_vessel_settings_reach_the_result(plain_window, angiogram):
    ui = plain_window
    image = angiogram.damaged
    ui.viewer.add_image(image, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")
    ui.click(widget, "More settings")
    widget.form.controls["vessel_method"].value = "flux"
    ui.settle()
    ui.click(widget, "Lock")
    threshold = oct_repair.correct_stripes(image, vessel_method="flux").threshold
    assert widget.form.settings.threshold == threshold

    first = ui.layers["scan vessels"].data.copy()
    ui.type(widget.form.controls["narrowest_vessel"].line, "7")
    expected = oct_repair.correct_stripes(image, threshold=threshold, narrowest_vessel=7)
    np.testing.assert_array_equal(ui.layers["scan vessels"].data, expected.vessels)
    assert (expected.vessels != first).any()

    own = ui.viewer.add_labels(image > 128, name="mine")
    widget.vessels.layer = own
    ui.settle()
    clear = ~expected.defects
    np.testing.assert_array_equal(ui.layers["scan vessels"].data[clear], own.data[clear])

    own.data_setitem(np.nonzero(clear), 0)
    ui.settle()
    assert not ui.drawn("scan vessels")[clear].any()

    duplicate = Layer.create(*deepcopy(ui.layers["scan vessels"].as_layer_data_tuple()))
    assert isinstance(duplicate.data, np.ndarray)
    duplicate.name = "copy"
    ui.viewer.add_layer(duplicate)
    assert [widget.vessels.itemText(i) for i in range(widget.vessels.count())] == ["compute it", "scan", "mine", "copy"]

    widget.vessels.layer = ui.viewer.add_labels(np.ones((20, 30), bool))
    ui.settle()
    assert "(20, 30)" in widget.jobs.message.text() and "(256, 256)" in widget.jobs.message.text()


def test_a_raw_volume_is_projected_then_repaired(napari_window, angiogram):
    ui = napari_window
    volume = np.zeros((256, 20, 256), np.uint8)
    volume[:, 4], volume[:, 15] = angiogram.damaged, 255
    ui.viewer.add_image(volume, name="raw", scale=(5, 2, 7), units="um")
    widget = ui.open(STRIPES)
    widget.form.controls["projection"].value = "max"
    ui.type(widget.form.controls["slab_stop"].line, "10")
    ui.click(widget, "Repair")

    restored = ui.layers["raw projection restored"]
    np.testing.assert_array_equal(restored.data, oct_repair.correct_stripes(angiogram.damaged).restored)
    assert tuple(restored.scale) == (5, 7)
    assert ui.cells()[0] == ["raw projection", "raw projection defects"]

    ui.type(widget.form.controls["slab_stop"].line, "3")
    assert not ui.drawn("raw projection restored").any()


def test_the_field_and_the_flags_are_shown_and_the_field_can_be_redrawn(plain_window, angiogram, tmp_path):
    ui, framed = plain_window, np.pad(angiogram.damaged, 20, constant_values=255)
    scan = ui.viewer.add_image(np.stack([framed, framed]), name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")
    found, field = oct_repair.correct_stripes(framed), ui.layers["scan outside field"]
    assert field.visible and field in widget.workspace.session.cells[0] and not found.field.all()
    np.testing.assert_array_equal(ui.drawn(field.name), ~found.field)
    assert widget.flags.isVisible() == bool(found.flags)

    ui.click(widget, "Edit field")
    field.brush_size = 60
    ui.drag(scan, (10, 40), (285, 40))
    drawn = field.data[0] == 0
    assert not drawn[:, :65].any() and drawn[20:-20, 80:-20].all()
    np.testing.assert_array_equal(field.data[1], ~found.field)
    np.testing.assert_array_equal(ui.drawn("scan restored")[~drawn], framed[~drawn])
    assert not ui.drawn("scan defects")[~drawn].any() and not ui.drawn("scan vessels")[~drawn].any()

    ui.click(widget, "Copy field to all")
    np.testing.assert_array_equal(field.data, [~drawn, ~drawn])
    ui.answer_dialogs_with(tmp_path)
    ui.click(widget, "Save results…")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "scan_restored.tif")[0], ui.drawn("scan restored"))

    ui.layers["scan defects"].data[0, 20:200] = 1
    ui.settle()
    assert "many lines repaired" in widget.flags.text() and widget.flags.isVisible()


def test_save_writes_the_files_of_a_batch(napari_window, angiogram, tmp_path):
    ui = napari_window
    scan = ui.viewer.add_image(angiogram.damaged, name="scan", scale=(0.003, 0.004), units="mm")
    widget = ui.open(STRIPES)
    ui.answer_dialogs_with(tmp_path / "widget")
    ui.click(widget, "Save results…")
    run_batch(as_scan(angiogram.damaged, (3, 4), name="scan"), tmp_path / "batch", oct_repair.StripeSettings())
    names = sorted(path.name for path in (tmp_path / "batch").glob("scan*"))
    assert len(names) >= 6
    for name in names:
        assert (tmp_path / "widget" / name).read_bytes() == (tmp_path / "batch" / name).read_bytes()

    ui.click(widget, "Live preview")
    ui.click(widget, "Paint")
    mask = ui.layers["scan defects"].data
    row = clear_line(mask)
    ui.drag(scan, (row, 60), (row, 80))
    ui.click(widget, "Save results…")
    assert mask[row].all()
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "widget" / "scan_defects.tif") != 0, mask != 0)
