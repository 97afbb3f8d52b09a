"""The files that speak of a whole output folder: its tables and `report.html`."""

from collections.abc import Mapping

from ...files.record import Record
from ..folder import REGIONS, REPORT, SUMMARY, OutputFolder
from ..item import Item
from ..rows import Outcome, Row, rows_of
from .page import write_page
from .summary import write_regions, write_summary


def write_tables(
    folder: OutputFolder, items: list[Item], outcomes: Mapping[str, Outcome], records: Mapping[str, Record]
) -> None:
    """This run's items come first, then the folder's others, so that redoing one item loses no table."""
    rows, names = [], {item.name for item in items}
    for item in items:
        pending = Row(item=item.name, status="pending", note="the run stopped first", source=item.path or "")
        rows += outcomes[item.name].rows if item.name in outcomes else [pending]
    for name, record in records.items():
        if name not in names:
            rows += _earlier_rows(folder, name, record)

    with folder.replacing("tables") as stage:
        write_page(stage / REPORT, folder, rows, records)
        write_summary(stage / SUMMARY, rows)
        if any(row.regions for row in rows):
            write_regions(stage / REGIONS, rows)


def _earlier_rows(folder: OutputFolder, name: str, record: Record) -> list[Row]:
    if record.outputs and all(folder.path(name, kind).is_file() for kind in record.outputs):
        return rows_of(record, folder.edits_of(name, record), "from an earlier run")
    note = "from an earlier run, but some outputs are missing; run it again"
    return [Row(item=name, status="pending", note=note, source=record.input.path or "")]
