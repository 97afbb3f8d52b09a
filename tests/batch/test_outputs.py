import hashlib
import json
from importlib.metadata import version

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import Dataset, uid

from napari_oct_repair import (
    ShadowSettings,
    StripeSettings,
    as_scan,
    correct_shadows,
    correct_stripes,
    load_settings,
    read_image,
    run_batch,
)
from napari_oct_repair.learning.model_file import model_path

CALIBRATED = {"imagej": True, "resolution": (1 / 10, 1 / 4), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 50}}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def assert_files_hold(out, result, kinds):
    for kind in kinds:
        scan, expected = read_image(out / f"scan_{kind}.tif"), getattr(result, kind)
        np.testing.assert_array_equal(
            scan.data[:], expected * np.uint8(255) if expected.dtype == bool else expected, strict=True
        )
        assert scan.spacing == pytest.approx((50, 4, 10))


def test_stripe_files_hold_what_the_function_returns(put, out, angiograms):
    data = angiograms.astype(np.uint16) * 16
    run_batch(put("scan.tif", data, **CALIBRATED), out, StripeSettings())
    kinds = ["defects", "enhanced", "restored", "uncertainty", "vessels"]
    expected = [".oct-repair", "report.html", "scan.json", *(f"scan_{kind}.tif" for kind in kinds), "summary.csv"]
    assert sorted(path.name for path in out.iterdir()) == expected
    result = correct_stripes(data)
    assert result.defects.any()
    assert_files_hold(out, result, kinds)


def test_shadow_files_hold_what_the_function_returns(put, out, bscans):
    path = put("scan.tif", bscans, **CALIBRATED)
    run_batch(path, out, ShadowSettings())
    result = correct_shadows(bscans)
    assert result.defects.any()
    assert_files_hold(out, result, ["defects", "flattened", "restored", "uncertainty"])
    np.testing.assert_array_equal(np.loadtxt(out / "scan_membrane.csv", np.float32, delimiter=","), result.membrane)

    run_batch(path, out, ShadowSettings(method="dictionary"))
    assert_files_hold(out, correct_shadows(bscans, method="dictionary"), ["restored"])
    assert not (out / "scan_uncertainty.tif").exists()


def test_the_record_says_how_the_outputs_were_made(put, out, angiograms):
    settings, path = StripeSettings(sensitivity=0.6, device="cpu"), put("scan.tif", angiograms[0])
    run_batch(path, out, settings)
    record = json.loads((out / "scan.json").read_text())
    assert (record["version"], record["package_version"], record["device"]) == (1, version("napari-oct-repair"), "CPU")
    assert [record["hashes"][name] for name in ("input", "mask", "model")] == [
        sha256(file) for file in (path, out / "scan_defects.tif", model_path(settings))
    ]
    assert record["found"]["threshold"] == correct_stripes(angiograms[0], sensitivity=0.6).threshold
    assert load_settings(out / "scan.json") == settings


def test_no_identifier_from_a_header_reaches_an_output(tmp_path, put, out, bscans, contents):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.PatientName, dataset.PatientID = (
        uid.OphthalmicTomographyImageStorage,
        "Zwirn",
        "Zwirn7",
    )
    dataset.set_pixel_data(bscans[0], "MONOCHROME2", 8)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    tiff = put("b.tif", bscans[0], imagej=True, metadata={"Info": "Zwirn", "patient": "Zwirn"})
    outcomes = run_batch([tmp_path / "a.dcm", tiff], out, ShadowSettings())
    assert [outcome.error for outcome in outcomes] == ["", ""]
    assert not any(b"Zwirn" in content for content in contents(out).values())


