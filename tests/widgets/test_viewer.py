"""The repair widgets among other layers, and under a user who does not wait."""

import threading

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic
from napari_oct_repair.widgets.outputs import Request

from .driver import SHADOWS, STRIPES, clear_line


@pytest.fixture(scope="module")
def stack():
    return np.stack([synthetic.striped_angiogram(seed, (128, 160)).damaged for seed in range(6)])


@pytest.fixture
def gate(monkeypatch):
    """Holds each repair, once computed, until the test opens the gate."""
    opened, run = threading.Event(), Request.run

    def held(request, progress):
        answer = run(request, lambda done, total: None)
        opened.wait(60)
        return answer

    monkeypatch.setattr(Request, "run", held)
    yield opened
    opened.set()


def test_other_layers_do_not_upset_the_arrangement_and_one_click_restores_the_view(napari_window, angiogram):
    ui = napari_window
    ui.viewer.add_points([[5, 5]], name="below")
    scan = ui.viewer.add_image(angiogram.damaged, name="scan")
    ui.viewer.add_image(angiogram.clean, name="hidden", visible=False)
    ui.layers.selection.active = scan
    widget = ui.open(STRIPES)
    camera = ui.viewer.scene.camera
    camera.zoom, camera.center = 5, (0, 30, 40)
    ui.click(widget, "Repair")
    ours = [["scan", "scan defects"], ["scan restored"], ["scan vessels"], ["scan enhanced"]]
    assert ui.cells() == ours

    ui.viewer.add_points([[9, 9]], name="later")
    ui.layers.move(ui.layers.index("below"), 0)
    ui.settle()
    assert ui.cells() == [*ours, ["later"]]
    ui.layers.remove("scan uncertainty")
    ui.settle()
    assert ui.cells() == [*ours, ["later"]]

    ui.click(widget, "Restore my view")
    assert not ui.viewer.canvas.grid.enabled and not scan.name_overlay.visible
    assert [layer.name for layer in ui.layers if layer.visible] == ["below", "scan", "scan defects", "later"]
    assert [layer.name for layer in ui.layers][:3] == ["below", "scan", "hidden"]
    assert not any("spacer" in layer.name for layer in ui.layers)
    np.testing.assert_allclose([camera.zoom, *camera.center[1:]], [5, 30, 40], rtol=1e-4)


def test_layers_from_other_readers_give_the_same_result(napari_window, stack):
    ui = napari_window
    expected = oct_repair.correct_stripes(stack).restored
    widget = ui.open(STRIPES)
    for name, data, shape in (
        ("dask", da.from_array(stack, chunks=(2, 64, 64)), stack.shape),
        ("xarray", xr.DataArray(stack, dims=("t", "y", "x")), stack.shape),
        ("multiscale", [stack, stack[:, ::2, ::2]], stack.shape),
        ("rgb", np.repeat(stack[..., None], 3, axis=-1), stack.shape),
        ("4-D", stack.reshape(2, 3, 128, 160), (2, 3, 128, 160)),
    ):
        ui.layers.clear()
        layer = ui.viewer.add_image(data, name=name)
        ui.click(widget, "Repair")
        np.testing.assert_array_equal(ui.layers[f"{name} restored"].data, expected.reshape(shape), name)

    ui.viewer.dims.current_step = (1, 2, 0, 0)
    mask = ui.layers["4-D defects"].data
    detected, row = mask.copy(), clear_line(mask[1, 2])
    ui.click(widget, "Paint")
    ui.drag(layer, (row, 50), (row, 70))
    assert np.argwhere((mask != detected).any(axis=(2, 3))).tolist() == [[1, 2]]
    assert mask[1, 2, row].all() and (ui.layers["4-D restored"].data[1, 2, row] != stack[5, row]).any()

    ui.viewer.dims.current_step = (0, 0, 0, 0)
    ui.settle()
    ui.layers["4-D defects"].undo()
    ui.settle()
    assert "1 of 6 slices are not up to date" in widget.state.text()


