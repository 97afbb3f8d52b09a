"""`summary.csv`, with a row for each slice, and `summary_regions.csv`, with one for each region."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from ..rows import Row

VERSION = 2
LAST = ["artifact", "source"]
COLUMNS = [column.name for column in fields(Row) if column.name not in (*LAST, "regions")] + LAST
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_summary(path: Path, rows: list[Row]) -> None:
    _write(path, COLUMNS, ([getattr(row, column) for column in COLUMNS] for row in rows))


def write_regions(path: Path, rows: list[Row]) -> None:
    regions = [(row, name, measures) for row in rows for name, measures in row.regions.items()]
    columns = list(dict.fromkeys(column for _, _, measures in regions for column in measures))
    lines = ([row.item, row.slice, name, row.flag, *map(measures.get, columns)] for row, name, measures in regions)
    _write(path, ["item", "slice", "region", "flag", *columns], lines)


def _write(path: Path, header: list[str], lines: Iterable[list[object]]) -> None:
    # The byte order mark is how Excel knows that names are UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*map(_inert, header), "format_version"])
        writer.writerows([*map(_inert, line), VERSION] for line in lines)


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
