"""The vessel measures and the figure, on drawn vessels whose measures are known."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtWidgets import QApplication, QDialog

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic

from .driver import STRIPES

SIDE, ZONE_RADIUS = 200, 24


@pytest.fixture(scope="module")
def mesh():
    """Capillaries around an avascular zone."""
    rows, columns = np.indices((SIDE, SIDE))
    radius = np.hypot(rows - SIDE / 2, columns - SIDE / 2)
    return ((rows % 10 < 2) | (columns % 10 < 2) | (radius < ZONE_RADIUS + 2)) & (radius > ZONE_RADIUS)


def reading(widget, region, quantity):
    return next(one.values for one in widget.measures.readings if (one.region, one.quantity) == (region, quantity))


def test_a_typed_width_gives_millimetres_rings_and_a_scale_bar(napari_window, mesh, tmp_path):
    ui = napari_window
    ui.viewer.add_image(synthetic.striped_angiogram(0, mesh.shape).clean, name="scan")
    own = ui.viewer.add_labels(mesh, visible=False)
    widget = ui.open(STRIPES)
    widget.vessels.layer, widget.form.controls["sensitivity"].value = own, 0
    ui.click(widget, "Repair")
    ui.layers["scan defects"].data[:] = 0
    ui.click(widget, "Vessel measures")
    in_pixels = oct_repair.measure_vessels(mesh)
    assert reading(widget, "Whole scan", "Length (px)") == pytest.approx([in_pixels.length] * 3)
    assert widget.measures.table.cells[0] == ["Density (%)", *[f"{100 * mesh.mean():.1f}"] * 3]
    assert "Type the scan's width" in widget.measures.note.text()

    surveyed = widget.workspace.session.document.revision.surveyed
    ui.type(widget.form.controls["scan_width"].line, "3")
    ui.click(widget, "ETDRS rings")
    ui.click(widget, "Outline the zone")
    step = 3 / SIDE
    assert widget.workspace.session.document.revision.surveyed is surveyed
    assert widget.measures.header.text() == "Vessel measures (3 mm scan)"
    assert reading(widget, "Whole scan", "Length (mm)")[1] == pytest.approx(in_pixels.length * step)
    zone = np.pi * (ZONE_RADIUS * step) ** 2
    assert reading(widget, "Whole scan", "Avascular zone (mm²)")[1] == pytest.approx(zone, rel=0.1)
    assert reading(widget, "Parafovea", "Area (mm²)")[1] == pytest.approx(2 * np.pi, rel=0.02)
    assert ["scan vessels", "scan zone"] in ui.cells()
    assert ui.drawn("scan zone")[SIDE // 2, [100, 130, 160]].tolist() == [4, 1, 2]
    widget.measures.region.setCurrentText("Perifovea")
    assert "Too little" in widget.measures.note.text() and widget.measures.table.cells[0][1:] == ["n/a"] * 3
    assert widget.scroll_area.widget().width() <= widget.scroll_area.viewport().width()

    ui.click(widget, "Copy table")
    assert f"Whole scan\tDensity (%)\t{100 * mesh.mean():.6g}\t" in QApplication.clipboard().text()
    ui.answer_dialogs_with(tmp_path / "figure.svg")
    ui.click(widget, "Figure…")
    assert "After" in (tmp_path / "figure.svg").read_text("utf-8")
    assert widget.comparison(widget.workspace.session)().spacing == (15, 15)

    ui.layers["scan"].scale, ui.layers["scan"].units = (30, 30), "um"
    own.scale, own.units = (30, 30), "um"
    ui.settle()
    assert reading(widget, "Whole scan", "Area (mm²)")[1] == pytest.approx(36)
    assert not widget.measures.scale.isVisible()


def test_regions_are_measured_plotted_and_saved_with_their_own_scan(plain_window, tmp_path):
    ui = plain_window
    stack = np.stack([synthetic.striped_angiogram(seed, (128, 160)).damaged for seed in range(3)])
    expected = oct_repair.correct_stripes(stack).vessels
    other = ui.viewer.add_image(stack[::-1], name="other", scale=(1, 5, 5))
    scan = ui.viewer.add_image(stack, name="scan", scale=(1, 5, 5))
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair")
    ui.click(widget, "Vessel measures")
    shapes = ui.viewer.add_shapes([5 * np.array([[9.5, 19.5], [59.5, 99.5]])], shape_type="rectangle")
    widget.measures.regions.layer = shapes
    ui.viewer.dims.set_current_step(0, 2)
    ui.settle()
    densities = 100 * expected[:, 10:60, 20:100].mean(axis=(1, 2))
    assert reading(widget, "Region 1", "Density (%)")[1] == pytest.approx(densities[2])
    shapes.add_ellipses([5 * np.array([[90, 80], [20, 30]])])
    ui.settle()
    assert reading(widget, "Region 2", "Area (px²)")[1] == pytest.approx(np.pi * 20 * 30, rel=0.02)

    widget.measures.region.setCurrentText("Region 1")
    ui.click(widget, "Plot series")
    plot = widget.findChild(QDialog)
    before, after = plot.canvas.figure.axes[0].lines
    np.testing.assert_allclose(after.get_ydata(), densities)
    np.testing.assert_allclose(before.get_ydata(), 100 * oct_repair.vessel_mask(stack)[:, 10:60, 20:100].mean((1, 2)))
    ui.answer_dialogs_with(tmp_path / "series.png")
    ui.click(plot, "Save figure…")
    assert Image.open(tmp_path / "series.png").width > 1000
    plot.close()

    labels = ui.viewer.add_labels(np.zeros(stack.shape, np.uint8), scale=scan.scale)
    widget.measures.regions.layer = labels
    labels.data_setitem((np.full(40, 2), np.full(40, 30), np.arange(40)), 7)
    ui.settle()
    assert reading(widget, "Region 7", "Area (px²)")[1] == 40
    ui.answer_dialogs_with(tmp_path)
    ui.click(widget, "Save results…")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "edits" / "scan_regions.tif"), labels.data)
    labels.undo()
    ui.settle()
    assert {one.region for one in widget.measures.readings} == {"Whole scan"}

    widget.image.layer = other
    assert widget.measures.regions.layer is None
    widget.image.layer = scan
    assert widget.measures.regions.layer is labels
