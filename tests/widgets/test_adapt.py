from dataclasses import replace

import numpy as np
import tifffile
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from qtpy.QtWidgets import QDialog, QLabel

import napari_oct_repair as oct_repair
from napari_oct_repair.training import adapt as training
from napari_oct_repair.training.evaluate import evaluate

from .driver import ADAPT, STRIPES


def test_an_adapted_model_is_offered_only_if_better_and_then_used(plain_window, angiogram, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_TRIALS", 2)
    ui, path = plain_window, tmp_path / "mine.safetensors"
    ui.viewer.add_image(angiogram.damaged, name="scan")
    stripes, widget = ui.open(STRIPES), ui.open(ADAPT)
    tifffile.imwrite(tmp_path / "scan.tif", angiogram.damaged)
    (tmp_path / "empty.tif").touch()
    widget.input.kind.setCurrentText("Files")
    ui.answer_dialogs_with(tmp_path / "scan.tif", tmp_path / "empty.tif")
    ui.click(widget, "Choose files…")
    widget.seconds.setValue(3600)
    ui.click(widget, "Adapt", wait=False)
    curve = widget.curve.figure.axes[0].lines[0]
    ui.qtbot.waitUntil(lambda: len(curve.get_xdata()) > 0 or not widget.jobs.busy, timeout=120_000)
    assert widget.jobs.message.text() == "Adapting…"
    ui.click(widget, "Cancel")
    assert not widget.use_button.isEnabled()
    assert "Left out 1 unusable, such as empty" in widget.left_out.text()

    # Whether seconds of training help is chance, so one real adaptation is given each verdict in turn.
    adaptation = training.adapt([angiogram.damaged], oct_repair.StripeSettings(), seconds=1)
    for gain in (-1, 1):
        judged = replace(adaptation, after=adaptation.before + gain, improved=gain > 0)
        monkeypatch.setattr(training, "adapt", lambda *_, judged=judged, **__: judged)
        ui.click(widget, "Adapt")
        assert widget.use_button.isEnabled() == (gain > 0)
        assert widget.scores.text() == judged.summary

    ui.answer_dialogs_with(path)
    ui.click(widget, "Save and use…")
    assert stripes.form.settings.model == path
    ui.click(stripes, "Repair")
    expected = oct_repair.correct_stripes(angiogram.damaged, model=path)
    np.testing.assert_array_equal(ui.layers["scan restored"].data, expected.restored)


def test_check_on_my_data_shows_the_verdict_and_its_plots(napari_window, angiogram, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_oct_repair.training.evaluate.WIDTHS", (2, 8))
    monkeypatch.setattr("napari_oct_repair.training.evaluate._TRIALS", 3)
    ui = napari_window
    ui.viewer.add_image(np.repeat(angiogram.damaged[:, None], 16, axis=1))  # a raw volume, to be projected once
    widget = ui.open(STRIPES)
    widget.form.controls["projection"].value = "max"
    ui.click(widget, "Check on my data")

    dialog = widget.findChild(QDialog)
    assert dialog.findChild(QLabel).text() == evaluate([angiogram.damaged], oct_repair.StripeSettings()).summary
    assert sum(bool(axes.lines) for axes in dialog.findChild(FigureCanvasQTAgg).figure.axes) >= 3
    ui.answer_dialogs_with(tmp_path / "check.pdf")
    ui.click(dialog, "Save figure…")
    assert (tmp_path / "check.pdf").read_bytes().startswith(b"%PDF")
    dialog.close()
