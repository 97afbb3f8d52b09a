"""Which files are images, and what they are called."""

from collections.abc import Iterable
from pathlib import Path

from natsort import natsorted, ns

from .formats import SUFFIXES, UNSUPPORTED_SUFFIXES, format_of, suffix_of
from .record import is_output


def scan_name(path: Path) -> str:
    """The name of a file without its format's suffixes, or that of a folder."""
    if path.is_dir() or suffix_of(path) not in SUFFIXES + UNSUPPORTED_SUFFIXES:
        return path.resolve().name if path.name in ("", "..") else path.name
    stem = path.name[: -len(suffix_of(path))]
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def is_image(path: Path) -> bool:
    """Whether a file found in a folder is meant as an image, readable or not."""
    if path.name.startswith(".") or path.name == "DICOMDIR" or path.is_dir():
        return False
    suffix = suffix_of(path)
    if suffix in SUFFIXES + UNSUPPORTED_SUFFIXES and suffix != ".xml":
        return True
    module = format_of(path)
    # DICOM comes under any name, but a picture in a `.bak` or `.partial` file is nobody's input.
    return module in ("dicom", "heyex_xml") or (module is not None and not suffix)


def slice_files(folder: Path) -> list[Path]:
    """The images directly in a folder, without any results that were saved beside them."""
    images = in_natural_order(filter(is_image, folder.iterdir()))
    return [path for path in images if not is_output(path)] or images


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """With 2 before 10, and the same on every system."""
    return natsorted(sorted(paths), key=lambda path: path.name, alg=ns.IGNORECASE | ns.PATH)
