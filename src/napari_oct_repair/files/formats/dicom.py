"""DICOM, with many frames to a file or a file to each frame. Nothing but geometry leaves its header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, as_pixel_options
from pydicom.pixels.utils import pixel_dtype

from ..scan import Entry, Planes, reading, stack_shape
from .dicom_codecs import decoder_for, frame_table
from .geometry import along_line, even_step
from .raw import INVERTED, RESCALED, inverted
from .slices import check_alike

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# Words in the names of the SOP classes that a device exports beside its scans.
NO_SCAN = re.compile(
    "Photograph|Map Storage|Segmentation|Encapsulated|SR Storage|Report|Document|Measurements|Presentation|Directory"
)
NO_SCAN_MODALITIES = ("OP", "XC", "DOC", "SR")


class StackKey(NamedTuple):
    """What the files of one stack share."""

    series: str
    rows: int
    columns: int


@dataclass(frozen=True)
class Frame:
    """One frame, and what the header says of it. Lengths are in millimetres."""

    read: Callable[[], np.ndarray]
    number: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    slope: float
    intercept: float


def entries(path: Path) -> list[Entry]:
    header = _header(path)

    def open_file() -> Planes:
        stack = _stack(*_frames(path, header))
        return replace(stack, shape=stack_shape(stack.shape[0], stack.shape[1:]))

    return [Entry(open_file, is_scan=_is_scan(header))]


def stack_key(path: Path) -> StackKey | None:
    """None for a file that stands alone: one with many frames, one that is no scan, or a damaged one."""
    try:
        with reading(path):
            header = _header(path)
            is_slice = _is_scan(header) and int(header.get("NumberOfFrames") or 1) == 1
            return StackKey(header.get("SeriesInstanceUID", ""), header.Rows, header.Columns) if is_slice else None
    except ValueError:
        return None


def open_frames(files: Sequence[Path]) -> Planes:
    """The stack of files that share a `stack_key`."""
    planes, frames = [], []
    for file in files:
        with reading(file):
            plane, [frame] = _frames(file, _header(file))
        planes.append(plane)
        frames.append(frame)
        check_alike(files[0], planes[0], file, plane)
    is_uniform = len({plane.spacing for plane in planes}) == 1
    return _stack(planes[0] if is_uniform else replace(planes[0], spacing=()), frames)


def _header(path: Path) -> Dataset:
    return dcmread(path, defer_size=1024)


def _is_scan(header: Dataset) -> bool:
    kind = getattr(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID"), "name", "")
    is_generic = "Secondary Capture" in kind
    return not (NO_SCAN.search(kind) or (is_generic and header.get("Modality") in NO_SCAN_MODALITIES))


def _frames(path: Path, header: Dataset) -> tuple[Planes, list[Frame]]:
    """The file's frames as they are stored, and each of them with its place."""
    stored = _stored(path, header)
    per_frame = header.get("PerFrameFunctionalGroupsSequence", [])
    shared = [*_items(header.get("SharedFunctionalGroupsSequence", [])), header]

    def value(index: int, keyword: str) -> Any:
        """From the frame's own functional groups, the shared ones, or the top level."""
        values = (place.get(keyword) for place in [*_items(per_frame[index : index + 1]), *shared])
        return next((value for value in values if value not in (None, "")), None)

    frames = [
        Frame(
            partial(stored.read, index),
            int(value(index, "InStackPositionNumber") or value(index, "InstanceNumber") or 0),
            _numbers(value(index, "ImagePositionPatient")),
            _numbers(value(index, "ImageOrientationPatient")),
            float(value(index, "RescaleSlope") or 1),
            float(value(index, "RescaleIntercept") or 0),
        )
        for index in range(stored.shape[0])
    ]
    pixel = _numbers(value(0, "PixelSpacing"))
    # `SliceThickness` is not the distance to the next slice, and converters fill it with anything.
    steps = value(0, "SpacingBetweenSlices") or 0, *(pixel if len(pixel) == 2 else (0, 0))
    return replace(stored, spacing=tuple(1000 * abs(float(step)) for step in steps)), frames


