"""What a run works on, and what it says of each slice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..files import Scan, read_image
from ..files.record import Record

Status = Literal["repaired", "clean", "unrepaired", "failed", "pending"]
FAILED_CONCERN = 1000.0  # Above that of any slice.


@dataclass(frozen=True)
class Item:
    """One input, and the name of its outputs within the output folder, such as "left/scan"."""

    name: str
    source: Path | Scan

    @property
    def path(self) -> str | None:
        path = self.source if isinstance(self.source, Path) else self.source.path
        return None if path is None else str(path.absolute())

    def open(self) -> Scan:
        return read_image(self.source) if isinstance(self.source, Path) else self.source


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """One line of `summary.csv`. A measure is None where it does not apply."""

    item: str
    slice: int | None = None
    status: Status
    flag: str = ""
    note: str = ""
    concern: float = 0.0
    mask: str = ""
    repaired_share: float | None = None
    widest_defect: int | None = None
    uncertainty: float | None = None
    relative_uncertainty: float | None = None
    density_before: float | None = None
    density_after: float | None = None
    density_clear: float | None = None
    skeleton_before: float | None = None
    skeleton_after: float | None = None
    skeleton_clear: float | None = None
    diameter_before: float | None = None
    diameter_after: float | None = None
    diameter_clear: float | None = None
    zone_area_before: float | None = None
    zone_area_after: float | None = None
    zone_area_clear: float | None = None
    area: float | None = None
    area_clear: float | None = None
    skeleton_unit: str | None = None
    source: str = ""


@dataclass(frozen=True)
class Outcome:
    """How an item ended.

    Attributes:
        rows: One for each slice, or a single one for an item that failed.
        error: Why it failed, or "".
        reused: Whether its outputs were up to date, and left as they were.
    """

    item: Item
    rows: list[Row]
    error: str = ""
    reused: bool = False

    @classmethod
    def failure(cls, item: Item, error: BaseException) -> "Outcome":
        cause = str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
        row = Row(
            item=item.name, status="failed", flag="failed", note=cause, concern=FAILED_CONCERN, source=item.path or ""
        )
        return cls(item, [row], cause)


def rows_of(name: str, record: Record, *notes: str) -> list[Row]:
    source, note = record["input"]["path"] or "", "; ".join([*notes, *record["input"]["notes"]])
    return [Row(item=name, source=source, note=note, **measures) for measures in record["slices"]]
