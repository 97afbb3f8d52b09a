"""File > IO Utilities > Open OCT scans, the way to this reader for the pictures that napari opens itself."""

from napari import Viewer
from qtpy.compat import getopenfilenames

from .reader import read_layers


def open_scans(viewer: Viewer) -> None:
    paths, _ = getopenfilenames(caption="Open OCT scans")
    for path in paths:
        for data, keywords, _ in read_layers(path):
            viewer.add_image(data, **keywords)
