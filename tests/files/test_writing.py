import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_oct_repair import ShadowSettings, StripeSettings, as_scan, load_settings, read_image, save_settings
from napari_oct_repair.atomic import replacing
from napari_oct_repair.files import tiff_writer
from napari_oct_repair.files.membrane import read_membrane, write_membrane


def write(path, scan):
    with tiff_writer.open_tiff(path, scan, scan.data.dtype) as file:
        for plane in scan.stack:
            file.write(tiff_writer.as_stored(plane).data)
    return path


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "int32", "float64", "int64", "float16"])
@pytest.mark.parametrize("shape", [(24, 32), (3, 24, 32), (4, 24, 32)])
@pytest.mark.parametrize("spacing", [(120, 3.87, 11.5), (None, 3.87, 11.5), (None, None, 11.5), (None, None, None)])
def test_a_tiff_keeps_values_and_calibration(tmp_path, pixels, reads_as, dtype, shape, spacing):
    data, spacing = pixels(shape, dtype), spacing[-len(shape) :]
    path = write(tmp_path / "out.tif", as_scan(data, spacing))
    assert reads_as(path, data).spacing == pytest.approx(spacing)
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.series[0].axes, tiff.pages.first.photometric) == ("ZYX"[-len(shape) :], 1)
        assert tiff.is_imagej == (dtype in ("uint8", "uint16", "int16", "float32"))


@pytest.mark.filterwarnings("ignore:.*one stack")
@pytest.mark.parametrize(("axes", "form"), [("TYX", "imagej"), ("TZYX", "imagej"), ("CZYX", "ome")])
def test_a_tiff_keeps_its_inputs_axes(tmp_path, pixels, axes, form):
    data = pixels((2, 5, 24, 32)[-len(axes) :])
    tifffile.imwrite(tmp_path / "in.tif", data, metadata={"axes": axes}, **{form: True})
    with tifffile.TiffFile(write(tmp_path / "out.tif", read_image(tmp_path / "in.tif"))) as tiff:
        assert tiff.series[0].axes == axes
        np.testing.assert_array_equal(tiff.asarray(), data)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "TYX", "finterval": 0.37}},
        {"imagej": True, "metadata": {"axes": "TYX", "finterval": 370, "tunit": "ms"}},
        {"ome": True, "metadata": {"axes": "TYX", "TimeIncrement": 370, "TimeIncrementUnit": "ms"}},
    ],
)
def test_a_series_keeps_its_frame_interval(tmp_path, pixels, options, dtype):
    tifffile.imwrite(tmp_path / "in.tif", pixels(), **options)
    scan = replace(read_image(tmp_path / "in.tif"), data=pixels(dtype=dtype))
    assert read_image(write(tmp_path / "out.tif", scan)).interval == pytest.approx(0.37)


def test_bigtiff_is_chosen_only_when_needed():
    def is_big(count):
        scan = as_scan(np.broadcast_to(np.float32(0), (count, 496, 512)))
        return tiff_writer.tiff_options(scan, scan.data.dtype)["bigtiff"]

    assert (is_big(4000), is_big(4300)) == (False, True)


def test_a_bigtiff_is_calibrated_and_the_same_each_time(tmp_path, pixels, reads_as, monkeypatch):
    monkeypatch.setattr(tiff_writer, "CLASSIC_TIFF_BYTES", 1000)
    first, second = (write(tmp_path / name, as_scan(pixels(), (120, 4, 11))) for name in ("a.tif", "b.tif"))
    assert reads_as(first, pixels()).spacing == (120, 4, 11)
    assert first.read_bytes() == second.read_bytes()
    assert first.read_bytes()[:4] == b"II+\0"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError("full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "chosen", [StripeSettings(threshold=np.float32(2.5), projection="max", slab_stop=9), ShadowSettings(sensitivity=1)]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_come_back(tmp_path, chosen, encoding):
    save_settings(chosen, path := tmp_path / "settings.json")
    path.write_text(path.read_text(), encoding)
    assert load_settings(path) == chosen


def settings_file(tmp_path, **changes):
    content = {"format": "napari-oct-repair settings", "version": 1, "artifact": "shadows", "settings": {}}
    (path := tmp_path / "settings.json").write_text(json.dumps(content | changes))
    return path


def test_a_setting_that_a_file_lacks_takes_its_default(tmp_path):
    path = settings_file(tmp_path, artifact="stripes", settings={"sensitivity": 0.6, "widest_vessel": 12.0})
    assert load_settings(path) == StripeSettings(sensitivity=0.6, widest_vessel=12, detail=1)


def test_a_relative_model_lies_beside_the_settings(tmp_path):
    path = settings_file(tmp_path, settings={"model": "ours.safetensors"})
    assert load_settings(path) == ShadowSettings(model=tmp_path / "ours.safetensors")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version is 2"),
        ({"format": "other"}, "format"),
        ({"artifact": "dust"}, "artifact"),
        ({"settings": {"sensitivty": 1}}, "'sensitivty' is not a setting"),
        ({"settings": {"sensitivity": "high"}}, "sensitivity must be a number"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=rf"settings\.json.*{cause}"):
        load_settings(settings_file(tmp_path, **changes))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(arrays(np.float32, (3, 4), elements=st.floats(-1e4, 1e4, width=32) | st.just(np.nan)))
def test_a_membrane_comes_back_exactly(tmp_path_factory, membrane):
    write_membrane(path := tmp_path_factory.mktemp("membrane") / "m.csv", membrane)
    np.testing.assert_array_equal(read_membrane(path, (3, 4)), membrane)
    np.testing.assert_array_equal(np.loadtxt(path, np.float32, delimiter=","), membrane)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,\n3,4.25,5",
        "\ufeff# title,,\r\n1.5,2,nan\r\n3,4.25,5\r\n,,\r\n",
        '"# title";;\n1,5;2;\n3;4,25;5\n\n',
        '"1.5","2",""\n\n"3", 4.25 ,"5",\n',
        "sep=;\n1,5;2;\n3;4,25;5",
        "1.5\t2\t\n3\t4.25\t5\n",
    ],
)
def test_a_membrane_as_spreadsheets_save_it(tmp_path, text):
    (path := tmp_path / "m.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read_membrane(path, (2, 3)), [[1.5, 2, np.nan], [3, 4.25, 5]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3", "1 lines of numbers.*2 slices"),
        ("1,2,3\n1,2", "line 2 has 2 values.*3 columns"),
        ("1,2,3\n#N/A,2,3", "line 2.*'#N/A'"),
        ('1,2,3\n"1,104",2,3', "line 2.*'1,104'"),
        ("1,2,3\n1,inf,3", "line 2.*infinite"),
        ("1,2,3\n1,x,3", "line 2.*'x'"),
        ("# napari-oct-repair membrane version 2\n1,2,3\n1,2,3", "version is 2"),
    ],
)
def test_a_bad_membrane_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"m\.csv.*{cause}"):
        read_membrane(path, (2, 3))
