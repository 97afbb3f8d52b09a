"""DICOM, single or multi-frame. Nothing but geometry leaves its header."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.pixels.utils import pixel_dtype

from ..scan import Planes, Spacing

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def open_planes(path: Path) -> Planes:
    header = dcmread(path, defer_size=1024)
    keyword = next((keyword for keyword in PIXEL_KEYWORDS if keyword in header), None)
    if keyword is None:
        raise ValueError("the DICOM file holds no pixel data, or is truncated")
    syntax = header.file_meta.TransferSyntaxUID
    decoder = get_decoder(syntax)
    if not decoder.is_available:
        raise ValueError(
            f"{syntax.name} needs a pydicom plugin; install one of: {'; '.join(decoder.missing_dependencies)}"
        )
    element = header.get_item(keyword, keep_deferred=True)
    options = as_pixel_options(header, pixel_keyword=keyword, pixel_vr=element.VR, transfer_syntax_uid=syntax)

    def decode(index: int) -> np.ndarray:
        if syntax.is_deflated:
            return decoder.as_array(header, index=index)[0]
        with path.open("rb") as file:  # `pixel_array(path, index=)` would parse every frame's header for each frame.
            file.seek(element.value_tell)  # type: ignore[attr-defined]
            return decoder.as_array(file, index=index, **options)[0]

    def read(index: int) -> np.ndarray:
        try:
            frame = decode(index)
        except Exception as error:
            raise ValueError(f"frame {index} ({syntax.name}) is truncated or cannot be decoded: {error}") from error
        if header.PhotometricInterpretation == "MONOCHROME1":
            return ~frame if header.PixelRepresentation else 2**header.BitsStored - 1 - frame
        return apply_color_lut(frame, header) if is_palette else frame

    is_palette = header.PhotometricInterpretation == "PALETTE COLOR"
    dtype = pixel_dtype(header, as_float=keyword != "PixelData")
    if is_palette:
        dtype = apply_color_lut(np.zeros(1, dtype), header).dtype
    frames, size = int(options["number_of_frames"]), (header.Rows, header.Columns)
    shape = (frames, *size) if frames > 1 else size
    return Planes(shape, dtype, read, _spacing(header), position=header.get("InstanceNumber"))


def _spacing(header: Dataset) -> Spacing:
    """Micrometres between frames, rows and columns. A slice's thickness is not the distance to the next."""
    groups = [
        *header.get("SharedFunctionalGroupsSequence", []),
        *header.get("PerFrameFunctionalGroupsSequence", [])[:1],
    ]
    places = [*(measures for group in groups for measures in group.get("PixelMeasuresSequence", [])), header]
    depth = next((place.SpacingBetweenSlices for place in places if place.get("SpacingBetweenSlices")), 0)
    plane = next((place.PixelSpacing for place in places if np.size(place.get("PixelSpacing")) == 2), (0, 0))
    return tuple(1000 * abs(float(step)) for step in (depth, *plane))
