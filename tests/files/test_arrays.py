import h5py
import numpy as np
import pytest
from scipy.io import savemat

from napari_oct_repair import list_series


def save_npz(path, **arrays):
    np.savez_compressed(path := path / "scan.npz", **arrays)
    return path


def as_matlab(arrays):
    return {name: np.moveaxis(a, 0, -1) if np.ndim(a) == 3 else np.atleast_2d(a) for name, a in arrays.items()}


def save_mat_5(path, **arrays):
    savemat(path := path / "scan.mat", as_matlab(arrays) | {"patient": "A. Person"})
    return path


def save_mat_7_3(path, **arrays):
    """MATLAB's layout: HDF5 behind a 512-byte header, with every array's axes reversed."""
    with h5py.File(path := path / "scan.mat", "w", userblock_size=512) as file:
        for name, array in as_matlab(arrays).items():
            dataset = file.create_dataset(name, data=array.T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_({"float64": "double"}.get(array.dtype.name, array.dtype.name))
        file.create_dataset("names", data=np.ones((20, 20), np.uint16)).attrs["MATLAB_class"] = np.bytes_("char")
        file.create_group("#refs#")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def save_hdf5(path, **arrays):
    with h5py.File(path := path / "scan.h5", "w", track_order=True) as file:
        file.update(arrays | {"patient": "A. Person"})
    return path


CONTAINERS = pytest.mark.parametrize("save", [save_npz, save_mat_5, save_mat_7_3, save_hdf5])


@pytest.mark.parametrize("shape", [(24, 32), (1, 24, 32), (3, 24, 32)])
@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, pixels, reads_as, shape, order):
    data = pixels(shape, np.float32)
    np.save(path := tmp_path / "scan.npy", np.asarray(data, order=order))
    reads_as(path, data)


def test_npy_of_rgb_or_big_endian_values(tmp_path, pixels, reads_as):
    data = pixels((24, 32), np.uint16)
    np.save(path := tmp_path / "scan.npy", np.stack([data] * 3, -1).astype(">u2"))
    reads_as(path, data)


def test_pickles_are_never_loaded(tmp_path, refused):
    marker = tmp_path / "was run"

    class Trap:
        def __reduce__(self):
            return marker.touch, ()

    objects = np.full((20, 20), Trap())
    np.save(tmp_path / "scan.npy", objects)
    refused(tmp_path / "scan.npy", "pickled")
    refused(save_npz(tmp_path, images=objects), "no numeric array")
    assert not marker.exists()


@CONTAINERS
@pytest.mark.parametrize("shape", [(24, 32), (3, 24, 32), (5, 24, 32)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_the_only_image_is_taken(tmp_path, pixels, reads_as, save, shape, dtype):
    data = pixels(shape, dtype)
    reads_as(save(tmp_path, oct=data, age=63.0, depth=np.arange(100.0), affine=np.eye(3)), data)


@CONTAINERS
@pytest.mark.parametrize("name", ["images", "image"])
def test_of_several_images_the_named_one_is_taken(tmp_path, pixels, reads_as, save, name):
    reads_as(save(tmp_path, fluid=pixels() // 2, **{name: pixels()}), pixels())


@CONTAINERS
def test_several_unnamed_images_are_listed(tmp_path, pixels, refused, save):
    refused(save(tmp_path, flow=pixels(), structure=pixels()), "flow.*structure")


@CONTAINERS
def test_each_image_is_a_series_whose_name_says_nothing(tmp_path, pixels, reads_as, refused, save):
    path = save(tmp_path, doe_left=pixels(), doe_right=pixels() // 3)
    assert [series.name for series in list_series(path)] == ["scan_series0", "scan_series1"]
    for series in (1, "doe_right"):
        scan = reads_as(path, pixels() // 3, series)
        assert (scan.name, scan.series) == ("scan_series1", 1)
    refused(path, "no series 'roe'", series="roe")
    refused(path, "no series 2", series=2)


@CONTAINERS
@pytest.mark.parametrize("fundus", ["SLO", "sloImage", "colour_fundus"])
def test_a_fundus_image_is_no_scan(tmp_path, pixels, reads_as, save, fundus):
    path = save(tmp_path, **{fundus: pixels((40, 40))}, slow_axis=pixels((24, 32)))
    assert reads_as(path, pixels((24, 32))).name == "scan"
    assert len(list_series(path)) == 1
    reads_as(path, pixels((40, 40)), fundus)


def test_hdf5_in_groups_with_deep_chunks_and_a_spacing(tmp_path, pixels, reads_as):
    data = pixels((11, 24, 32), np.float32)
    with h5py.File(path := tmp_path / "scan.hdf5", "w") as file:
        dataset = file.create_dataset("visit/oct", data=data.astype(">f4"), chunks=(4, 8, 8), compression="gzip")
        dataset.attrs["element_size_um"] = [47.2, 3.87, 11.3]
    assert reads_as(path, data, "/visit/oct").spacing == (47.2, 3.87, 11.3)


@CONTAINERS
def test_no_image(tmp_path, refused, save):
    refused(save(tmp_path, depth=np.arange(100.0)), "no numeric array")


@pytest.mark.parametrize("save", [save_npz, save_mat_5, save_hdf5])
def test_complex_values_are_refused(tmp_path, pixels, refused, save):
    refused(save(tmp_path, oct=pixels() * 1j), "complex")


@CONTAINERS
def test_a_cut_file(tmp_path, pixels, refused, save):
    path = save(tmp_path, oct=pixels())
    path.write_bytes(path.read_bytes()[:2000])
    refused(path)
