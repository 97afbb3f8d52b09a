"""Heidelberg's XML export, which lists a picture for each B-scan. Nothing but geometry leaves it."""

from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from ..scan import Entry, Planes, stack_shape
from .geometry import along_line, even_step
from .slices import open_slices

CONTEXT = "OphthalmicAcquisitionContext"


def entries(path: Path) -> list[Entry]:
    root = fromstring(path.read_text("utf-8-sig", errors="replace"))  # Names come in any encoding, and are not used.
    pictures = tuple(_picture(path, image) for image in root.iterfind(".//Image[ImageData]"))
    scans = [series.findall("Image/ImageType[Type='OCT']/..") for series in root.iter("Series")]
    if not any(scans):
        raise ValueError("it lists no B-scans")
    return [Entry(partial(_planes, path, bscans), parts=pictures) for bscans in scans if bscans]


def _picture(path: Path, image: Element) -> Path:
    """The address is that on the exporting computer."""
    return path.parent / PureWindowsPath(image.findtext("ImageData/ExamURL", "")).name


def _planes(path: Path, bscans: list[Element]) -> Planes:
    planes = open_slices([_picture(path, image) for image in bscans])
    ends = [f"{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
    places = np.array([[_millimetres(image, name) for name in ends] for image in bscans])
    starts, finishes = places[:, :2], places[:, 2:]
    distance = even_step(along_line(finishes)) and even_step(along_line(starts))  # A star scan has none.
    steps = distance or 0, _millimetres(bscans[0], "ScaleY"), _millimetres(bscans[0], "ScaleX")
    shape = stack_shape(len(bscans), planes.shape[1:])
    return replace(planes, shape=shape, spacing=tuple(1000 * step for step in steps))


def _millimetres(image: Element, name: str) -> float:
    return float(image.findtext(f"{CONTEXT}/{name}") or 0)
