"""PNG, JPEG, BMP and their like."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageMode

from ..scan import Planes

# Pillow goes by content, and would hand a PostScript file to Ghostscript.
DECODERS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "TIFF")


def open_planes(path: Path) -> Planes:
    try:
        with Image.open(path, formats=DECODERS) as image:
            frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # A camera's JPEG holds previews.
            size, dtype = (image.height, image.width), ImageMode.getmode(image.mode).typestr
            deep_colour = image.format == "PNG" and len(image.getbands()) > 1 and ";16" in str(image.tile[0].args)
    except Image.DecompressionBombError as error:
        raise ValueError("the image is over the limit of 100 megapixels") from error
    if deep_colour:  # Pillow would keep 8 bits of the 16.
        return Planes(size, np.uint16, lambda _: imagecodecs.png_decode(path.read_bytes()))

    def read(index: int) -> np.ndarray:
        with Image.open(path, formats=DECODERS) as image:
            image.seek(index)
            return np.asarray(image.convert("RGBA") if image.mode in ("P", "PA", "CMYK", "YCbCr") else image)

    return Planes((frames, *size) if frames > 1 else size, dtype, read)
