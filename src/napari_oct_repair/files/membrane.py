"""The membrane as CSV: a line for each slice, and on it a row number for each column."""

import csv
import re
from pathlib import Path

import numpy as np

from .scan import reading

VERSION = 1
TITLE = f"# napari-oct-repair membrane version {VERSION}: a line for each slice and a row number for each column\n"
SKIPPED = re.compile(r'\s*("?#\s|sep=|$)')  # A comment, Excel's hint or nothing, but not a spreadsheet's #N/A.


def write_membrane(path: Path, membrane: np.ndarray) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(TITLE)
        for rows in np.atleast_2d(membrane):
            file.write(",".join(rows.astype(np.float32).astype(str)) + "\n")


def read_membrane(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The (slices, columns) membrane, with NaN for an empty cell. A spreadsheet may have saved the file."""
    with reading(path):
        text = path.read_text("utf-8-sig")
        if (found := re.search(r"membrane version (\d+)", text)) and int(found[1]) != VERSION:
            raise ValueError(f"its format version is {found[1]}, but this release reads version {VERSION}")
        lines = {number: line for number, line in enumerate(text.splitlines(), 1) if not SKIPPED.match(line)}
        delimiter = next((mark for mark in ";\t" if any(mark in line for line in lines.values())), ",")
        if delimiter != ",":  # Then a comma is a decimal mark.
            lines = {number: line.replace(",", ".") for number, line in lines.items()}
        table = {number: next(csv.reader([line], delimiter=delimiter)) for number, line in lines.items()}
        if len(table) != shape[0]:  # Then empty lines are padding, and not slices left to detection.
            table = {number: cells for number, cells in table.items() if "".join(cells).strip()}
        membrane = [_numbers(number, cells, shape[1]) for number, cells in table.items()]
        if len(membrane) != shape[0]:
            raise ValueError(f"it has {len(membrane)} lines of numbers, but the scan has {shape[0]} slices")
    return np.stack(membrane)


def _numbers(line: int, cells: list[str], columns: int) -> np.ndarray:
    if len(cells) < columns or "".join(cells[columns:]).strip():
        raise ValueError(f"line {line} has {len(cells)} values, but the scan has {columns} columns")
    try:
        rows = np.array([cell.strip() or "nan" for cell in cells[:columns]], np.float32)
    except ValueError as error:
        raise ValueError(f"line {line}: {error}; write a plain number, or leave the cell empty") from error
    if np.isinf(rows).any():
        raise ValueError(f"line {line} has an infinite value; leave a cell empty to have it detected")
    return rows
