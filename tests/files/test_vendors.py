"""Topcon, Zeiss, Optovue and Bioptigen. The files are built here, with a patient's name where the format has one."""

import struct

import imagecodecs
import numpy as np
import pytest

from napari_oct_repair import list_series, read_image


def write_topcon(path, data, pattern=2):
    count, rows, columns = data.shape
    if data.dtype == np.uint8:
        frames = [imagecodecs.jpeg2k_encode(plane, level=0, codecformat="j2k") for plane in data]
        header = struct.pack("<B8x4I", pattern, columns, rows, count, 0xA02)
        scan = {b"@IMG_JPEG": header + b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)}
    else:
        header = struct.pack("<B4IBI", pattern, columns, rows, 16, count, 0, data.nbytes)
        scan = {b"@IMG_SCAN_03" if path.suffix == ".fds" else b"@IMG_MOT_COMP_03": header + data.tobytes()}
    size = struct.pack("<12x5d2x", 6.1, 4.7, 2.61, 0, 0)
    chunks = {b"@PATIENT_INFO_02": b"Doe".ljust(615, b"\0"), **scan, b"@PARAM_SCAN_04": size}
    body = b"".join(bytes([len(name)]) + name + struct.pack("<I", len(chunk)) + chunk for name, chunk in chunks.items())
    path.write_bytes(struct.pack("<7sII", b"FOCTFDA", 2, 1000) + body + b"\0")
    return path


@pytest.mark.parametrize(("suffix", "dtype"), [(".fda", np.uint8), (".fda", np.uint16), (".fds", np.uint16)])
def test_topcon(tmp_path, pixels, reads_as, refused, suffix, dtype):
    data = pixels(dtype=dtype, top=np.iinfo(dtype).max)
    path = write_topcon(tmp_path / f"scan{suffix}", data)
    assert reads_as(path, data).spacing == pytest.approx((4700 / 5, 2.61, 6100 / 32))
    path.write_bytes(path.read_bytes()[:-500])
    refused(path, "truncated")


def test_a_topcon_cross_has_no_slice_spacing(tmp_path, pixels, reads_as):
    assert reads_as(write_topcon(tmp_path / "scan.fda", pixels(), pattern=4), pixels()).spacing[0] is None


@pytest.mark.parametrize(
    ("name", "shape", "spacing"),
    [
        ("P1_Macular Cube 512x128_1-2-2020_9-8-7_OD_sn5_cube_z", (128, 1024, 512), (46.875, 1.953125, 11.71875)),
        ("P1_Optic Disc Cube 200x200_1-2-2020_9-8-7_OS_sn5_cube_raw", (200, 1024, 200), (30, 1.953125, 30)),
        ("P1_Macular Cube 512x128_1-2-2020_9-8-7_OD_sn5_hidef", (2, 1024, 1024), (None, None, None)),
        ("P1_HD 5 Line Raster_1-2-2020_9-8-7_OD_sn5_raw", (5, 1024, 1024), (None, None, None)),
        ("renamed", (128, 1024, 512), (None, None, None)),
        ("angiography", (245, 1024, 245), (None, None, None)),
        ("plex elite", (300, 1536, 300), (None, None, None)),
    ],
)
def test_zeiss(tmp_path, pixels, refused, name, shape, spacing):
    last = pixels(shape[1:])
    with (path := tmp_path / f"{name}.img").open("wb") as file:
        file.seek((shape[0] - 1) * last.size)
        file.write(last.tobytes()[::-1])
    scan = read_image(path)
    assert (scan.data.shape, scan.spacing) == (shape, spacing)
    np.testing.assert_array_equal(scan.data[-1], last)
    with path.open("r+b") as file:
        file.truncate(shape[0] * last.size - 2**16)
    refused(path, "truncated")


