"""NIfTI, MetaImage and NRRD, as ITK and the formats' own libraries write them."""

import sys

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK

SUFFIXES = pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".img", ".mha", ".mhd", ".nrrd", ".nhdr"])


@SUFFIXES
@pytest.mark.parametrize("shape", [(24, 32), (5, 24, 32)])
@pytest.mark.parametrize("compressed", [False, True])
def test_axes_and_spacing_are_those_of_itk(tmp_path, pixels, reads_as, suffix, shape, compressed):
    image = SimpleITK.GetImageFromArray(data := pixels(shape, np.float32))
    image.SetSpacing((0.0113, 0.00387, 0.0472)[: len(shape)])
    SimpleITK.WriteImage(image, path := tmp_path / f"scan 1{suffix}", compressed)
    scan = reads_as(path, data)
    assert (scan.name, scan.spacing) == ("scan 1", pytest.approx((47.2, 3.87, 11.3)[-len(shape) :]))
    assert set(scan.files) == set(tmp_path.iterdir())


@SUFFIXES
def test_the_default_spacing_of_one_is_none(tmp_path, pixels, reads_as, suffix):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels()), path := tmp_path / f"scan{suffix}")
    assert reads_as(path, pixels()).spacing == (None, None, None)


@pytest.mark.parametrize("suffix", [".NII.GZ", ".mha", ".nrrd"])
def test_any_path(tmp_path, pixels, reads_as, suffix):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels()), path := tmp_path / f"scan{suffix.lower()}")
    assert reads_as(path.rename(tmp_path / f"œil 眼{suffix}"), pixels()).name == "œil 眼"


@pytest.mark.filterwarnings("ignore:.*one stack")
def test_a_rescaled_nifti_series_in_micrometres(tmp_path, pixels, reads_as):
    data = pixels((2, 5, 24, 32), np.int16)
    image = nibabel.Nifti1Image(data.T, None)
    image.header.set_zooms((11.3, 3.87, 47.2, 370))
    image.header.set_xyzt_units("micron", "msec")
    image.header.set_slope_inter(0.25, -7)
    nibabel.save(image, path := tmp_path / "scan.nii")
    scan = reads_as(path, data.reshape(10, 24, 32) / np.float32(4) - 7)
    assert (scan.axes, scan.spacing[1:], scan.interval) == ({"T": (2, None), "Z": (5, 47.2)}, (3.87, 11.3), 0.37)


@pytest.mark.parametrize(
    ("header", "spacing"),
    [
        ({"spacings": [11.3, 3.87, np.nan], "units": ["um", "um", "um"]}, (None, 3.87, 11.3)),
        ({"space directions": np.diag([-11.3, 3.87, 47.2]), "space units": ["microns"] * 3}, (47.2, 3.87, 11.3)),
        ({"spacings": [11.3, 3.87, 47.2]}, (None, None, None)),
        ({}, (None, None, None)),
    ],
)
def test_the_units_of_nrrd(tmp_path, pixels, reads_as, header, spacing):
    data = pixels(dtype=np.uint16, top=4095)
    nrrd.write(str(path := tmp_path / "scan.nrrd"), data.astype(">u2"), header | {"encoding": "raw"}, index_order="C")
    assert reads_as(path, data).spacing == pytest.approx(spacing)


def test_a_missing_extra_is_named(tmp_path, refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    monkeypatch.delitem(sys.modules, "napari_oct_repair.files.formats.metaimage", raising=False)
    (path := tmp_path / "scan.mha").write_text("ObjectType = Image")
    refused(path, r"napari-oct-repair\[metaimage\]")
