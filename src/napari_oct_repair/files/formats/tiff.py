"""TIFF in its plain, ImageJ, OME and BigTIFF forms."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries, xml2dict

from ..scan import Entry, Planes, Spacing
from .geometry import MICROMETRES, micrometres, seconds, upright
from .raw import INVERTED, inverted
from .variables import without_fundus

TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
# What programs write when they know nothing of the specimen: 1 per inch or centimetre, or a screen or print density.
DEFAULT_DPI = (1, 2.54, 72, 75, 96, 100, 120, 144, 150, 180, 192, 200, 220, 240, 300, 330, 350, 400, 600, 1200)


def entries(path: Path) -> list[Entry]:
    """Each image of an OME-TIFF is a scan. Elsewhere, the pages of one shape and type form one."""
    with TiffFile(path) as tiff:
        _check_whole(tiff)
        groups: dict[object, list[TiffPageSeries]] = {}
        for series in [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series:
            groups.setdefault(len(groups) if series.kind == "ome" else (series.shape, series.dtype), []).append(series)
    found = [Entry(partial(_open, tiff, parts), parts[0].name) for parts in groups.values()]
    return without_fundus(found)


@contextmanager
def _reopened(tiff: TiffFile) -> Iterator[None]:
    """The file is open only while it is read, because Windows cannot rename or replace an open file."""
    tiff.filehandle.open()
    try:
        yield
    finally:
        tiff.close()


def _open(tiff: TiffFile, parts: list[TiffPageSeries]) -> Planes:
    with _reopened(tiff):
        return upright(_planes(tiff, parts), parts[0].keyframe.tags.valueof("Orientation"))


def _planes(tiff: TiffFile, parts: list[TiffPageSeries]) -> Planes:
    first, page = parts[0], parts[0].keyframe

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

    palette, is_negative = _palette(tiff, page), _is_negative(tiff, page)

    def read(index: int) -> np.ndarray:
        with _reopened(tiff):
            values = _values(tiff, parts[index // count], index % count, math.prod(size) * colours)
        if is_negative:
            values = inverted(values, page.bitspersample)
        plane = np.moveaxis(values.reshape(colours, *size), 0, -1) if planar else values.reshape(*size, colours)
        return plane if palette is None else palette[plane[..., 0].astype(np.intp)]

    letters = "".join(first.axes[position] for position in leading)
    shape = tuple(leading.values())
    ome = _ome_pixels(tiff, first)
    depth, *spacing = _spacing(tiff, page, ome)
    if len(parts) > 1:
        letters, shape = "", (len(parts), *shape)
    if letters == "C" or not set(letters) <= set("TZC"):  # A stack saved for ImageJ without axes is labelled C.
        letters = ""
    steps = [depth if letter == "Z" else None for letter in letters or "Z"]
    dtype = first.dtype if palette is None else np.uint8
    planes = Planes((*shape, *size), dtype, read, (*steps, *spacing), letters, interval=_interval(tiff, ome))
    return replace(planes, intensity=INVERTED) if is_negative else planes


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


def _is_negative(tiff: TiffFile, page: TiffPage) -> bool:
    """Whether white is zero. ImageJ says so of a mere lookup table, and tifffile of every boolean mask."""
    is_mask = page.bitspersample == 1 and page.software == "tifffile.py"
    return page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE and not (tiff.is_imagej or is_mask)


def _described(tiff: TiffFile) -> dict[str, Any]:
    return tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]


def _check_whole(tiff: TiffFile) -> None:
    """tifffile stops quietly at a broken link between pages, whereas a whole file ends in a link of zero."""
    if len(tiff.pages) and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize):
            return
    raise ValueError("the file is truncated or damaged")


def _ome_pixels(tiff: TiffFile, series: TiffPageSeries) -> dict[str, Any]:
    """What the OME metadata says of this series' pixels."""
    if not tiff.ome_metadata:
        return {}
    images = xml2dict(tiff.ome_metadata)["OME"]["Image"]
    position = next(position for position, other in enumerate(tiff.series) if other is series)
    return (images[position] if isinstance(images, list) else images)["Pixels"]


def _interval(tiff: TiffFile, ome: dict[str, Any]) -> float | None:
    described = _described(tiff)
    ome_interval = seconds(ome.get("TimeIncrement"), ome.get("TimeIncrementUnit", "s"))
    return ome_interval or seconds(described.get("finterval"), described.get("tunit", "s"))


def _spacing(tiff: TiffFile, page: TiffPage, ome: dict[str, Any]) -> Spacing:
    """Micrometres between slices, rows and columns."""
    sizes = [micrometres(ome.get(f"PhysicalSize{axis}"), ome.get(f"PhysicalSize{axis}Unit", "um")) for axis in "ZYX"]
    if any(sizes):
        return tuple(sizes)
    tags = page.tags
    described = _described(tiff)
    unit = described.get("unit", TAG_UNITS.get(tags.valueof("ResolutionUnit")))
    depth = described.get("spacing") if "unit" in described else None
    return (
        micrometres(depth, described.get("zunit", unit)),
        _pixel_size(tags.valueof("YResolution"), described.get("yunit", unit)),
        _pixel_size(tags.valueof("XResolution"), unit),
    )


def _pixel_size(resolution: tuple[int, int] | None, unit: object) -> float | None:
    size = micrometres(resolution[1] / resolution[0], unit) if resolution and resolution[0] else None
    on_paper = unit in ("inch", "in", "cm")
    if size and on_paper and any(math.isclose(MICROMETRES["inch"] / size, dpi, rel_tol=2e-3) for dpi in DEFAULT_DPI):
        return None
    return size
