"""The reader, the samples and the launcher."""

import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pooch
import pytest
import tifffile
from napari.components import ViewerModel
from PIL import Image

import napari_oct_repair as oct_repair
from napari_oct_repair.plugin import samples
from napari_oct_repair.plugin.calibration import spacing_of
from napari_oct_repair.plugin.reader import get_reader
from napari_oct_repair.widgets import launch
from napari_oct_repair.widgets.source import scan_of

PLUGIN = "napari-oct-repair"
STACK = np.random.default_rng(0).integers(0, 4096, (3, 20, 30), dtype=np.uint16)


@pytest.fixture(autouse=True)
def plugin(npe2pm):
    npe2pm.register(PLUGIN)


def test_the_reader_keeps_pixels_and_calibration(tmp_path):
    path = tmp_path / "œil gauche.TIF"
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 60}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(1 / 8, 1 / 4), metadata=metadata)
    [layer] = ViewerModel().open(path, plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data, STACK)
    assert (layer.name, tuple(layer.scale), layer.rgb) == ("œil gauche", (60, 4, 8), False)
    assert {str(unit) for unit in layer.units} == {"micrometer"}
    assert scan_of(layer).path == path

    layer.scale = (30, 4, 8)
    assert scan_of(layer).spacing == (30, 4, 8)


def test_a_folder_opens_as_an_uncalibrated_stack(tmp_path):
    assert get_reader(str(tmp_path)) is None
    for number, plane in zip((1, 2, 10), STACK, strict=True):
        Image.fromarray(plane).save(tmp_path / f"{number}.png")
    [layer] = ViewerModel().open(tmp_path, plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data, STACK)
    assert spacing_of(layer) == (None, None, None)


def test_a_vendor_file_is_refused_with_advice(tmp_path):
    (tmp_path / "eye.fda").write_bytes(b"FOCT")
    with pytest.raises(ValueError, match="DICOM"):
        ViewerModel().open(tmp_path / "eye.fda", plugin=PLUGIN)


def test_the_synthetic_samples_have_artifacts_to_find():
    viewer = ViewerModel()
    [angiogram], [volume] = (viewer.open_sample(PLUGIN, key) for key in ("angiogram", "bscan_volume"))
    assert (angiogram.ndim, volume.ndim) == (2, 3)
    assert None not in spacing_of(angiogram) + spacing_of(volume)
    assert 0.01 < oct_repair.detect_stripes(angiogram.data).mean() < 0.3
    assert 0.01 < oct_repair.detect_shadows(volume.data[:8]).mean() < 0.3


@pytest.mark.parametrize("key", ["mouse_cortex", "macular_bscan"])
def test_a_download_is_checked_and_cached(key, tmp_path, monkeypatch):
    served = tmp_path / "served.tif"
    tifffile.imwrite(served, STACK[0])
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        download = replace(getattr(samples, key.upper()), url=f"http://127.0.0.1:{server.server_port}/served.tif")
        monkeypatch.setattr(samples, key.upper(), download)
        with pytest.raises(ValueError, match="does not match the known hash"):
            ViewerModel().open_sample(PLUGIN, key)

        monkeypatch.setattr(samples, key.upper(), replace(download, sha256=pooch.file_hash(served)))
        ViewerModel().open_sample(PLUGIN, key)
        server.shutdown()
    [layer] = ViewerModel().open_sample(PLUGIN, key)
    np.testing.assert_array_equal(layer.data, STACK[0])
    assert layer.name == download.name


def test_view_opens_a_sample_with_the_stripe_widget_in_front(napari_window, monkeypatch):
    ui = napari_window
    monkeypatch.setattr("napari.Viewer", lambda: ui.viewer)
    monkeypatch.setattr("napari.run", ui.settle)
    launch.view()
    [in_front] = [widget for widget in ui.widgets if not widget.visibleRegion().isEmpty()]
    assert (in_front.artifact, in_front.image.layer.name) == ("stripes", "angiogram")
