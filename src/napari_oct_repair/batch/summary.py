"""`summary.csv`: a row for each slice in the output folder."""

import csv
from dataclasses import fields
from pathlib import Path

from ..atomic import replacing
from .rows import Row

VERSION = 1
COLUMNS = [column.name for column in fields(Row)]
HEADER = [*COLUMNS, "format_version"]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_summary(path: Path, rows: list[Row]) -> None:
    # The byte order mark is how Excel knows that names are UTF-8.
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(HEADER)
        writer.writerows([*(_inert(getattr(row, column)) for column in COLUMNS), VERSION] for row in rows)


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
