"""TIFF in its plain, ImageJ, OME and BigTIFF forms."""

import math
import struct
import weakref
from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPageSeries, xml2dict

from ..scan import Planes, Spacing

MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e4),
    **dict.fromkeys(("m", "meter", "metre"), 1e6),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-3),
    **dict.fromkeys(("in", "inch"), 25400.0),
}
TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
# What programs write when they know nothing of the specimen: 1 per inch or centimetre, or a screen or print density.
DEFAULT_DPI = (1, 2.54, 72, 75, 96, 100, 120, 144, 150, 180, 192, 200, 220, 240, 300, 330, 350, 400, 600, 1200)


def open_planes(path: Path) -> Planes:
    tiff = TiffFile(path)
    try:
        planes = _planes(tiff)
    except BaseException:
        tiff.close()
        raise
    weakref.finalize(planes.read, tiff.close)
    return planes


def _planes(tiff: TiffFile) -> Planes:
    _check_whole(tiff)
    parts = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    first, page = parts[0], parts[0].keyframe
    if any((series.shape, series.dtype) != (first.shape, first.dtype) for series in parts):
        raise ValueError(f"it holds images of different shapes or types: {sorted({part.shape for part in parts})}")

    # tifffile saves a stack of 3 or 4 slices as colour planes by default, and notes only its shape.
    is_stack = first.kind == "shaped" and "S" not in tiff.shaped_metadata[0].get("axes", "")
    planar = page.axes.startswith("S")
    colours = 1 if planar and (is_stack or page.photometric != PHOTOMETRIC.RGB) else page.samplesperpixel
    size = page.imagelength, page.imagewidth
    leading = {
        position: length
        for position, length in enumerate(first.shape)
        if first.axes[position] not in ("YXS" if colours > 1 else "YX") and length > 1
    }
    count = first.size // (math.prod(size) * colours)
    if math.prod(leading.values()) != count:
        leading = {0: count} if count > 1 else {}
    if (tiff.imagej_metadata or {}).get("images", 0) > count * colours * len(parts):
        raise ValueError(f"the file is truncated: it should hold {tiff.imagej_metadata['images']} slices")

    # In ImageJ a palette only sets how values are shown.
    palette = page.colormap.T if page.photometric == PHOTOMETRIC.PALETTE and not tiff.is_imagej else None
    if palette is not None:
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)

    def read(index: int) -> np.ndarray:
        values = _values(tiff, parts[index // count], index % count, math.prod(size) * colours)
        plane = np.moveaxis(values.reshape(colours, *size), 0, -1) if planar else values.reshape(*size, colours)
        return plane if palette is None else palette[plane[..., 0].astype(np.intp)]

    letters = "".join(first.axes[position] for position in leading)
    shape = tuple(leading.values())
    depth, *spacing = _spacing(tiff)
    if len(parts) > 1:
        letters, shape = "", (len(parts), *shape)
    if letters == "C" or not set(letters) <= set("TZC"):  # A stack saved for ImageJ without axes is labelled C.
        letters = ""
    steps = [depth if letter == "Z" else None for letter in letters or "Z"]
    dtype = first.dtype if palette is None else np.uint8
    return Planes((*shape, *size), dtype, read, (*steps, *spacing), letters)


def _values(tiff: TiffFile, series: TiffPageSeries, index: int, count: int) -> np.ndarray:
    """The `count` values of one plane of a series. A page may hold several planes."""
    if series.dataoffset is not None:
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        start = series.dataoffset + index * count * dtype.itemsize
        if start + count * dtype.itemsize > tiff.filehandle.size:
            raise ValueError("the file is truncated")
        return tiff.filehandle.read_array(dtype, count, start)
    number, position = divmod(index, series.keyframe.size // count)
    page = series[number]
    if page is None:
        raise ValueError(f"the file is truncated: slice {index} is missing")
    return tiff.asarray(key=number, series=series).reshape(-1, count)[position]


def _check_whole(tiff: TiffFile) -> None:
    """tifffile stops quietly at a broken link between pages, whereas a whole file ends in a link of zero."""
    if len(tiff.pages):
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        if tiff.filehandle.read(struct.calcsize(tiff.tiff.offsetformat)) == bytes(tiff.tiff.offsetsize):
            return
    raise ValueError("the file is truncated or damaged")


def _spacing(tiff: TiffFile) -> Spacing:
    """Micrometres between slices, rows and columns."""
    if tiff.is_ome:
        image = xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        sizes = [_length(pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"]
        if any(sizes):
            return tuple(sizes)
    tags = tiff.pages.first.tags
    described = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    unit = described.get("unit", TAG_UNITS.get(tags.valueof("ResolutionUnit")))
    depth = described.get("spacing") if "unit" in described else None
    return (
        _length(depth, described.get("zunit", unit)),
        _pixel_size(tags.valueof("YResolution"), described.get("yunit", unit)),
        _pixel_size(tags.valueof("XResolution"), unit),
    )


def _length(value: object, unit: object) -> float | None:
    factor = MICROMETRES.get(str(unit).lower())
    return abs(value) * factor if factor and isinstance(value, int | float) else None


def _pixel_size(resolution: tuple[int, int] | None, unit: object) -> float | None:
    size = _length(resolution[1] / resolution[0], unit) if resolution and resolution[0] else None
    on_paper = unit in ("inch", "in", "cm")
    if size and on_paper and any(math.isclose(MICROMETRES["inch"] / size, dpi, rel_tol=2e-3) for dpi in DEFAULT_DPI):
        return None
    return size