def write_optovue(path, *steps):
    text = f"[General]\nName=Søren\nOCT Window Height= {steps[0].shape[1]}\nScan Depth=2.401 mm\n"
    for number, data in enumerate(steps, 1):
        text += f"[Step {number}]\nXY Scan Length= {data.shape[2]}\nXY Scan Usage= {len(data)}\n"
        text += f"[Step {number} Detail]\nXY Scan Size1= {number}.70 mm\nXY Scan Interval1= 0.028 mm\n"
    path.with_suffix(".txt").write_text(text, "latin-1", newline="\r\n")
    path.write_bytes(b"".join(data[:, ::-1].transpose(0, 2, 1).astype("<f4").tobytes() for data in steps))
    return path


def test_optovue(tmp_path, pixels, reads_as, refused):
    volume, line = pixels(dtype=np.float32), pixels((1, 24, 50), np.float32) / 3
    path = write_optovue(tmp_path / "scan.OCT", volume, line)
    assert [series.files for series in list_series(path)] == [(path, tmp_path / "scan.txt")] * 2
    assert reads_as(path, volume, 0).spacing == pytest.approx((28, 2401 / 24, 1700 / 32))
    assert reads_as(path, line[0], 1).spacing == pytest.approx((2401 / 24, 2700 / 50))
    path.write_bytes(path.read_bytes() + bytes(400))
    with pytest.warns(UserWarning, match="only the first step"):
        reads_as(path, volume)
    path.write_bytes(path.read_bytes()[:-404])
    refused(path, "truncated", series=1)
    (tmp_path / "scan.txt").unlink()
    refused(path, "needs scan.txt")


def write_bioptigen(path, data, pattern=1, repeats=1):
    def named(name, value):
        formats = {int: "<I", float: "<d"}
        value = struct.pack(formats[type(value)], value) if type(value) in formats else value
        return struct.pack("<I", len(name)) + name.encode() + struct.pack("<I", len(value)) + value

    def group(name, **values):
        return named(name, b"".join(named(*item) for item in values.items()) + bytes(4))

    count, rows, columns = data.shape
    header = group(
        "FRAMEHEADER",
        **{"FRAMECOUNT": count, "LINECOUNT": columns, "LINELENGTH": rows, "SAMPLEFORMAT": 2, "DESCRIPTION": b"Doe"},
        **{"XMIN": 0.0, "XMAX": 1.63, "XCAPTION": b"mm", "YMIN": 0.0, "YMAX": 1.4, "YCAPTION": b"mm"},
        **{"SCANTYPE": pattern, "SCANDEPTH": 1.63, "SCANLENGTH": 1.4, "AZSCANLENGTH": 1.4, "ELSCANLENGTH": 1.1},
        **{"OBJECTDISTANCE": 0.0, "SCANANGLE": 0.0, "SCANS": count // repeats, "FRAMES": repeats, "DOPPLERFLAG": 0},
        CONFIG=b"x" * 99,
    )
    date = struct.pack("<8H", 2020, 1, 4, 2, 9, 8, 7, 0)
    frames = [
        group("FRAMEDATA", FRAMEDATETIME=date, FRAMETIMESTAMP=0.0, FRAMELINES=columns, FRAMESAMPLES=plane.T.tobytes())
        for plane in data
    ]
    path.write_bytes(struct.pack("<IH", 0xFFFFA7A5, 0x010A) + header + b"".join(frames))
    return path


@pytest.mark.parametrize(("pattern", "repeats", "step"), [(1, 1, 220), (1, 5, None), (3, 1, None)])
def test_bioptigen(tmp_path, pixels, reads_as, refused, pattern, repeats, step):
    data = pixels(dtype=np.uint16, top=65535)
    path = write_bioptigen(tmp_path / "scan.OCT", data, pattern, repeats)
    assert reads_as(path, data).spacing == pytest.approx((step, 1630 / 24, 1400 / 32))
    path.write_bytes(path.read_bytes()[:-2000])
    refused(path, "truncated")
