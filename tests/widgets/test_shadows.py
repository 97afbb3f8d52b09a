import numpy as np
import pytest

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic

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


def test_a_snapped_stroke_starts_under_the_vessel(plain_window, bscan):
    ui = plain_window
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
    np.testing.assert_array_equal(ui.drawn("scan restored"), expected.restored)
    np.testing.assert_array_equal(ui.drawn("scan flattened"), expected.flattened)


def test_dragging_a_point_corrects_the_membrane(plain_window, bscan, tmp_path):
    ui = plain_window
    scan = ui.viewer.add_image(bscan.damaged, name="scan", scale=(4, 6), units="um")
    widget = ui.open(SHADOWS)
    ui.click(widget, "Edit membrane")
    points = ui.layers["scan membrane"].data.copy()
    row, column = points[20]
    ui.drag(scan, (row, column), (row + 25, column))

    found, membrane = (
        oct_repair.find_membrane(bscan.damaged),
        widget.workspace.session.current_chunk().result.membrane[0],
    )
    assert abs(membrane[int(column)] - (row + 25)) < 2
    assert np.abs(np.diff(membrane)).max() < 1.5  # no spike
    np.testing.assert_array_equal(membrane[:40], found[:40])
    rows, columns = ui.layers["scan membrane"].data.T
    np.testing.assert_allclose(rows, membrane[columns.astype(int)])
    expected = oct_repair.correct_shadows(bscan.damaged, ui.layers["scan defects"].data, membrane=membrane)
    np.testing.assert_array_equal(ui.layers["scan flattened"].data, expected.flattened)

    ui.click(widget, "Detect")
    ui.answer_dialogs_with(tmp_path)
    ui.click(widget, "Save results…")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "scan_membrane.csv", delimiter=","), membrane, atol=0.01)

    ui.click(widget, "Discard edits")
    np.testing.assert_array_equal(ui.layers["scan membrane"].data, points)


@pytest.fixture(scope="module")
def volume():
    return np.stack([synthetic.shadowed_bscan(seed).damaged for seed in range(5)])


def test_the_en_face_view_shows_any_slab_and_takes_strokes(napari_window, volume):
    ui = napari_window
    ui.viewer.add_image(volume, name="scan", scale=(300, 2, 12), units="um")
    widget = ui.open(SHADOWS)
    ui.click(widget, "En-face view")
    before, expected = ui.layers["scan en face, before"], oct_repair.correct_shadows(volume)
    assert ui.cells() == [["scan en face, before", "scan en face, defects"], ["scan en face, after"]]
    np.testing.assert_allclose(before.data, expected.en_face_before)
    np.testing.assert_allclose(ui.drawn("scan en face, after"), expected.en_face)
    np.testing.assert_array_equal(ui.drawn("scan en face, defects"), expected.defects.any(axis=1))
    assert tuple(before.scale) == (300, 12)
    left, right = (ui.on_canvas(before, 0, column).x() for column in (0, 383))
    assert 0 <= left < 40 and 0 < ui.canvas.native.width() - right < 40

    column = clear_line(expected.defects[1:4].any(axis=0), axis=0)
    ui.click(widget, "Paint")
    ui.drag(before, (1, column), (3, column))
    mask = ui.layers["scan defects"].data[:] != 0
    assert np.flatnonzero((mask != expected.defects).any(axis=(1, 2))).tolist() == [1, 2, 3]
    assert mask[1:4, -1, column].all() and not mask[:, 0, column].any()

    widget.form.controls["slab_bottom"].value, widget.form.controls["slab_top"].value = 40, 5
    ui.settle()
    choroid = oct_repair.correct_shadows(volume, mask, slab_top=5, slab_bottom=40)
    np.testing.assert_allclose(ui.drawn("scan en face, after"), choroid.en_face)

    ui.layers["scan en face, defects"].undo()
    ui.settle()
    np.testing.assert_array_equal(ui.layers["scan defects"].data, expected.defects)


def test_the_membrane_is_edited_over_its_scan_after_the_en_face_view(napari_window, volume):
    ui = napari_window
    ui.viewer.add_image(volume, name="scan", scale=(1, 2, 12), units=("pixel", "um", "um"))
    widget = ui.open(SHADOWS)
    ui.click(widget, "Repair")
    units = ui.layers.units
    ui.click(widget, "En-face view")
    assert ui.layers.units == units is not None
    height, width = np.multiply(ui.layers["scan en face, after"].scale, (5, 384))
    assert height == pytest.approx(width)

    ui.click(widget, "Edit membrane")
    assert ui.cells() == [["scan", "scan defects", "scan membrane"], ["scan restored"], ["scan flattened"]]
    ui.viewer.dims.set_current_step(0, 4)
    rows, columns = ui.layers["scan membrane"].data.T
    np.testing.assert_allclose(rows, oct_repair.find_membrane(volume)[4, columns.astype(int)])


def test_an_unscaled_volume_is_square_from_above_with_nothing_over_it(napari_window, volume):
    ui = napari_window
    ui.viewer.add_image(
        np.pad(volume[:2].astype(np.float32), ((0, 0), (0, 0), (0, 16)), constant_values=np.nan), name="scan"
    )
    widget = ui.open(SHADOWS)
    ui.click(widget, "En-face view")
    assert ui.cells() == [["scan en face, before", "scan en face, defects"], ["scan en face, after"]]
    assert "scan outside field" in ui.layers and tuple(ui.layers["scan en face, after"].scale) == (200, 1)
    shown = widget.comparison(widget.workspace.session)()
    np.testing.assert_array_equal(shown.after, ui.drawn("scan en face, after"))


def test_an_unsure_stretch_of_the_membrane_is_drawn_differently(napari_window, bscan):
    ui, image = napari_window, bscan.damaged.copy()
    image[:, 150:230] = np.random.default_rng(0).choice(image[:20].ravel(), (len(image), 80))  # only noise is left
    ui.viewer.add_image(image, name="scan")
    ui.click(ui.open(SHADOWS), "Detect")
    points = ui.layers["scan membrane"]
    columns, is_cross = points.data[:, 1], np.array([str(symbol) == "x" for symbol in points.symbol])
    assert is_cross[(columns > 170) & (columns < 210)].all() and not is_cross[(columns > 20) & (columns < 100)].all()
    assert (points.face_color[is_cross][0] != points.face_color[~is_cross][0]).any()
