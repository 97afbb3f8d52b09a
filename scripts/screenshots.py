"""Make the manual's screenshots from the synthetic samples. With no screen, run it under `xvfb-run`."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import napari
import tifffile
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog

from napari_oct_repair import synthetic
from napari_oct_repair.widgets import remembered
from napari_oct_repair.widgets.idle import wait_until_idle
from napari_oct_repair.widgets.launch import PLUGIN

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"


def start(viewer: napari.Viewer, title: str, sample: str | None = None) -> Any:
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()
    if sample:
        viewer.open_sample(PLUGIN, sample)
    widget = viewer.window.add_plugin_dock_widget(PLUGIN, title)[1]
    wait_until_idle(viewer)
    return widget


def shoot(viewer: napari.Viewer, name: str) -> None:
    wait_until_idle(viewer)
    QTest.qWait(500)  # for the layout and the thumbnails
    viewer.screenshot(str(IMAGES / f"{name}.png"), canvas_only=False, flash=False)


def main(scratch: Path) -> None:
    remembered.config_folder = lambda: scratch  # default settings, and the user's own stay as they are
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)

    stripes = start(viewer, "Repair OCTA stripes", "angiogram")
    stripes.measures.header.click()
    stripes.repair()
    shoot(viewer, "stripes")
    stripes.check()
    wait_until_idle(viewer)
    dialog = stripes.findChild(QDialog)
    dialog.grab().save(str(IMAGES / "check.png"))
    dialog.close()

    shadows = start(viewer, "Repair B-scan shadows", "bscan_volume")
    viewer.dims.set_current_step(0, 20)
    shadows.repair()
    shoot(viewer, "shadows")
    shadows.en_face()
    shoot(viewer, "en-face")

    (scratch / "scans").mkdir()
    for seed in range(8):
        tifffile.imwrite(scratch / "scans" / f"eye_{seed}.tif", synthetic.striped_angiogram(seed).damaged)
    (scratch / "scans" / "empty.tif").touch()
    batch = start(viewer, "Batch repair")
    batch.input.folder.line.setText("scans")
    batch.output.line.setText("repaired")
    batch.run()
    wait_until_idle(viewer)
    batch.table.selectRow(1)
    batch.review(batch.table.currentIndex())
    shoot(viewer, "batch")

    adapt = start(viewer, "Adapt to my data", "angiogram")
    adapt.seconds.setValue(30)
    adapt.adapt()
    shoot(viewer, "adapt")
    viewer.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(Path(folder))
