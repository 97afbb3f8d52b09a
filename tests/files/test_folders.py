"""What a batch takes in a folder."""

import pickle

import numpy as np
import pytest
from PIL import Image

from napari_oct_repair.files import series_in, series_of


@pytest.fixture
def folder(tmp_path, pixels):
    (folder := tmp_path / "visit").mkdir()
    for name, plane in zip(("1.png", "2.png", "10"), pixels(), strict=False):
        Image.fromarray(plane).save(folder / name, "PNG")
    (folder / "2.png.bak").write_bytes((folder / "2.png").read_bytes())
    for name, text in {"study.csv": "BMI,age", "notes.xml": "<notes/>", "README": "Read me", ".hidden.png": ""}.items():
        (folder / name).write_text(text)
    for name in ("damaged.nii", "microscope.czi"):
        (folder / name).write_bytes(bytes(400))
    return folder


def test_scans_that_cannot_be_read_are_listed_and_other_files_are_not(folder):
    found = series_in(folder)
    assert [series.path.name for series in found] == ["1.png", "2.png", "10", "damaged.nii", "microscope.czi"]
    assert pickle.loads(pickle.dumps(found)) == found
    for series in found[3:]:
        with pytest.raises(ValueError, match=series.path.name):
            series.read()


def test_single_images_form_one_stack_when_asked(folder, pixels):
    stack, *others = series_in(folder, stack=True)
    assert (stack.name, [series.name for series in others]) == ("visit", ["damaged", "microscope"])
    np.testing.assert_array_equal(stack.read().data, pixels()[:3])


@pytest.mark.parametrize(("name", "cause"), [("study.csv", "cannot read"), ("gone.tif", "no such file")])
def test_a_named_path_says_why_it_is_no_scan(folder, name, cause):
    [series] = series_of(folder / name)
    with pytest.raises(ValueError, match=cause):
        series.read()
