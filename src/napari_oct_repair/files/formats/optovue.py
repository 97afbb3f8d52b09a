"""Optovue's `.OCT`: bare floats, which the text file of the same name describes."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..scan import Entry, Planes, stack_shape
from .raw import raw_planes

SAMPLE = np.dtype("<f4")
NUMBER = r"\s*=\s*(\d+(?:[.,]\d+)?)"


def entries(path: Path) -> list[Entry]:
    """A scan pattern has steps, whose B-scans lie one after another in the file."""
    description = next((file for suffix in (".txt", ".TXT") if (file := path.with_suffix(suffix)).is_file()), None)
    if description is None:
        raise ValueError(f"it is no Bioptigen file, and an Optovue file needs {path.stem}.txt beside it")
    text = description.read_text("latin-1")
    rows, depth = int(_number(text, "Window Height")), _number(text, "Scan Depth")
    found, start = [], 0
    for step in re.split(r"(?=Scan Length\s*=)", text)[1:]:
        columns, count = int(_number(step, "Scan Length")), int(_number(step, "Scan Usage"))
        if rows and columns and count:
            millimetres = _number(step, "Scan Interval1"), depth / rows, _number(step, "Scan Size1") / columns
            opener = partial(_planes, path, (count, rows, columns), start, tuple(1000 * size for size in millimetres))
            found.append(Entry(opener, is_default=True, parts=(description,)))
            start += count * rows * columns * SAMPLE.itemsize
    if not found:
        raise ValueError(f"{description.name} gives no Window Height, Scan Length and Scan Usage")
    if path.stat().st_size > start:  # Then only the first step's place is certain.
        note = f"it holds more than {description.name} describes, so only the first step of its pattern is read"
        return [replace(found[0], open=lambda: replace(found[0].open(), notes=[note]))]
    return found


def _number(text: str, name: str) -> float:
    found = re.search(name + NUMBER, text)
    return float(found[1].replace(",", ".")) if found else 0


def _planes(path: Path, shape: tuple[int, int, int], start: int, spacing: tuple[float, ...]) -> Planes:
    count, rows, columns = shape
    a_lines = raw_planes(path, SAMPLE, (count, columns, rows), start)  # Each runs from the bottom up.
    shape_read = stack_shape(count, (rows, columns))
    return replace(a_lines, shape=shape_read, read=lambda index: np.rot90(a_lines.read(index)), spacing=spacing)
