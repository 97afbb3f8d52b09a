import io
from functools import partial

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, encaps, uid
from pydicom.encaps import encapsulate

from napari_oct_repair import list_series, read_image
from napari_oct_repair.files import series_in


def dicom(data, photometric="MONOCHROME2", bits=8, **elements):
    dataset = Dataset()
    dataset.SOPClassUID = uid.OphthalmicTomographyImageStorage
    dataset.set_pixel_data(data, photometric, bits)
    dataset.update(elements)
    return dataset


def save(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def with_frames(dataset, syntax, frames, **layout):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate(frames, **layout)
    dataset["PixelData"].is_undefined_length = True
    return dataset


def encoded(plane, kind, **options):
    Image.fromarray(plane).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.dcm"


@pytest.mark.parametrize("group", ["SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"])
def test_all_frames_with_the_spacing_of_the_functional_groups(path, pixels, reads_as, group):
    data = pixels(dtype=np.uint16, top=4095)
    measures, groups = Dataset(), Dataset()
    measures.PixelSpacing, measures.SpacingBetweenSlices = [0.0039, 0.0115], 0.12
    groups.PixelMeasuresSequence = [measures]
    save(dicom(data, bits=12, PixelSpacing=[1, 1], **{group: [groups]}), path)
    assert reads_as(path, data).spacing == pytest.approx((120, 3.9, 11.5))


def test_spacing_falls_back_to_the_top_level_or_none(path, pixels, reads_as):
    save(dicom(pixels(), PixelSpacing=[0.002, 0.01]), path)
    assert reads_as(path, pixels()).spacing == pytest.approx((None, 2, 10))
    assert reads_as(save(dicom(pixels()[0]), path), pixels()[0]).spacing == (None, None)


def test_monochrome1_is_inverted_within_the_stored_bits(path, pixels, reads_as):
    data = pixels(dtype=np.uint16, top=4095)
    reads_as(save(dicom(data, "MONOCHROME1", 12), path), 4095 - data)
    signed = data.astype(np.int16) - 2048
    reads_as(save(dicom(signed, "MONOCHROME1", 12), path), -1 - signed)


def test_grey_saved_as_rgb(path, pixels, reads_as):
    reads_as(save(dicom(np.stack([pixels()] * 3, -1), "RGB"), path), pixels())


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_uncompressed_forms(path, pixels, reads_as, syntax):
    dataset = dicom(pixels())
    dataset.file_meta.TransferSyntaxUID = syntax
    reads_as(save(dataset, path), pixels())


def test_jpeg_2000_and_baseline_jpeg(path, pixels, reads_as):
    frames = [encoded(plane, "JPEG2000", no_jp2=True) for plane in pixels()]
    reads_as(save(with_frames(dicom(pixels()), uid.JPEG2000Lossless, frames), path), pixels())
    frames = [encoded(plane, "JPEG") for plane in pixels()]
    expected = np.stack([Image.open(io.BytesIO(frame)) for frame in frames])
    reads_as(save(with_frames(dicom(pixels()), uid.JPEGBaseline8Bit, frames), path), expected)


@pytest.mark.parametrize(("dtype", "bits", "top"), [(np.uint8, 8, 255), (np.uint16, 12, 4095), (np.int16, 16, -4095)])
@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless])
def test_jpeg_lossless_and_jpeg_ls(path, pixels, reads_as, syntax, dtype, bits, top):
    data = pixels(dtype=dtype, top=top)
    lossless = partial(imagecodecs.jpeg8_encode, lossless=True, predictor=1, bitspersample=bits)
    encode = imagecodecs.jpegls_encode if syntax == uid.JPEGLSLossless else lossless
    frames = [bytes(encode(plane)) for plane in data.view(f"u{data.itemsize}")]
    reads_as(save(with_frames(dicom(data, bits=bits), syntax, frames), path), data)


@pytest.mark.parametrize("fragments", [1, 2])
def test_frames_with_no_table_of_offsets(path, pixels, reads_as, monkeypatch, fragments):
    frames = [bytes(imagecodecs.jpegls_encode(plane)) for plane in pixels()]
    save(with_frames(dicom(pixels()), uid.JPEGLSLossless, frames, has_bot=False, fragments_per_frame=fragments), path)
    if fragments == 1:  # pydicom's search for each frame would make the time grow with the square of their number.
        monkeypatch.setattr(encaps, "generate_fragments", None)
    reads_as(path, pixels())


def test_twelve_bit_jpeg(path, pixels, reads_as):
    data = pixels(dtype=np.uint16, top=4095)
    frames = [bytes(imagecodecs.jpeg8_encode(plane, level=100, bitspersample=12)) for plane in data]
    save(with_frames(dicom(data, bits=12), uid.JPEGExtended12Bit, frames), path)
    np.testing.assert_allclose(np.asarray(read_image(path).data, float), data, atol=2)


def test_scrambled_frames_give_the_cause(path, pixels, refused):
    refused(save(with_frames(dicom(pixels()), uid.JPEG2000Lossless, [b"scrambled!"] * 5), path), "cannot be decoded")