def test_a_preview_reads_only_the_visible_slice(napari_window, stack):
    ui, read = napari_window, set()

    def record(block, block_id=None):
        read.add(block_id[0])
        return block

    lazy = da.from_array(stack, chunks=(1, -1, -1)).map_blocks(record, meta=stack)
    scan = ui.viewer.add_image(lazy, name="scan", cache=False)
    widget = ui.open(STRIPES)
    ui.click(widget, "Paint")
    ui.viewer.dims.set_current_step(0, 4)
    ui.settle()
    mask = ui.layers["scan defects"].data
    read.clear()
    row = clear_line(mask[4])
    ui.drag(scan, (row, 50), (row, 70))
    assert read == {4}
    assert "5 of 6 slices are not up to date" in widget.state.text()

    ui.viewer.dims.set_current_step(0, 1)
    ui.settle()
    expected = oct_repair.correct_stripes(stack, mask).restored
    np.testing.assert_allclose(ui.layers["scan restored"].data[[1, 4]], expected[[1, 4]], atol=1)


def test_a_late_result_never_replaces_a_newer_one(napari_window, angiogram, gate):
    ui = napari_window
    ui.viewer.add_image(angiogram.damaged, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Detect")
    ui.click(widget, "Repair", wait=False)
    mask = ui.layers["scan defects"]
    mask.data_setitem(np.nonzero(mask.data), 0)
    gate.set()
    ui.settle()
    np.testing.assert_array_equal(ui.layers["scan restored"].data, angiogram.damaged)


def test_cancelling_renaming_and_removing_mid_run_do_no_harm(napari_window, angiogram, gate):
    ui = napari_window
    scan = ui.viewer.add_image(angiogram.damaged, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Detect")

    def repair_while(interfere):
        gate.clear()
        ui.click(widget, "Repair", wait=False)
        assert widget.jobs.bar.isVisible()
        interfere()
        gate.set()
        widget.jobs._worker.submit(int).result()
        ui.settle()

    repair_while(lambda: ui.click(widget, "Cancel", wait=False))
    assert len(ui.layers) == 2 and widget.jobs.message.text() == "Cancelled."

    repair_while(lambda: setattr(scan, "name", "renamed"))
    expected = oct_repair.correct_stripes(angiogram.damaged).restored
    restored = ui.layers["renamed restored"]
    np.testing.assert_array_equal(restored.data, expected)
    assert widget.image.currentText() == "renamed"

    repair_while(lambda: [ui.layers.remove(layer) for layer in (restored, ui.layers["scan defects"])])
    np.testing.assert_array_equal(ui.layers["renamed restored"].data, expected)

    repair_while(lambda: ui.layers.remove(scan))
    assert not ui.viewer.canvas.grid.enabled and widget.image.count() == 0
    np.testing.assert_array_equal(restored.data, expected)


def test_errors_are_readable_messages(napari_window, bscan, monkeypatch, tmp_path, caplog):
    ui = napari_window
    widget = ui.open(SHADOWS)

    def message_after(label):
        ui.click(widget, label)
        return widget.jobs.message.text()

    assert "Open an image first" in message_after("Repair")
    scan = ui.viewer.add_image(np.ones((8, 8)))
    assert "at least 16 rows" in message_after("Repair")
    scan.data = bscan.damaged
    assert "needs a volume" in message_after("En-face view")
    widget.form.controls["model"].value = tmp_path / "gone.safetensors"
    assert "gone.safetensors" in message_after("Repair")
    widget.form.reset()
    assert message_after("Repair") == ""

    def run_out_of_memory(*_):
        raise RuntimeError("CUDA out of memory")

    monkeypatch.setattr(Request, "run", run_out_of_memory)
    assert "CUDA out of memory" in message_after("Repair")
    assert ui.button(widget, "Repair").isEnabled()
    caplog.clear()

    widget.image.layer = ui.viewer.add_image(np.zeros((20, 30, 40)))
    ui.viewer.dims.roll()
    assert "last two axes" in message_after("Detect")