def test_each_series_is_an_item_whose_name_says_nothing(tmp_path, out, bscans, contents):
    (study := tmp_path / "study/visit").mkdir(parents=True)
    np.savez(study / "both.npz", Zwirn_left=bscans[0], Zwirn_right=bscans[1], fundus=bscans[2])
    for number, plane in enumerate([*bscans, bscans[0] // 2]):
        dataset = Dataset()
        dataset.SOPClassUID, dataset.SeriesDescription = uid.OphthalmicTomographyImageStorage, "Zwirn"
        dataset.SeriesInstanceUID, dataset.InstanceNumber = f"1.2.{number % 2}", number
        dataset.set_pixel_data(plane, "MONOCHROME2", 8)
        dataset.save_as(study / f"IM{number}", enforce_file_format=True)
    for reused in (False, True):
        outcomes = run_batch(study.parent, out, ShadowSettings())
        assert [(one.item.name, len(one.rows), one.reused) for one in outcomes] == [
            ("visit_series0", 2, reused),
            ("visit_series1", 2, reused),
            ("visit/both_series0", 1, reused),
            ("visit/both_series1", 1, reused),
        ]
    restored = tifffile.imread(out / "visit_series0_restored.tif")
    np.testing.assert_array_equal(restored, correct_shadows(bscans[::2]).restored)
    assert not any(b"Zwirn" in content for content in contents(out).values())


def test_a_lazy_four_dimensional_layer_keeps_its_axes(out, angiograms):
    layer = da.from_array(angiograms.reshape(2, 2, 128, 160), (1, 1, -1, -1))
    [outcome] = run_batch(as_scan(layer, name="mouse: day 1/2"), out, StripeSettings())
    assert outcome.item.name == "mouse_ day 1_2"
    restored = tifffile.imread(out / f"{outcome.item.name}_restored.tif")
    np.testing.assert_array_equal(restored, correct_stripes(angiograms).restored.reshape(layer.shape))


def test_each_folder_can_be_one_stack(tmp_path, out, angiograms):
    for folder in ("eyes/left", "eyes/right"):
        (tmp_path / folder).mkdir(parents=True)
        for number, plane in enumerate(angiograms, 8):
            Image.fromarray(plane).save(tmp_path / folder / f"{number}.png")
    outcomes = run_batch(tmp_path / "eyes", out, StripeSettings(), stack=True)
    assert [(outcome.item.name, len(outcome.rows)) for outcome in outcomes] == [("left", 4), ("right", 4)]
    np.testing.assert_array_equal(tifffile.imread(out / "left_restored.tif"), correct_stripes(angiograms).restored)


def test_a_raw_volume_is_projected_first(put, out, angiograms):
    volume = np.stack([angiograms[1], angiograms[0] // 2, angiograms[0], angiograms[2]], axis=1)
    settings = StripeSettings(projection="max", slab_start=1, slab_stop=3)
    run_batch([put("raw.tif", volume, **CALIBRATED), put("flat.tif", angiograms[0])], out, settings)
    for name in ("raw", "flat"):
        restored = tifffile.imread(out / f"{name}_restored.tif")
        np.testing.assert_array_equal(restored, correct_stripes(angiograms[0]).restored)
    assert read_image(out / "raw_restored.tif").spacing == pytest.approx((50, 10))


def test_bad_files_fail_alone_with_their_cause(study, put, out, summary):
    (study / "cut.tif").write_bytes((study / "left/c.tif").read_bytes()[:30_000])
    (study / "empty.png").touch()
    (study / "topcon.fda").write_bytes(b"FOCT")
    (study / "notes.txt").write_text("not an item")
    put("study/icon.tif", np.zeros((8, 8), np.uint8))
    run_batch([study, study.parent / "missing.tif"], out, StripeSettings())
    causes = {"cut": "truncated", "empty": "empty", "topcon": "TIFF or DICOM", "icon": "at least", "missing": "no such"}
    failed = {row["item"]: row["note"] for row in summary() if row["status"] == "failed"}
    assert failed.keys() == causes.keys()
    assert all(cause in failed[name] for name, cause in causes.items())
    assert {path.stem for path in out.rglob("*_restored.tif")} == {"a_restored", "b_restored", "c_restored"}


@pytest.mark.parametrize("name", ["summary.csv", "report.html"])
def test_a_table_of_the_users_own_is_not_replaced(study, name):
    (study / name).write_text("patient,age")
    with pytest.raises(ValueError, match="not from OCT Repair"):
        run_batch(study, study, StripeSettings())
    assert (study / name).read_text() == "patient,age"


def test_a_run_that_cannot_start_says_why(tmp_path, study, out):
    (tmp_path / "nothing").mkdir()
    with pytest.raises(ValueError, match="no images"):
        run_batch(tmp_path / "nothing", out, StripeSettings())
    with pytest.raises(ValueError, match=r"absent\.safetensors"):
        run_batch(study, out, StripeSettings(model=tmp_path / "absent.safetensors"))
    with pytest.raises(ValueError, match="masks"):
        run_batch(study, out, StripeSettings(), masks=tmp_path / "absent")
    assert not out.exists()
