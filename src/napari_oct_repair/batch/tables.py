"""The files that speak of a whole output folder."""

import warnings
from collections.abc import Mapping

from ..files.record import Record
from .edits import Edits
from .folder import REGIONS, REPORT, SUMMARY, OutputFolder
from .owner import Owner
from .ownership import Ledger
from .report import write_report
from .rows import Item, Outcome, Row
from .run import current_rows
from .summary import write_regions, write_summary

TABLES = ".tables"  # The name of their ledger, which no item can have.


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

    ledger, regions = Ledger(folder.hidden, TABLES), folder.root / REGIONS
    with folder.staging(TABLES) as stage:
        write_report(stage / REPORT, folder, rows, records)
        write_summary(stage / SUMMARY, rows)
        if any(row.regions for row in rows):
            write_regions(stage / REGIONS, rows)
        kept = ledger.remove([regions] if ledger.lists(regions) and not (stage / REGIONS).exists() else [])
        kept += ledger.put({folder.root / path.name: path for path in sorted(stage.iterdir())})
    for path in kept:
        warnings.warn(f"the earlier table may hold your changes, and was kept as {path}", stacklevel=2)


def _earlier_rows(folder: OutputFolder, name: str, record: Record) -> list[Row]:
    if record.outputs and all(folder.path(name, kind).is_file() for kind in record.outputs):
        return current_rows(record, Edits(folder.edits, name, Owner.recorded(record)), "from an earlier run")
    note = "from an earlier run, but some outputs are missing; run it again"
    return [Row(item=name, status="pending", note=note, source=record.input.path or "")]
