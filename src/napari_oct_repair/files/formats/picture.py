"""PNG, JPEG, BMP and their like."""

from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageMode, ImageSequence

from ...arrays import SLICE_LIMIT
from ..scan import Entry, Planes, stack_shape
from .geometry import upright

# Pillow goes by content, and would hand a PostScript file to Ghostscript.
DECODERS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")


def entries(path: Path) -> list[Entry]:
    return [Entry(lambda: _planes(path))]


def _planes(path: Path) -> Planes:
    try:
        with Image.open(path, formats=DECODERS) as image:
            frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # A camera's JPEG holds previews.
            size, dtype = (image.height, image.width), ImageMode.getmode(image.mode).typestr
            deep_colour = image.format == "PNG" and len(image.getbands()) > 1 and ";16" in str(image.tile[0].args)
            exif = Image.Exif()
            exif.load(image.info.get("exif", b""))  # `getexif` would decode a PNG.
    except Image.DecompressionBombError as error:
        raise ValueError(f"the image is over {SLICE_LIMIT}") from error

    @cache
    def packed_frames() -> list[bytes | bytearray]:
        """Each frame builds on those before it, so all are decoded once, and kept compressed."""
        with Image.open(path, formats=DECODERS) as image:
            return [imagecodecs.png_encode(_values(frame), level=1) for frame in ImageSequence.Iterator(image)]

    def read(index: int) -> np.ndarray:
        if deep_colour:  # Pillow would keep 8 bits of the 16.
            return imagecodecs.png_decode(path.read_bytes())
        if frames > 1:
            return imagecodecs.png_decode(packed_frames()[index])
        with Image.open(path, formats=DECODERS) as image:
            return _values(image)

    planes = Planes(size, np.uint16, read) if deep_colour else Planes(stack_shape(frames, size), dtype, read)
    return upright(planes, exif.get(ExifTags.Base.Orientation))


def _values(image: Image.Image) -> np.ndarray:
    values = np.asarray(image.convert("RGBA") if image.mode in ("P", "PA", "CMYK", "YCbCr") else image)
    return values.astype(np.uint8) if values.dtype == bool else values
