"""Opens the widgets from code."""

from pathlib import Path
from typing import Any

import napari

from ..plugin import reader, samples

PLUGIN = "napari-oct-repair"
TITLES: dict[str, str] = {"stripes": "Repair OCTA stripes", "shadows": "Repair B-scan shadows"}
BSCAN_SUFFIXES = (".vol", ".e2e", ".dcm", ".dicom", ".xml", ".fda", ".fds", ".img", ".oct")


def dock(viewer: napari.Viewer, artifact: str) -> Any:
    """A repair's widget, docked as a tab if it was not open."""
    return viewer.window.add_plugin_dock_widget(PLUGIN, TITLES[artifact], tabify=True)[1]


def open_viewer(path: Path | None = None) -> napari.Viewer:
    """A viewer on a file or the sample angiogram. Both repairs are docked, the likelier one in front."""
    layers = samples.angiogram() if path is None else reader.read_layers(path)
    viewer = napari.Viewer()
    for data, keywords, _ in layers:
        viewer.add_image(data, **keywords)
    likelier: str = "shadows" if path and path.suffix.lower() in BSCAN_SUFFIXES else "stripes"
    widgets = {artifact: dock(viewer, artifact) for artifact in TITLES}
    widgets[likelier].bring_to_front()
    return viewer


def view(path: Path | None = None) -> None:
    """Open napari, and return when it is closed."""
    open_viewer(path)
    napari.run()
