"""MetaImage, whose fastest axis becomes the columns."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from ..scan import Entry, Planes, plane_key
from .geometry import voxel_spacing

try:
    import SimpleITK
except ImportError as error:
    raise ImportError("MetaImage needs SimpleITK: pip install 'napari-oct-repair[metaimage]'") from error

HEADER_BYTES = 2**16


def entries(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).decode(errors="replace")
    named = re.search(r"ElementDataFile\s*=\s*(.*\S)", header)
    if named is None:
        raise ValueError("it is no MetaImage file, or is truncated")
    is_compressed = bool(re.search(r"CompressedData\s*=\s*[Tt]", header))
    pixels = path.parent / named[1]
    return [Entry(lambda: _planes(path, is_compressed), parts=(pixels,) if pixels.is_file() else ())]


def _planes(path: Path, is_compressed: bool) -> Planes:
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size = reader.GetSize()
    shape = size[::-1]
    whole = cache(lambda: SimpleITK.GetArrayFromImage(reader.Execute()))

    def read(index: int) -> np.ndarray:
        if is_compressed or len(shape) == 2:  # A compressed file can only be read from its start.
            return whole()[plane_key(index, shape)]
        reader.SetExtractIndex((0, 0, *plane_key(index, shape)[::-1]))
        reader.SetExtractSize((*size[:2], *[1] * len(size[2:])))
        return SimpleITK.GetArrayFromImage(reader.Execute())[(0,) * len(size[2:])]

    dtype = SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], reader.GetPixelID())).dtype
    return Planes(shape, dtype, read, voxel_spacing(reader.GetSpacing()[2::-1]))
