"""The one way in for image files and folders of slices."""

import os
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from .record import is_output
from .scan import Planes, Scan, reading, to_scan

# Each module of `formats` has an `open_planes(path)`, and is imported only when a file needs it.
FORMATS = {
    **dict.fromkeys((".tif", ".tiff", ".btf"), "tiff"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".webp", ".jp2"), "picture"),
    **dict.fromkeys((".dcm", ".dicom"), "dicom"),
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    ".mat": "matlab",
    ".vol": "vol",
    ".e2e": "e2e",
}
SUFFIXES = tuple(FORMATS)
VENDOR_SUFFIXES = (".fda", ".fds", ".img", ".oct", ".opt", ".sdb")


def read_image(path: str | os.PathLike[str]) -> Scan:
    """Read a file, or a folder of numbered slices, as a grey image or stack in its stored dtype.

    Stacks load lazily where the format allows. A bad file raises a ValueError that names it and the cause.
    """
    path = Path(path)
    with reading(path):
        planes = _open_folder(path) if path.is_dir() else _open_file(path)
    return to_scan(planes, scan_name(path), path)


def scan_name(path: Path) -> str:
    """The name of a file without its format's suffixes, or that of a folder."""
    if path.is_dir() or path.suffix.lower() not in SUFFIXES + VENDOR_SUFFIXES:
        return path.resolve().name if path.name in ("", "..") else path.name
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def is_image(path: Path) -> bool:
    """Whether a file found in a folder is meant as an image, readable or not."""
    if path.name.startswith(".") or path.is_dir():
        return False
    return path.suffix.lower() in VENDOR_SUFFIXES or _format(path) is not None


def slice_files(folder: Path) -> list[Path]:
    """The images directly in a folder, without any results that were saved beside them."""
    images = in_natural_order(filter(is_image, folder.iterdir()))
    return [path for path in images if not is_output(path)] or images


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """With 2 before 10, and the same on every system."""
    return natsorted(sorted(paths), key=lambda path: path.name, alg=ns.IGNORECASE | ns.PATH)


def _format(path: Path) -> str | None:
    if path.suffix.lower() in FORMATS:
        return FORMATS[path.suffix.lower()]
    if path.name == "DICOMDIR" or not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:  # DICOM files often have no suffix.
        return "dicom" if file.read(132)[128:] == b"DICM" else None


def _open_file(path: Path) -> Planes:
    if not path.is_file():
        raise ValueError("there is no such file")
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    module = _format(path)
    if module is None:
        raise ValueError(f"the format {path.suffix!r} is not supported; export the scan as TIFF or DICOM")
    return import_module(f".formats.{module}", __package__).open_planes(path)


def _open_slice(path: Path) -> Planes:
    with reading(path):
        planes = _open_file(path)
        if len(planes.shape) != 2:
            raise ValueError(f"it is a stack of shape {planes.shape}, but a folder of slices needs single images")
    return planes


def _open_folder(folder: Path) -> Planes:
    files = slice_files(folder)
    if not files:
        raise ValueError("the folder holds no images")
    first, spacing, positions = _open_slice(files[0]), set(), []
    for file in files:
        planes = _open_slice(file)
        if (planes.shape, planes.dtype) != (first.shape, first.dtype):
            raise ValueError(
                f"its slices differ: {files[0].name} is {first.shape} {first.dtype}, "
                f"and {file.name} is {planes.shape} {planes.dtype}"
            )
        spacing.add(planes.spacing)
        positions.append(planes.position)
    if None not in positions:
        files = [files[index] for index in np.argsort(np.array(positions), kind="stable")]

    def read(index: int) -> np.ndarray:
        with reading(files[index]):
            return _open_slice(files[index]).read(0)

    return replace(
        first, shape=(len(files), *first.shape), read=read, spacing=first.spacing if len(spacing) == 1 else ()
    )
