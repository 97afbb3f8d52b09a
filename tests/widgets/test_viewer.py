"""The repair widgets among other layers, and under a user who does not wait."""

import threading

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import napari_oct_repair as oct_repair
from napari_oct_repair import synthetic
from napari_oct_repair.editing.results import Request

from .driver import SHADOWS, STRIPES, clear_line


@pytest.fixture(scope="module")
def stack():
    return np.stack([synthetic.striped_angiogram(seed, (128, 160)).damaged for seed in range(6)])


@pytest.fixture
def gate(monkeypatch):
    """Holds each repair, once computed, until the test opens the gate."""
    opened, run = threading.Event(), Request.run

    def held(request):
        assert threading.current_thread() is not threading.main_thread()
        repaired = run(request)
        opened.wait(60)
        return repaired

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

    ui.viewer.add_shapes([[[9, 9], [60, 90]]], name="later")
    ui.viewer.add_image(angiogram.clean, name="other")
    ui.layers.move(ui.layers.index("below"), 0)
    ui.settle()
    assert ui.cells() == [[*ours[0], "later"], *ours[1:], ["other"]]
    ui.layers.remove("scan uncertainty")
    ui.layers["below"].visible = True
    ui.settle()
    assert ui.cells() == [[*ours[0], "later", "below"], *ours[1:], ["other"]]

    ui.click(widget, "Restore my view")
    assert not ui.viewer.canvas.grid.enabled and not scan.name_overlay.visible
    assert [layer.name for layer in ui.layers if layer.visible] == ["below", "scan", "scan defects", "later", "other"]
    assert [layer.name for layer in ui.layers][:3] == ["below", "scan", "hidden"]
    assert not any("spacer" in layer.name for layer in ui.layers)
    np.testing.assert_allclose([camera.zoom, *camera.center[1:]], [5, 30, 40], rtol=1e-4)


def test_layers_from_other_readers_give_the_same_result(plain_window, stack):
    ui = plain_window
    expected = oct_repair.correct_stripes(stack).restored
    widget = ui.open(STRIPES)
    for name, data, shape in (
        ("xarray", xr.DataArray(stack, dims=("t", "y", "x")), stack.shape),
        ("multiscale", [stack, stack[:, ::2, ::2]], stack.shape),
        ("rgb", np.repeat(stack[..., None], 3, axis=-1), stack.shape),
        ("4-D", stack.reshape(2, 3, 128, 160), (2, 3, 128, 160)),
    ):
        ui.layers.clear()
        layer = ui.viewer.add_image(data, name=name)
        ui.click(widget, "Repair" if name == "4-D" else "Detect")
        restored = widget.workspace.session.outputs.layers["restored"]
        np.testing.assert_array_equal(restored.data[-1], expected.reshape(shape)[-1], name)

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
    ui.viewer.dims.current_step = (1, 2, 0, 0)
    ui.settle()
    np.testing.assert_array_equal(ui.drawn("4-D defects"), detected[1, 2])
    np.testing.assert_array_equal(ui.drawn("4-D restored"), expected[5])


def test_a_preview_reads_only_the_visible_slice(plain_window, stack):
    ui, read = plain_window, set()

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

    ui.viewer.dims.set_current_step(0, 1)
    ui.settle()
    expected = oct_repair.correct_stripes(stack, mask).restored
    np.testing.assert_array_equal(ui.drawn("scan restored"), expected[1])


def test_scrolling_never_waits_for_a_repair_and_no_slice_stays_black(plain_window, stack, gate):
    ui, expected = plain_window, oct_repair.correct_stripes(stack)
    ui.viewer.add_image(stack[:, :16, :16], visible=False, scale=(20, 2, 2), units="um")
    ui.layers.selection.active = ui.viewer.add_image(stack, name="scan", scale=(0.02, 0.002, 0.002), units="mm")
    widget = ui.open(STRIPES)
    gate.set()
    ui.click(widget, "Repair")
    gate.clear()
    for index in (0, 1, 5):
        ui.viewer.dims.set_current_step(0, index)
        np.testing.assert_array_equal(ui.drawn("scan restored"), stack[index])
        np.testing.assert_array_equal(ui.drawn("scan defects"), expected.defects[index])
    assert "Repairing" in widget.state.text()
    gate.set()
    ui.settle()
    for name in ("restored", "vessels", "enhanced"):
        np.testing.assert_array_equal(ui.drawn(f"scan {name}"), getattr(expected, name)[5])

    ui.click(widget, "Restore my view")
    ui.viewer.dims.order, ui.viewer.dims.current_step = (1, 0, 2), (0, 60, 0)
    ui.settle()
    assert widget.workspace.session.outputs.results.latest(4) is None  # hidden results cost nothing
    ui.layers["scan restored"].visible = True
    ui.settle()
    np.testing.assert_array_equal(ui.drawn("scan restored"), expected.restored[:, 60])


def test_a_late_result_never_replaces_a_newer_one(plain_window, angiogram, gate):
    ui = plain_window
    ui.viewer.add_image(angiogram.damaged, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair", wait=False)
    ui.qtbot.waitUntil(lambda: "scan defects" in ui.layers, timeout=60_000)
    mask = ui.layers["scan defects"]
    mask.data_setitem(np.nonzero(mask.data), 0)
    gate.set()
    ui.settle()
    np.testing.assert_array_equal(ui.drawn("scan restored"), angiogram.damaged)


def test_cancelling_renaming_and_removing_mid_run_do_no_harm(napari_window, angiogram, gate):
    ui, expected = napari_window, oct_repair.correct_stripes(angiogram.damaged).restored
    scan = ui.viewer.add_image(angiogram.damaged, name="scan")
    widget = ui.open(STRIPES)
    ui.click(widget, "Repair", wait=False)
    assert widget.jobs.bar.isVisible()
    ui.click(widget, "Cancel")
    assert len(ui.layers) == 1 and widget.jobs.message.text() == "Cancelled."

    def repair_while(interfere):
        gate.clear()
        ui.click(widget, "Detect", wait=False)
        ui.qtbot.waitUntil(lambda: not widget.jobs.busy, timeout=60_000)
        ui.click(widget, "Repair", wait=False)
        interfere()
        gate.set()
        ui.settle()

    repair_while(lambda: setattr(scan, "name", "renamed"))
    np.testing.assert_array_equal(ui.drawn("renamed restored"), expected)
    assert widget.image.currentText() == "renamed"

    repair_while(lambda: [ui.layers.remove(name) for name in ("renamed restored", "scan defects")])
    repair_while(lambda: ui.layers.remove(scan))
    assert not ui.viewer.canvas.grid.enabled and widget.image.count() == 0
    np.testing.assert_array_equal(ui.layers["renamed restored"].data, expected)


def test_errors_are_readable_messages(plain_window, bscan, monkeypatch, tmp_path):
    ui = plain_window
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

    with monkeypatch.context() as patch:
        patch.setattr(Request, "run", run_out_of_memory)
        assert "CUDA out of memory" in message_after("Detect")
    assert "not up to date" in widget.state.text()
    assert ui.button(widget, "Repair").isEnabled()
    ui.unexpected.clear()

    widget.image.layer = ui.viewer.add_image(np.zeros((20, 30, 40)))
    ui.viewer.dims.roll()
    assert "last two axes" in message_after("Detect")
