import io

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder


def dicom(data, photometric="MONOCHROME2", bits=8, **elements):
    dataset = Dataset()
    dataset.SOPClassUID = uid.OphthalmicTomographyImageStorage
    dataset.set_pixel_data(data, photometric, bits)
    dataset.update(elements)
    return dataset


def save(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def with_frames(dataset, syntax, frames):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate(frames)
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


@pytest.mark.parametrize(("syntax", "plugin"), [(uid.JPEGLosslessSV1, "pylibjpeg"), (uid.JPEGLSLossless, "pyjpegls")])
def test_a_missing_plugin_is_named(path, pixels, refused, syntax, plugin):
    if get_decoder(syntax).is_available:
        pytest.skip("a plugin for it is installed")
    refused(save(with_frames(dicom(pixels()[0]), syntax, [b"\xff\xd8\xff\xd9"]), path), plugin)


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
