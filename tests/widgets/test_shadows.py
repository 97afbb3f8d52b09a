import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic
from napari_oct_repair.shadows.enface import en_face
from napari_oct_repair.widgets.membrane import redraw

from .driver import SHADOWS, clear_line


def test_both_methods_show_the_apis_result(napari_window, bscan):
    ui = napari_window
    ui.viewer.add_image(bscan.damaged, name="scan")
    widget = ui.open(SHADOWS)
    for method in ("network", "dictionary"):
        widget.form.controls["method"].value = method
        ui.click(widget, "Repair")
        expected = oct_repair.correct_shadows(bscan.damaged, method=method)
        assert expected.defects.any()
        for name in ("defects", "restored", "flattened"):
            np.testing.assert_array_equal(ui.layers[f"scan {name}"].data, getattr(expected, name))
        assert ui.cells() == [["scan", "scan defects", "scan membrane"], ["scan restored"], ["scan flattened"]]
        assert ("scan uncertainty" in ui.layers) == widget.uncertainty.isEnabled() == (method == "network")
    rows, columns = ui.layers["scan membrane"].data.T
    np.testing.assert_allclose(rows, expected.membrane[columns.astype(int)])


def test_a_snapped_stroke_starts_under_the_vessel(napari_window, bscan):
    ui = napari_window
    scan = ui.viewer.add_image(bscan.damaged, name="scan")
    widget = ui.open(SHADOWS)
    ui.click(widget, "Repair")
    mask = ui.layers["scan defects"].data
    detected = mask.copy()
    column = clear_line(np.broadcast_to(~detected.any(axis=0), mask.shape), axis=0)

    mask_layer = ui.layers["scan defects"]
    mask_layer.brush_size = 40
    ui.click(widget, "Erase")
    ui.drag(scan, (230, column), (240, column))
    assert not mask[:, column].any()
    np.testing.assert_array_equal(ui.layers["scan restored"].data[:, column], bscan.damaged[:, column])

    mask_layer.brush_size = 5
    ui.click(widget, "Paint")
    ui.drag(scan, (8, column), (20, column))
    top = mask[:, column].argmax()
    assert 30 < top < bscan.membrane[column] and mask[top:, column].all()
    expected = oct_repair.correct_shadows(bscan.damaged, mask)
    np.testing.assert_allclose(ui.layers["scan restored"].data, expected.restored, atol=1)
    np.testing.assert_allclose(ui.layers["scan flattened"].data, expected.flattened, atol=1)


def test_dragging_a_point_corrects_the_membrane(napari_window, bscan, tmp_path):
    ui = napari_window
    scan = ui.viewer.add_image(bscan.damaged, name="scan", scale=(4, 6), units="um")
    widget = ui.open(SHADOWS)
    ui.click(widget, "Edit membrane")
    points = ui.layers["scan membrane"].data.copy()
    row, column = points[20]
    ui.drag(scan, (row, column), (row + 25, column))

    found, membrane = oct_repair.find_membrane(bscan.damaged), widget.workspace.session.repair.membrane[0]
    assert abs(membrane[int(column)] - (row + 25)) < 2
    outside = np.r_[: int(points[19, 1]), int(points[21, 1]) : len(found)]
    np.testing.assert_array_equal(membrane[outside], found[outside])
    expected = oct_repair.correct_shadows(bscan.damaged, ui.layers["scan defects"].data, membrane=membrane)
    np.testing.assert_array_equal(ui.layers["scan flattened"].data, expected.flattened)

    ui.click(widget, "Detect")
    ui.answer_dialogs_with(tmp_path)
    ui.click(widget, "Save results…")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "scan_membrane.csv", delimiter=","), membrane, atol=0.01)

    ui.click(widget, "Discard edits")
    np.testing.assert_array_equal(ui.layers["scan membrane"].data, points)


def test_the_en_face_view_compares_before_and_after(napari_window):
    ui = napari_window
    volume = np.stack([synthetic.shadowed_bscan(seed).damaged for seed in range(5)])
    ui.viewer.add_image(volume, name="scan", scale=(300, 2, 12), units="um")
    widget = ui.open(SHADOWS)
    ui.click(widget, "Repair")
    ui.click(widget, "En-face view")

    expected = oct_repair.correct_shadows(volume)
    assert ui.cells() == [["scan en face, before"], ["scan en face, after"]]
    np.testing.assert_allclose(ui.layers["scan en face, before"].data, en_face(volume, expected.membrane))
    np.testing.assert_allclose(ui.layers["scan en face, after"].data, en_face(expected.restored, expected.membrane))
    assert tuple(ui.layers["scan en face, after"].scale) == (300, 12)
    left, right = (ui.on_canvas(ui.layers["scan en face, before"], 0, column).x() for column in (0, 383))
    assert 0 <= left < 40 and 0 < ui.canvas.native.width() - right < 40

    ui.click(widget, "Restore my view")
    ui.click(widget, "Side by side")
    ui.viewer.dims.set_current_step(0, 4)
    rows, columns = ui.layers["scan membrane"].data.T
    np.testing.assert_allclose(rows, expected.membrane[4, columns.astype(int)])
    assert ui.cells()[1:] == [["scan restored"], ["scan flattened"]]


def test_deleting_points_bridges_the_gap():
    line = np.full(101, 50.0)
    line[42:58] = 10
    points = np.column_stack([line[::10], np.arange(0, 101, 10)])
    np.testing.assert_array_equal(redraw(line, points, np.delete(points, 5, axis=0)), np.full(101, 50.0))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 9), st.floats(0, 100), st.integers(-9, 9))
def test_a_moved_point_changes_only_the_stretch_between_its_neighbours(moved, row, shift):
    line = np.random.default_rng(0).uniform(40, 60, 101)
    before = np.column_stack([line[::10], np.arange(0, 101, 10)])
    after = before.copy()
    after[moved] = row, 10 * moved + shift
    redrawn = redraw(line, before, after)
    outside = abs(np.arange(101) - 10 * moved) >= 10
    np.testing.assert_allclose(redrawn[outside], line[outside])
    np.testing.assert_allclose(redrawn[10 * moved + shift], row, atol=1e-9)
