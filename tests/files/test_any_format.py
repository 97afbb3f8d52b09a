import os
import struct
import tracemalloc
import zlib

import dask.array as da
import h5py
import nibabel
import nrrd
import numpy as np
import psutil
import pytest
import SimpleITK
import tifffile
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from napari_oct_repair import as_scan, read_image
from napari_oct_repair.files import SUFFIXES, LazyStack


@pytest.mark.parametrize("name", ["œil gauche 眼.TIF", "a b.PNG"])
@pytest.mark.parametrize("form", [str, lambda path: path])
def test_any_path(tmp_path, pixels, reads_as, name, form):
    Image.fromarray(pixels((24, 32))).save(tmp_path / name)
    assert reads_as(form(tmp_path / name), pixels((24, 32))).name == name[:-4]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("content", [b"", b"not an image " * 40])
def test_empty_or_foreign_content(tmp_path, refused, suffix, content):
    (path := tmp_path / f"scan{suffix}").write_bytes(content)
    refused(path, "" if content else "empty")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".npy"])
def test_a_cut_file(tmp_path, pixels, refused, suffix):
    path = tmp_path / f"scan{suffix}"
    np.save(path, pixels()) if suffix == ".npy" else Image.fromarray(pixels((64, 64))).save(path)
    path.write_bytes(path.read_bytes()[:-700])
    refused(path)


@pytest.mark.parametrize("name", ["scan.tif", "scan.png", "scan.dcm", "scan.dat", "scan"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP"])
def test_a_wrong_or_missing_suffix(tmp_path, pixels, reads_as, name, kind):
    Image.fromarray(pixels((24, 32))).save(path := tmp_path / name, kind)
    with Image.open(path) as image:
        reads_as(path, np.asarray(image))


def save_stack(path, data):
    if path.suffix == ".tif":
        tifffile.imwrite(path, data, compression="zlib" if "packed" in path.name else None)
    elif path.suffix == ".npy":
        np.save(path, data)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("oct", data=data, chunks=(2, *data.shape[1:]), compression="gzip")
    elif path.suffix == ".nii":
        nibabel.save(nibabel.Nifti1Image(data.T, None), path)
    elif path.suffix == ".nrrd":
        nrrd.write(str(path), data, {"encoding": "raw"}, index_order="C")
    else:
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(data), path)
    return path


LAZY_STACKS = pytest.mark.parametrize("name", ["a.tif", "packed.tif", "a.npy", "a.h5", "a.nii", "a.nrrd", "a.mha"])


@LAZY_STACKS
def test_an_open_stack_keeps_no_file_open(tmp_path, pixels, name):
    stack = read_image(save_stack(tmp_path / name, pixels())).data
    np.testing.assert_array_equal(stack[::-1], pixels()[::-1])
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]


@LAZY_STACKS
def test_a_stack_that_is_saved_over_is_read_anew(tmp_path, pixels, name):
    stack = read_image(path := save_stack(tmp_path / name, pixels())).data
    os.utime(save_stack(path, pixels() // 7), (1, 1))
    np.testing.assert_array_equal(stack, pixels() // 7)
    save_stack(path, pixels((6, 20, 20)))
    with pytest.raises(ValueError, match="has changed"):
        stack[0]


@LAZY_STACKS
def test_a_cut_stack(tmp_path, pixels, refused, name):
    path = save_stack(tmp_path / name, pixels())
    path.write_bytes(path.read_bytes()[:-1200])
    refused(path)


def test_a_missing_file(tmp_path, refused):
    refused(tmp_path / "scan.tif", "no such file")


@pytest.mark.parametrize("suffix", [".sdb", ".opt", ".czi"])
def test_other_vendors_formats_get_advice(tmp_path, refused, suffix):
    (path := tmp_path / f"scan{suffix}").write_bytes(b"FOCT" * 100)
    refused(path, "TIFF or DICOM")


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [5001, 30_000])
@pytest.mark.parametrize("suffix", [".tif", ".png", ".npy"])
def test_a_huge_slice_is_refused_by_its_header(tmp_path, refused, suffix, side):
    path = tmp_path / f"huge{suffix}"
    if suffix == ".tif":
        tifffile.imwrite(path, np.zeros((2, 2), np.uint8), metadata=None)
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages.first.tags[tag].overwrite(side)
    elif suffix == ".png":
        Image.new("L", (2, 2)).save(path)
        small = path.read_bytes()
        header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
        path.write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    else:
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "u1", "fortran_order": False, "shape": (side, side)})
    assert peak_bytes(lambda: refused(path, "25 megapixels")) < 20e6


@LAZY_STACKS
def test_a_stack_loads_lazily(tmp_path, name):
    path = save_stack(tmp_path / name, data := np.zeros((100, 300, 400), np.uint8))
    assert peak_bytes(lambda: read_image(path).data[40:42]) < data.nbytes / 4


STACK = np.arange(6 * 5 * 7).reshape(6, 5, 7)
INDEX = st.integers(-5, 4) | st.slices(6)


@settings(derandomize=True, deadline=None)
@given(st.lists(INDEX, min_size=1, max_size=3).map(tuple) | st.sampled_from([..., (..., 2), [4, 1], None, ()]))
def test_a_lazy_stack_indexes_like_an_array(key):
    np.testing.assert_array_equal(as_scan(STACK).data[key], STACK[key], strict=True)


def test_a_lazy_stack_computes_like_an_array():
    lazy = as_scan(STACK).data
    assert (lazy.max(), lazy.T.shape, len(list(lazy))) == (STACK.max(), (7, 5, 6), 6)
    np.testing.assert_array_equal(lazy.astype(float) - 2 * lazy + (lazy > 3), (STACK > 3) - STACK)


def test_no_attribute_of_a_lazy_stack_reads_a_slice():
    reads = []
    lazy = LazyStack(STACK.shape, STACK.dtype, lambda index: reads.append(index) or STACK[index])
    for name in dir(np.ndarray):
        hasattr(lazy, name)
    assert (lazy.itemsize, lazy.nbytes, reads) == (STACK.itemsize, STACK.nbytes, [])
    np.testing.assert_array_equal(lazy.T, STACK.T)


@pytest.mark.parametrize("wrap", [da.from_array, xr.DataArray, lambda data: [data, data[:, ::2, ::2]]])
def test_layers_from_other_readers(pixels, wrap):
    scan = as_scan(wrap(pixels()), (50, None, 2))
    np.testing.assert_array_equal(scan.data, pixels())
    assert scan.spacing == (50, None, 2)


@pytest.mark.parametrize("wrap", [da.from_array, xr.DataArray])
def test_a_lazy_image_is_loaded(pixels, wrap):
    np.testing.assert_array_equal(as_scan(wrap(pixels()[0])).data, pixels()[0], strict=True)


def test_a_four_dimensional_rgb_layer(pixels):
    data = pixels((2, 3, 24, 32))
    scan = as_scan(np.stack([data] * 3, -1), (None, 50, 4, 2), rgb=True)
    np.testing.assert_array_equal(scan.data, data.reshape(6, 24, 32))
    assert (scan.spacing, scan.axes) == ((None, 4, 2), {"T": (2, None), "Z": (3, 50)})
