"""One module for each file format, imported only when a file needs it. Its `entries(path)` lists what a file holds."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

import filetype
from filetype.types import image

FORMATS = {
    **dict.fromkeys((".tif", ".tiff", ".btf"), "tiff"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".webp", ".jp2"), "picture"),
    **dict.fromkeys((".dcm", ".dicom"), "dicom"),
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".fda", ".fds"), "topcon"),
    ".mat": "matlab",
    ".vol": "vol",
    ".e2e": "e2e",
    ".xml": "heyex_xml",
    ".img": "zeiss",
    ".oct": "oct",
}
SUFFIXES = tuple(FORMATS)
# These hold scans too, so a batch names them as unread.
UNSUPPORTED_SUFFIXES = (
    *(".opt", ".sdb", ".edb", ".ocu", ".srr", ".raw", ".img.gz"),
    *(".czi", ".nd2", ".lif", ".lsm", ".oib", ".ims", ".mrc", ".avi", ".mp4", ".mov"),
)
SLICE_FORMATS = ("tiff", "picture", "numpy", "matlab")  # A folder of these is a stack.
# DICOM comes first, because its preamble may be a TIFF header.
SIGNATURES = (image.Dcm(), image.Tiff(), image.Png(), image.Jpeg(), image.Gif(), image.Webp(), image.Jpx(), image.Bmp())
XML_HEAD_BYTES = 1024


def suffix_of(path: Path) -> str:
    """In lower case, and with what stands before a `.gz`."""
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def format_of(path: Path) -> str | None:
    """The module for a file. Pictures, TIFF and DICOM are often misnamed, so their content decides."""
    named = FORMATS.get(suffix_of(path))
    if named == "zeiss" and path.with_suffix(".hdr").exists():
        return "nifti"
    if not path.is_file() or not os.access(path, os.R_OK):
        return None if named == "heyex_xml" else named
    if named in (None, "tiff", "picture", "dicom") and (kind := filetype.match(path, SIGNATURES)):
        return FORMATS.get(f".{kind.extension}", "picture")
    if named == "heyex_xml":
        with path.open("rb") as file:
            return named if b"<HEDX" in file.read(XML_HEAD_BYTES) else None
    return named


def reader_of(path: Path) -> ModuleType:
    module = format_of(path)
    if module is None:
        raise ValueError(f"the format {suffix_of(path)!r} is not supported; export the scan as TIFF or DICOM")
    return import_module(f".{module}", __package__)
