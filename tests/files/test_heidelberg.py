"""The files are built here, from the layouts that eyepy reads, and eyepy's own readers vouch for them."""

import struct

import numpy as np
import pytest
from eyepy.io import HeE2eReader, HeVolReader
from PIL import Image

from napari_oct_repair import list_series, read_image
from napari_oct_repair.files import series_in

LARGEST = np.finfo(np.float32).max


def write_vol(path, linear, distance=0.12, pattern=3, stated_header=512):
    count, rows, columns = linear.shape
    header = struct.pack(
        "<12s3I3d2I2dId4sQiI",
        *(b"HSF-OCT-103", columns, count, rows, 0.0115, distance, 0.0039, 8, 8, 0.01, 0.01, 30, 0, b"OD", 0, pattern),
        stated_header,
    )
    bscan_header = struct.pack("<12sI4d2I", b"HSF-BS-103", 512, 0, 0, 1, 0, 1, 256).ljust(512, b"\0")
    bscans = b"".join(bscan_header + bscan.astype("<f4").tobytes() for bscan in linear)
    path.write_bytes(header.ljust(2048, b"\0") + bytes(64) + bscans)
    np.testing.assert_array_equal([bscan.data for bscan in HeVolReader(path).parsed_file.bscans], linear)
    return path


@pytest.fixture
def linear(pixels):
    return pixels(dtype=np.float32, top=1) ** 10


def test_a_volume_is_the_fourth_root_with_invalid_pixels_dark(tmp_path, linear, reads_as):
    expected = linear ** np.float32(0.25)
    linear[2, :, :3], expected[2, :, :3] = LARGEST, 0
    scan = reads_as(write_vol(tmp_path / "scan.vol", linear), expected)
    assert scan.spacing == pytest.approx((120, 3.9, 11.5))
    assert "fourth root" in scan.intensity


def test_a_vol_whose_header_misstates_the_length_of_the_bscans_headers(tmp_path, linear, reads_as):
    reads_as(write_vol(tmp_path / "scan.vol", linear, stated_header=61440), linear ** np.float32(0.25))


def test_a_circle_scan_is_one_image(tmp_path, linear, reads_as):
    path = write_vol(tmp_path / "scan.VOL", linear[:1], distance=0, pattern=2)
    assert reads_as(path, linear[0] ** np.float32(0.25)).spacing == pytest.approx((3.9, 11.5))


@pytest.mark.parametrize(("distance", "pattern"), [(0, 3), (0.1, 5)])
def test_no_distance_or_a_star_scan_has_no_slice_spacing(tmp_path, linear, reads_as, distance, pattern):
    path = write_vol(tmp_path / "scan.vol", linear, distance, pattern)
    assert reads_as(path, linear ** np.float32(0.25)).spacing == pytest.approx((None, 3.9, 11.5))


@pytest.mark.parametrize("length", [50, 3000, -1])
def test_a_cut_vol(tmp_path, linear, refused, length):
    path = write_vol(tmp_path / "scan.vol", linear)
    path.write_bytes(path.read_bytes()[:length])
    refused(path)


def write_e2e(path, *series, prefix=b""):
    """Each series is a stack of 16-bit codes, or a 2-D fundus image. B-scans are stored last first."""
    entries = []
    for number, codes in enumerate(series, 1):
        rows, columns = codes.shape[-2:]
        if codes.ndim == 2:
            fundus = struct.pack("<5I", codes.size, 33620481, codes.size, rows, columns) + codes.tobytes()
            entries.append((number, 0, 0, 2**30, fundus))
            continue
        for index, bscan in reversed(list(enumerate(codes))):
            meta = struct.pack("<3I24xf20x3I", 0, rows, columns, 0.00387, columns, len(codes), index).ljust(428, b"\0")
            image = struct.pack("<5I", bscan.nbytes, 35652097, bscan.size, rows, columns) + bscan.tobytes()
            entries += [(number, 2 * index, 0, 10004, meta), (number, 2 * index, 1, 2**30, image)]
    chunks, previous = b"", 0
    for first in range(0, len(entries), 4):  # Each directory of four names the one before.
        position, listed = 88 + len(chunks), entries[first : first + 4]
        directory, body = struct.pack("<12sI20x3I4x", b"MDbDir", 100, len(listed), 0, previous), b""
        for number, slice_id, is_bscan, kind, content in listed:
            ids = struct.pack("<II4iHHII", len(content), 0, 1, 1, number, slice_id, is_bscan, 0, kind, 0)
            directory += struct.pack("<II", position + len(directory), position + 52 + 44 * len(listed) + len(body))
            directory += ids
            body += struct.pack("<12s12x", b"MDbData") + ids + content
        chunks, previous = chunks + directory + body, position
    head = struct.pack("<12sI20x12sI24xI8x", b"CMDb", 100, b"MDbMDir", 100, previous)
    path.write_bytes(prefix + head + chunks)
    return path