def _numbers(value: Any) -> tuple[float, ...]:
    return () if value is None else tuple(np.array(value, float).ravel())


def _items(groups: Sequence[Dataset]) -> list[Dataset]:
    return [item for group in groups for element in group if element.VR == "SQ" for item in element.value]


def _stack(stored: Planes, frames: list[Frame]) -> Planes:
    frames, distances = _in_order(frames)
    positioned = len({frame.position for frame in frames}) > 1
    step = 1000 * (even_step(distances) or 0) if positioned else stored.spacing[0]
    stack = replace(stored, shape=(len(frames), *stored.shape[1:]), spacing=(step, *stored.spacing[1:]))
    if all((frame.slope, frame.intercept) == (1, 0) for frame in frames):
        return replace(stack, read=lambda index: frames[index].read())

    def rescaled(index: int) -> np.ndarray:
        return frames[index].read() * frames[index].slope + frames[index].intercept

    return replace(stack, read=rescaled, dtype=np.float32, intensity=RESCALED)


def _in_order(frames: list[Frame]) -> tuple[list[Frame], np.ndarray | None]:
    """The frames by position if they lie along a line, else by number, and how far along that line each lies."""
    frames = sorted(frames, key=lambda frame: frame.number)
    if any(len(frame.position) != 3 for frame in frames):
        return frames, None
    positions = np.array([frame.position for frame in frames], float)
    distances = along_line(positions)
    if distances is None or len(set(np.sign(np.diff(distances)))) == 1:  # Either direction is an order.
        return frames, distances
    if len(frames[0].orientation) == 6:  # DICOM's own direction is the normal of the frames.
        normal = np.cross(*np.array(frames[0].orientation, float).reshape(2, 3))
        if (positions[distances.argmax()] - positions[distances.argmin()]) @ normal < 0:
            distances = -distances
    order = np.argsort(distances)
    return [frames[index] for index in order], distances[order]


def _stored(path: Path, header: Dataset) -> Planes:
    keyword = next((keyword for keyword in PIXEL_KEYWORDS if keyword in header), None)
    if keyword is None:
        raise ValueError("the DICOM file holds no pixel data, or is truncated")
    syntax = header.file_meta.TransferSyntaxUID
    decoder = decoder_for(syntax)
    if not decoder.is_available:
        raise ValueError(
            f"{syntax.name} needs a pydicom plugin; install one of: {'; '.join(decoder.missing_dependencies)}"
        )
    element = header.get_item(keyword, keep_deferred=True)
    options = as_pixel_options(header, pixel_keyword=keyword, pixel_vr=element.VR, transfer_syntax_uid=syntax)
    is_negative = header.PhotometricInterpretation == "MONOCHROME1"
    is_palette = header.PhotometricInterpretation == "PALETTE COLOR"

    start, count = element.value_tell, int(options["number_of_frames"])  # type: ignore[attr-defined]
    located = cache(lambda: options | (frame_table(path, start, count) if syntax.is_encapsulated else {}))

    def decode(index: int) -> np.ndarray:
        if syntax.is_deflated:
            return decoder.as_array(header, index=index)[0]
        with path.open("rb") as file:  # `pixel_array(path, index=)` would parse every frame's header for each frame.
            file.seek(start)
            return decoder.as_array(file, index=index, **located())[0]

    def read(index: int) -> np.ndarray:
        with reading(path):
            try:
                frame = decode(index)
            except Exception as error:
                raise ValueError(f"frame {index} ({syntax.name}) is truncated or cannot be decoded: {error}") from error
        if is_negative:
            return inverted(frame, header.get("BitsStored"))
        return apply_color_lut(frame, header) if is_palette else frame

    dtype = pixel_dtype(header, as_float=keyword != "PixelData")
    if is_palette:
        dtype = apply_color_lut(np.zeros(1, dtype), header).dtype
    planes = Planes((count, header.Rows, header.Columns), dtype, read)
    return replace(planes, intensity=INVERTED) if is_negative else planes
