"""TIFF in its plain, ImageJ, OME and BigTIFF forms."""

import math
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries, xml2dict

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
    is_stack = first.kind == "shaped" and "S" not in _described(tiff).get("axes", "")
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
    if (promised := _described(tiff).get("images", 0)) > count * colours * len(parts):
        raise ValueError(f"the file is truncated: it should hold {promised} slices")

    palette = _palette(tiff, page)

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


def _palette(tiff: TiffFile, page: TiffPage) -> np.ndarray | None:
    """The colour of each index. In ImageJ a palette only sets how values are shown, and so does not count."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or tiff.is_imagej:
        return None
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _described(tiff: TiffFile) -> dict[str, Any]:
    return tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]


def _check_whole(tiff: TiffFile) -> None:
    """tifffile stops quietly at a broken link between pages, whereas a whole file ends in a link of zero."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize):
            return
    raise ValueError("the file is truncated or damaged")


def _spacing(tiff: TiffFile) -> Spacing:
    """Micrometres between slices, rows and columns."""
    if tiff.ome_metadata:
        image = xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        sizes = [_length(pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"]
        if any(sizes):
            return tuple(sizes)
    tags = tiff.pages.first.tags
    described = _described(tiff)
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
