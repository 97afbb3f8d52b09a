"""The reader, the samples and the launcher."""

import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pooch
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManifest
from PIL import Image
from pydicom import Dataset, uid

import napari_oct_repair as oct_repair
from napari_oct_repair.files import SUFFIXES
from napari_oct_repair.files.formats import FORMATS
from napari_oct_repair.plugin import menu, samples
from napari_oct_repair.plugin.calibration import scan_of, spacing_of
from napari_oct_repair.plugin.reader import get_reader
from napari_oct_repair.widgets import launch

PLUGIN = "napari-oct-repair"
STACK = np.random.default_rng(0).integers(0, 4096, (3, 20, 30), dtype=np.uint16)


@pytest.fixture(autouse=True)
def plugin(npe2pm):
    npe2pm.register(PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml"))
    npe2pm.register("napari")


@pytest.fixture
def tiff(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 60}
    tifffile.imwrite(path := tmp_path / "œil.TIF", STACK, imagej=True, resolution=(1 / 8, 1 / 4), metadata=metadata)
    return path


def test_the_menu_opens_a_tiff_with_its_calibration(tiff, monkeypatch):
    monkeypatch.setattr(menu, "getopenfilenames", lambda caption: ([str(tiff)], ""))
    menu.open_scans(viewer := ViewerModel())
    [layer] = viewer.layers
    np.testing.assert_array_equal(layer.data, STACK)
    assert (layer.name, tuple(layer.scale), layer.rgb) == ("œil", (60, 4, 8), False)
    assert {str(unit) for unit in layer.units} == {"micrometer"}
    assert scan_of(layer).path == tiff

    layer.scale = (30, 4, 8)
    assert scan_of(layer).spacing == (30, 4, 8)


def test_napari_opens_a_tiff_without_asking_and_its_calibration_still_counts(tiff):
    [layer] = ViewerModel().open(tiff, plugin=None)
    assert layer.source.reader_plugin == "napari"
    assert scan_of(layer).spacing == (60, 4, 8)
    layer.data = layer.data[:, ::2, ::2]
    assert spacing_of(layer) == (None, None, None)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_reader_claims_every_format_but_pictures(npe2pm, suffix):
    plugins = {reader.plugin_name for reader in npe2pm.iter_compatible_readers(f"scan{suffix}")}
    assert (PLUGIN in plugins) == (FORMATS[suffix] not in ("tiff", "picture"))


def save_dicom(path, data, **elements):
    dataset = Dataset()
    dataset.SOPClassUID = uid.OphthalmicTomographyImageStorage
    dataset.set_pixel_data(data, "MONOCHROME2", 12)
    dataset.update(elements)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("name", ["I1", "IM01", "IM000001", "1.2.840.10008.7", "1.2.840.20260101"])
def test_dicom_without_a_suffix_opens(tmp_path, name):
    [layer] = ViewerModel().open(save_dicom(tmp_path / name, STACK), plugin=None)
    np.testing.assert_array_equal(layer.data, STACK)


def test_files_opened_as_a_stack_give_a_layer_for_each_series(tmp_path):
    files = [
        save_dicom(tmp_path / f"{eye}{-number}.dcm", plane // eye, SeriesInstanceUID=f"1.{eye}", InstanceNumber=number)
        for eye in (1, 3)
        for number, plane in enumerate(STACK, -5)
    ]
    left, right = ViewerModel().open(files, stack=True, plugin=PLUGIN)
    np.testing.assert_array_equal([left.data, right.data], [STACK, STACK // 3])


def test_each_series_of_a_file_is_a_layer(tmp_path):
    np.savez(path := tmp_path / "visit.npz", doe_left=STACK, doe_right=STACK // 3, fundus=STACK[0])
    layers = ViewerModel().open(path, plugin=PLUGIN)
    assert [layer.name for layer in layers] == ["visit_series0", "visit_series1"]
    np.testing.assert_array_equal(layers[1].data, STACK // 3)


def test_a_folder_opens_as_an_uncalibrated_stack(tmp_path):
    assert get_reader(str(tmp_path)) is None
    for number, plane in zip((1, 2, 10), STACK, strict=True):
        Image.fromarray(plane).save(tmp_path / f"{number}.png")
    [layer] = ViewerModel().open(tmp_path, plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data, STACK)
    assert spacing_of(layer) == (None, None, None)


def test_a_vendor_file_is_refused_with_advice(tmp_path):
    (tmp_path / "eye.sdb").write_bytes(b"CMDb")
    with pytest.raises(ValueError, match="DICOM"):
        ViewerModel().open(tmp_path / "eye.sdb", plugin=PLUGIN)


def test_the_synthetic_samples_have_artifacts_to_find():
    viewer = ViewerModel()
    [angiogram], [volume] = (viewer.open_sample(PLUGIN, key) for key in ("angiogram", "bscan_volume"))
    assert (angiogram.ndim, volume.ndim) == (2, 3)
    assert None not in spacing_of(angiogram) + spacing_of(volume)
    assert 0.01 < oct_repair.detect_stripes(angiogram.data).mean() < 0.3
    assert 0.01 < oct_repair.detect_shadows(volume.data[20:22]).mean() < 0.3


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
