import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_oct_repair import list_series, read_image

FORMS = {
    "shaped": {},
    "plain": {"metadata": None},
    "imagej": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "imagej without axes": {"imagej": True},
    "imagej with one header": {"imagej": True, "truncate": True},
    "ome": {"ome": True},
    "ome compressed": {"ome": True, "compression": "zlib"},
    "bigtiff": {"bigtiff": True},
    "lzw": {"compression": "lzw"},
    "plain lzw": {"compression": "lzw", "metadata": None},
    "tiled": {"tile": (16, 16)},
    "big-endian": {"byteorder": ">"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.tif"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(24, 32), (5, 24, 32)])
def test_every_slice_is_read(path, pixels, reads_as, form, shape):
    data = pixels(shape, np.uint16, 4095)
    options = FORMS[form] | ({"metadata": {"axes": "YX"}} if form == "imagej" and len(shape) == 2 else {})
    tifffile.imwrite(path, data, **options)
    assert reads_as(path, data).spacing == (None,) * data.ndim


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_stack_never_passes_for_a_shorter_one(path, pixels, form):
    data = pixels()
    tifffile.imwrite(path, data, **FORMS[form])
    whole = path.read_bytes()
    for length in range(1, len(whole), 97):
        path.write_bytes(whole[:length])
        try:
            scan = read_image(path)
        except ValueError as error:
            assert path.name in str(error)
        else:
            np.testing.assert_array_equal(scan.data, data)
            assert length > data.size


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_negative_and_float_values_are_kept(path, pixels, reads_as, dtype):
    data = -pixels(dtype=dtype)
    tifffile.imwrite(path, data)
    reads_as(path, data)


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"},
        {"imagej": True, "photometric": "minisblack"},
    ],
)
def test_three_or_four_slices_are_a_stack(path, pixels, reads_as, count, options):
    data = pixels((count, 24, 32))
    tifffile.imwrite(path, data, **options)
    reads_as(path, data)


def test_colour_planes_from_another_program_are_colour(path, pixels, reads_as):
    grey = pixels((24, 32))
    tifffile.imwrite(path, np.stack([grey] * 3), photometric="rgb", planarconfig="separate", metadata=None)
    reads_as(path, grey)


def test_a_grey_stack_saved_as_rgb(path, pixels, reads_as):
    tifffile.imwrite(path, np.stack([pixels()] * 3, -1), photometric="rgb")
    reads_as(path, pixels())


def test_slices_appended_one_at_a_time(path, pixels, reads_as):
    for plane in pixels():
        tifffile.imwrite(path, plane, append=True)
    reads_as(path, pixels())


def test_pages_written_by_pillow(path, pixels, reads_as):
    first, *rest = map(Image.fromarray, pixels())
    first.save(path, save_all=True, append_images=rest)
    reads_as(path, pixels())


def test_a_thumbnail_is_skipped_but_another_image_is_not(path, pixels, reads_as, refused):
    tifffile.imwrite(path, pixels())
    tifffile.imwrite(path, pixels((7, 9)), append=True, subfiletype=1)
    reads_as(path, pixels())
    tifffile.imwrite(path, pixels((40, 40)), append=True)
    refused(path, r"several scans.*\(5, 24, 32\).*\(40, 40\)")
    reads_as(path, pixels((40, 40)), series=1)


