import subprocess
import sys

from qtpy.QtWidgets import QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit, QScrollBar

from napari_oct_repair import ShadowSettings, StripeSettings
from napari_oct_repair.artifacts import warm_up
from napari_oct_repair.files import load_settings, save_settings
from napari_oct_repair.widgets import remembered

from .driver import ADAPT, BATCH, SHADOWS, STRIPES


def test_settings_are_shared_remembered_saved_and_reset(napari_window, tmp_path):
    ui = napari_window
    widget, batch = ui.open(STRIPES), ui.open(BATCH)
    widget.form.controls["sensitivity"].value = 0.8
    widget.form.controls["vessel_method"].value = "flux"
    ui.type(widget.form.controls["threshold"].line, "1.2345678e-5")
    tuned = StripeSettings(sensitivity=0.8, threshold=1.2345678e-5)
    assert batch.repair.settings == remembered.Remembered().get("stripes") == tuned
    assert widget.form.more.header.text() == "More settings (2 changed)"

    ui.answer_dialogs_with(tmp_path / "study.json")
    ui.click(widget, "More settings (2 changed)")
    ui.click(widget, "Save…")
    assert load_settings(tmp_path / "study.json") == tuned
    ui.click(widget, "Reset")
    assert batch.repair.settings == remembered.Remembered().get("stripes") == StripeSettings()
    ui.click(widget, "Load…")
    assert widget.form.settings == tuned

    save_settings(ShadowSettings(), tmp_path / "study.json")
    ui.click(widget, "Load…")
    assert "for shadows, not stripes" in widget.jobs.message.text() and widget.form.settings == tuned
    ui.type(widget.form.controls["widest_vessel"].line, "2,5")
    assert "widest_vessel must be a number" in widget.jobs.message.text()

    assert widget.form.controls["threshold"].line.isVisibleTo(widget)
    widget.form.controls["vessel_method"].value = "network"
    assert widget.form.settings == StripeSettings(sensitivity=0.8)
    assert not widget.form.controls["threshold"].line.isVisibleTo(widget)


def test_damaged_remembered_settings_give_the_defaults(qapp):
    remembered.config_folder().mkdir()
    (remembered.config_folder() / "shadows.json").write_text('{"ver')
    assert remembered.Remembered().get("shadows") == ShadowSettings()


def has_tooltip(control, widget):
    """Qt shows the nearest ancestor's tooltip."""
    return control is not widget and (control.toolTip() or has_tooltip(control.parent(), widget))


def test_widgets_have_tooltips_and_fit_a_small_screen(napari_window, angiogram):
    ui = napari_window
    ui.viewer.add_image(angiogram.damaged[None])
    widgets = [ui.open(title) for title in (STRIPES, SHADOWS, BATCH, ADAPT)]
    window = ui.viewer.window._qt_window
    for theme in ("light", "dark"):
        ui.viewer.theme = theme
        for widget in widgets:
            widget.bring_to_front()
            ui.viewer.window.resize(1366, 700)  # the title bar and the task bar take the rest
            ui.qtbot.wait(50)
            assert window.width() <= 1366 and window.height() <= 700
            assert widget.scroll_area.verticalScrollBar().maximum() == 0
            assert widget.scroll_area.widget().width() <= widget.scroll_area.viewport().width()
    for widget in widgets:
        for control in widget.findChildren((QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit)):
            assert isinstance(control, QScrollBar) or has_tooltip(control, widget), control


OPEN_EVERY_WIDGET = """
import sys, threading
from pathlib import Path

def report(event, arguments):
    if event == "import" and arguments[0] == "torch":
        print("torch is imported on the", "GUI" if threading.current_thread() is threading.main_thread() else "worker")

sys.addaudithook(report)
import napari
from napari_oct_repair.widgets import remembered
from qtpy.QtWidgets import QApplication

remembered.config_folder = lambda: Path(sys.argv[1])
viewer = napari.Viewer(show=False)
widgets = [viewer.window.add_plugin_dock_widget("napari-oct-repair", title)[1] for title in sys.argv[2:]]
while any(widget.jobs.busy for widget in widgets):
    QApplication.processEvents()
    threading.Event().wait(0.05)
print(widgets[-1].device.text())
viewer.close()
"""


def test_the_model_warms_up_off_the_gui_thread(tmp_path):
    command = [sys.executable, "-c", OPEN_EVERY_WIDGET, tmp_path, BATCH, ADAPT, SHADOWS, STRIPES]
    *imports, device = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert set(imports) == {"torch is imported on the worker"}
    assert device == f"Device: {warm_up(StripeSettings())}"