def test_no_pixels(path, pixels, refused):
    dataset = dicom(pixels())
    del dataset.PixelData
    refused(save(dataset, path), "no pixel data")


def test_a_cut_file(path, pixels, refused):
    path.write_bytes(save(dicom(pixels()), path).read_bytes()[:-500])
    refused(path, "truncated")


def test_a_folder_of_files_without_suffixes_follows_their_numbers(tmp_path, pixels, reads_as):
    for number, (name, plane) in enumerate(zip("EBDAC", pixels(), strict=True), 1):
        save(dicom(plane, InstanceNumber=number), tmp_path / f"IM{name}")
    reads_as(tmp_path, pixels())


def group(sequence, **elements):
    item, groups = Dataset(), Dataset()
    item.update(elements)
    groups.update({sequence: [item]})
    return groups


def placed(data, positions, **elements):
    frames = [group("PlanePositionSequence", ImagePositionPatient=list(position)) for position in positions]
    shared = [group("PlaneOrientationSequence", ImageOrientationPatient=[1, 0, 0, 0, 0, -1])]
    return dicom(data, PerFrameFunctionalGroupsSequence=frames, SharedFunctionalGroupsSequence=shared, **elements)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.permutations(range(5)).filter(lambda order: order != [4, 3, 2, 1, 0]))
def test_frames_follow_their_positions_which_give_the_spacing(tmp_path_factory, order):
    data = np.arange(5, dtype=np.uint8)[:, None, None] * np.ones((4, 6), np.uint8)
    positions = [(1.5, round(0.0473 * index - 3, 4), 0.2) for index in order]
    dataset = placed(data[order], positions, SliceThickness=0.01, SpacingBetweenSlices=0.02)
    scan = read_image(save(dataset, tmp_path_factory.mktemp("dicom") / "scan.dcm"))
    np.testing.assert_array_equal(scan.data, data)
    assert scan.spacing[0] == 47.3


@pytest.mark.parametrize(
    ("positions", "step"),
    [
        ([(0, -0.125 * index, 0) for index in range(5)], 125),
        ([(0, 0.125 * index, 0) for index in (0, 1, 2, 4, 5)], None),
        ([(round(np.cos(turn), 3), round(np.sin(turn), 3), 0) for turn in np.arange(5) * np.pi / 5], None),
        ([(0, 0, 0)] * 5, 20),
    ],
    ids=["descending", "with a gap", "a star", "placeholders"],
)
def test_frames_that_keep_their_order(path, pixels, reads_as, positions, step):
    save(placed(pixels(), positions, SpacingBetweenSlices=0.02), path)
    assert reads_as(path, pixels()).spacing[0] == step


def test_values_are_rescaled(path, pixels, reads_as):
    scan = reads_as(save(dicom(pixels(), RescaleSlope=0.25, RescaleIntercept=-7), path), pixels() / np.float32(4) - 7)
    assert "rescaled" in scan.intensity
    slopes = np.float32([1, 0.5, 2, 1.25, 3])
    frames = [group("PixelValueTransformationSequence", RescaleSlope=float(slope)) for slope in slopes]
    reads_as(save(dicom(pixels(), PerFrameFunctionalGroupsSequence=frames), path), pixels() * slopes[:, None, None])
    reads_as(save(dicom(pixels(), RescaleSlope=1, RescaleIntercept=0), path), pixels())


@pytest.fixture
def export(tmp_path, pixels):
    """Two eyes with a file for each B-scan, a volume in one file, a photograph and a report."""
    (folder := tmp_path / "export").mkdir()
    for eye, data in enumerate((pixels(), pixels() // 3)):
        for name, index in enumerate((3, 0, 4, 1, 2)):
            place = {"ImagePositionPatient": [0, 0, round(0.0611 * index, 4)], "PixelSpacing": [0.00387, 0.0113]}
            dataset = dicom(data[index], SeriesInstanceUID=f"1.2.{eye}", SeriesDescription="Doe", **place)
            save(dataset, folder / f"IM{2 * name + eye}")
    save(dicom(pixels() // 5, SeriesInstanceUID="1.2.0"), folder / "volume.dcm")
    save(dicom(pixels()[0], SOPClassUID=uid.OphthalmicPhotography8BitImageStorage), folder / "fundus.dcm")
    del (report := dicom(pixels()[0], SOPClassUID=uid.EncapsulatedPDFStorage)).PixelData
    save(report, folder / "report.dcm")
    return folder


def test_the_series_of_a_folder_are_never_mixed(export, pixels, reads_as, refused):
    refused(export, "several scans")
    assert [series.name for series in list_series(export)] == ["export_series0", "export_series1", "volume"]
    assert series_in(export) == list_series(export)
    for series, divisor in enumerate((1, 3)):
        assert reads_as(export, pixels() // divisor, series).spacing == (61.1, 3.87, 11.3)
    reads_as(export, pixels() // 5, 2)


def test_a_photograph_is_read_only_when_it_is_named(export, pixels, reads_as):
    assert list_series(export / "fundus.dcm") == []
    with pytest.warns(UserWarning, match="no OCT scan"):
        reads_as(export / "fundus.dcm", pixels()[0])