def test_each_image_of_an_ome_tiff_is_a_series_with_its_own_spacing(path, pixels, reads_as):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(pixels((40, 40)), metadata={"Name": "Fundus", "PhysicalSizeX": 5.7})
        tiff.write(pixels(), metadata={"Name": "Doe, John OD", "axes": "ZYX", "PhysicalSizeX": 11.3})
        tiff.write(pixels() // 3, metadata={"Name": "Doe, John OS", "axes": "ZYX", "PhysicalSizeX": 12.7})
    assert [series.name for series in list_series(path)] == ["scan_series0", "scan_series1"]
    assert reads_as(path, pixels(), series=0).spacing == (None, None, 11.3)
    assert reads_as(path, pixels() // 3, series=1).spacing == (None, None, 12.7)
    assert reads_as(path, pixels((40, 40)), series="Fundus").spacing == (None, 5.7)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero(path, pixels, reads_as, dtype):
    data = pixels(dtype=dtype)
    tifffile.imwrite(path, np.iinfo(dtype).max - data, photometric="miniswhite")
    assert "inverted" in reads_as(path, data).intensity


def test_masks_keep_their_values_though_their_writers_call_white_zero(path, pixels, reads_as):
    mask = pixels((24, 32)) > 200
    tifffile.imwrite(path, mask)
    reads_as(path, mask)
    tifffile.imwrite(path, mask * np.uint8(255), imagej=True)
    with tifffile.TiffFile(path, mode="r+") as tiff:  # Fiji's inverting lookup table
        tiff.pages.first.tags["PhotometricInterpretation"].overwrite(0)
    reads_as(path, mask * np.uint8(255))


def test_a_turned_stack_turns_its_spacing(path, pixels, reads_as):
    tifffile.imwrite(path, pixels(), extratags=[(274, "H", 1, 6, False)], **imagej((0.5, 0.25), unit="um"))
    assert reads_as(path, np.rot90(pixels(), -1, (1, 2))).spacing == (None, 2, 4)


def test_a_hyperstack_keeps_every_slice(path, pixels, reads_as):
    data = pixels((2, 5, 24, 32))
    tifffile.imwrite(path, data, imagej=True, metadata={"axes": "TZYX", "spacing": 7, "unit": "um"})
    with pytest.warns(UserWarning, match="one stack of 10"):
        scan = reads_as(path, data.reshape(10, 24, 32))
    assert scan.axes == {"T": (2, None), "Z": (5, 7)}
    assert scan.spacing[0] is None


def test_a_lookup_table_in_imagej_changes_no_value(path, pixels, reads_as):
    fire = np.stack([np.arange(256), np.zeros(256), np.arange(256)[::-1]]).astype(np.uint16) * 256
    tifffile.imwrite(path, pixels((24, 32)), imagej=True, colormap=fire)
    reads_as(path, pixels((24, 32)))


def imagej(resolution, **metadata):
    return {"imagej": True, "resolution": resolution, "metadata": {"axes": "ZYX", **metadata}}


def ome(**metadata):
    return {"ome": True, "metadata": {"axes": "ZYX", **metadata}}


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        (imagej((1 / 11.5, 1 / 3.9), unit="um", spacing=120), (120, 3.9, 11.5)),
        (imagej((0.5, 0.25), unit="\\u00B5m"), (None, 4, 2)),
        (imagej((100, 250), unit="mm", spacing=0.12), (120, 4, 10)),
        (imagej((100, 0.25), unit="mm", yunit="micron"), (None, 4, 10)),
        (imagej((0.5, 0.25), unit="pixel", spacing=3), (None, None, None)),
        (imagej((0.5, 0.25), spacing=3), (None, None, None)),
        (imagej((72, 72), unit="inch"), (None, None, None)),
        (imagej((0.5, 0.25), unit="um", axes="TYX", spacing=3), (None, 4, 2)),
        (ome(PhysicalSizeX=11.5, PhysicalSizeY=3.9, PhysicalSizeZ=120), (120, 3.9, 11.5)),
        (ome(PhysicalSizeX=0.01, PhysicalSizeXUnit="mm", PhysicalSizeY=3900, PhysicalSizeYUnit="nm"), (None, 3.9, 10)),
        ({"resolution": (1000, 2500), "resolutionunit": "CENTIMETER"}, (None, 4, 10)),
        ({"resolution": (2540, 5080), "resolutionunit": "INCH"}, (None, 5, 10)),
        ({"resolution": (1000, 2500), "resolutionunit": "NONE"}, (None, None, None)),
        *[({"resolution": (dpi, dpi), "resolutionunit": "INCH"}, (None, None, None)) for dpi in (1, 72, 96, 300)],
        ({"resolution": (118.11, 118.11), "resolutionunit": "CENTIMETER"}, (None, None, None)),
    ],
)
def test_calibration(path, pixels, options, spacing):
    tifffile.imwrite(path, pixels(), **options)
    assert read_image(path).spacing == pytest.approx(spacing)
