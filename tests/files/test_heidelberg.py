"""The files are built here, from the layouts that eyepy reads, and eyepy's own readers vouch for them."""

import struct

import numpy as np
import pytest
from eyepy.io import HeE2eReader, HeVolReader

LARGEST = np.finfo(np.float32).max


def write_vol(path, linear, distance=0.12, pattern=3):
    count, rows, columns = linear.shape
    header = struct.pack(
        "<12s3I3d2I2dId4sQiI",
        *(b"HSF-OCT-103", columns, count, rows, 0.0115, distance, 0.0039, 8, 8, 0.01, 0.01, 30, 0, b"OD", 0, pattern),
        512,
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


def write_e2e(path, *series, pattern=3):
    """Each series is a stack of 16-bit codes, or a 2-D fundus image. B-scans are stored last first."""
    entries = []
    for number, codes in enumerate(series, 1):
        rows, columns = codes.shape[-2:]
        if codes.ndim == 2:
            fundus = struct.pack("<5I", codes.size, 33620481, codes.size, rows, columns) + codes.tobytes()
            entries.append((number, 0, 0, 2**30, fundus))
            continue
        for index, bscan in reversed(list(enumerate(codes))):
            meta = struct.pack("<3I48x4I", 0, rows, columns, columns, len(codes), index, pattern).ljust(428, b"\0")
            image = struct.pack("<5I", bscan.nbytes, 35652097, bscan.size, rows, columns) + bscan.tobytes()
            entries += [(number, 2 * index, 0, 10004, meta), (number, 2 * index, 1, 2**30, image)]
    head = struct.pack("<12sI20x", b"CMDb", 100)
    head += b"".join(struct.pack("<12sI20xI12x", name, 100, len(entries)) for name in (b"MDbMDir", b"MDbDir"))
    directory, body = b"", b""
    for number, slice_id, is_bscan, kind, content in entries:
        ids = struct.pack("<II4iHHII", len(content), 0, 1, 1, number, slice_id, is_bscan, 0, kind, 0)
        directory += struct.pack("<II", 0, len(head) + 44 * len(entries) + len(body)) + ids
        body += struct.pack("<12s12x", b"MDbData") + ids + content
    path.write_bytes(head + directory + body)
    return path


@pytest.fixture
def codes(pixels):
    """Powers of two, as exponents over an empty mantissa."""
    return (pixels(dtype=np.uint16, top=30) + 33) << 10


def shown(codes):
    return np.exp2((codes >> 10).astype(np.float32) - 63) ** np.float32(0.25)


def test_every_bscan_of_an_e2e_in_order_and_without_spacing(tmp_path, codes, reads_as):
    path = write_e2e(tmp_path / "scan.E2E", codes)
    with HeE2eReader(path) as reader:
        np.testing.assert_allclose(reader.series[0].slices[2].get_bscan() ** 0.25, shown(codes[1]), rtol=1e-6)
    assert reads_as(path, shown(codes)).spacing == (None, None, None)


def test_an_e2e_circle_scan_with_empty_pixels(tmp_path, codes, reads_as):
    expected = shown(codes[0])
    codes[0, :2], expected[:2] = 0xFFFF, 0
    reads_as(write_e2e(tmp_path / "scan.e2e", codes[:1], pattern=2), expected)


def test_further_e2e_series_are_warned_of(tmp_path, pixels, codes, reads_as):
    path = write_e2e(tmp_path / "scan.e2e", pixels((20, 20)), codes, codes[:2])
    with pytest.warns(UserWarning, match="2 series"):
        reads_as(path, shown(codes))


@pytest.mark.parametrize("length", [20, 300, 4000, -1])
def test_a_cut_e2e(tmp_path, codes, refused, length):
    path = write_e2e(tmp_path / "scan.e2e", codes)
    path.write_bytes(path.read_bytes()[:length])
    refused(path)