@pytest.fixture
def codes(pixels):
    return pixels(dtype=np.uint16, top=30 * 1024) + 33 * 1024


def shown(codes):
    return ((1 + codes % 1024 / 1024) * 2.0 ** (codes // 1024 - 63.0)).astype(np.float32) ** np.float32(0.25)


@pytest.mark.parametrize("prefix", [b"", b"E2EMultipleVolumeFile".ljust(64, b"\0")])
def test_every_bscan_of_an_e2e_in_order_with_only_its_axial_spacing(tmp_path, codes, reads_as, prefix):
    path = write_e2e(tmp_path / "scan.E2E", codes, prefix=prefix)
    assert reads_as(path, shown(codes)).spacing == pytest.approx((None, 3.87, None))


def test_eyepy_agrees_where_the_order_of_the_mantissas_bits_does_not_matter(tmp_path, codes):
    path = write_e2e(tmp_path / "scan.e2e", codes & 0xFC00 | 0b1001001001)
    with HeE2eReader(path) as reader:
        np.testing.assert_allclose(reader.series[0].slices[2].get_bscan() ** 0.25, read_image(path).data[1], rtol=1e-6)


def test_a_higher_e2e_code_is_always_brighter(tmp_path):
    codes = np.arange(1024, 0xFC00, dtype=np.uint16).reshape(1, 62, 1024)
    values = read_image(write_e2e(tmp_path / "scan.e2e", codes)).data.ravel()
    assert (np.diff(values) > 0).all()
    assert values[0xE001 - 1024] == pytest.approx(0.2974, abs=5e-5)


def test_an_e2e_circle_scan_with_empty_pixels(tmp_path, codes, reads_as):
    expected = shown(codes[0])
    codes[0, :2], expected[:2] = 0xFFFF, 0
    reads_as(write_e2e(tmp_path / "scan.e2e", codes[:1]), expected)


def test_every_series_of_an_e2e_can_be_reached(tmp_path, pixels, codes, reads_as):
    path = write_e2e(tmp_path / "scan.e2e", pixels((20, 20)), codes, codes[:2])
    with pytest.warns(UserWarning, match="2 series"):
        reads_as(path, shown(codes))
    assert [series.name for series in list_series(path)] == ["scan_series0", "scan_series1"]
    reads_as(path, shown(codes[:2]), series=1)


@pytest.mark.parametrize("length", [20, 300, 4000, -1])
def test_a_cut_e2e(tmp_path, codes, refused, length):
    path = write_e2e(tmp_path / "scan.e2e", codes)
    path.write_bytes(path.read_bytes()[:length])
    refused(path)


def write_xml(folder, data, lines):
    """An export whose pictures are named out of order, as Heidelberg's hashes are."""
    images = ""
    for name, kind, picture, line in [
        ("0", "LOCALIZER", np.zeros((40, 40), np.uint8), (0, 0, 0, 0)),
        *zip("EBDAC", ["OCT"] * 5, data, lines, strict=False),
    ]:
        Image.fromarray(picture).convert("RGB").save(folder / f"{name}.tif")
        ends = "<Start><Coord><X>{}</X><Y>{}</Y></Coord></Start><End><Coord><X>{}</X><Y>{}</Y></Coord></End>"
        images += f"""<Image><ImageType><Type>{kind}</Type></ImageType><OphthalmicAcquisitionContext>
            <ScaleX>0.0113</ScaleX><ScaleY>0.00387</ScaleY>{ends.format(*line)}</OphthalmicAcquisitionContext>
            <ImageData><ExamURL>file:///C:\\export\\{name}.tif</ExamURL></ImageData></Image>"""
    patient = f"<Patient><LastName>Søren</LastName><Study><Series>{images}</Series></Study></Patient>"
    (path := folder / "scan.xml").write_text(f"<HEDX><BODY>{patient}</BODY></HEDX>", "latin-1")
    return path


def test_an_xml_export_is_its_bscans_without_the_localiser(tmp_path, pixels, reads_as, refused):
    path = write_xml(tmp_path, pixels(), [(1.5, 6.8 - 0.123 * i, 7.5, 6.8 - 0.123 * i) for i in range(5)])
    assert reads_as(path, pixels()).spacing == pytest.approx((123, 3.87, 11.3))
    assert [(series.path, len(series.files)) for series in series_in(tmp_path)] == [(path, 7)]
    Image.new("L", (9, 9)).save(tmp_path / "thickness map.tif")
    reads_as(tmp_path, pixels())
    (tmp_path / "D.tif").unlink()
    refused(path, "D.tif")


def test_an_xml_star_scan_has_no_slice_spacing(tmp_path, pixels, reads_as):
    lines = [(np.cos(turn), np.sin(turn), -np.cos(turn), -np.sin(turn)) for turn in np.arange(5) * np.pi / 5]
    assert reads_as(write_xml(tmp_path, pixels(), lines), pixels()).spacing[0] is None
