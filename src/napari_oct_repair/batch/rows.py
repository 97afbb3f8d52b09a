"""What a run works on, and what it says of each slice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from ..artifacts import ARTIFACTS
from ..files import Scan, Series
from ..files.record import Record

T = TypeVar("T")
Status = Literal["repaired", "clean", "unrepaired", "excluded", "failed", "pending"]
FAILED_CONCERN = 1000.0  # Above that of any slice.
EXCLUDED_CONCERN = -1.0


@dataclass(frozen=True)
class Item:
    """One input, and the name of its outputs within the output folder, such as "left/scan"."""

    name: str
    source: Series | Scan

    @property
    def path(self) -> str | None:
        return None if self.source.path is None else str(self.source.path.absolute())

    @property
    def series(self) -> int | None:
        return self.source.index if isinstance(self.source, Series) else self.source.series

    @property
    def files(self) -> Sequence[Path]:
        """What it is read from. A layer has none."""
        return self.source.files if isinstance(self.source, Series) else ()

    def open(self) -> Scan:
        return self.source.read() if isinstance(self.source, Series) else self.source


def _with_every_artifacts_columns(row: type[T]) -> type[T]:
    for artifact in ARTIFACTS.values():
        for column, kind in artifact.columns.items():
            row.__annotations__[column] = kind | None
            setattr(row, column, None)
    return row


@dataclass(frozen=True, slots=True, kw_only=True)
@_with_every_artifacts_columns
class Row:
    """One line of `summary.csv`, with an attribute for each column, such as `density_after`.

    A measure is None where it does not apply.

    Attributes:
        regions: For each region's name, its columns of `summary_regions.csv`.
    """

    item: str
    slice: int | None = None
    status: Status
    flag: str = ""
    note: str = ""
    concern: float = 0.0
    mask: str = ""
    edits: str = ""
    repaired_share: float | None = None
    widest_defect: int | None = None
    uncertainty: float | None = None
    relative_uncertainty: float | None = None
    artifact: str = ""
    source: str = ""
    regions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Outcome:
    """How an item ended.

    Attributes:
        rows: One for each slice, or a single one for an item that failed.
        error: Why it failed, or "".
        reused: Whether its outputs were up to date, and left as they were.
        edits: The SHA-256 of each edit that was used.
    """

    item: Item
    rows: list[Row]
    error: str = ""
    reused: bool = False
    edits: frozenset[str] = frozenset()

    @classmethod
    def failure(cls, item: Item, error: BaseException) -> "Outcome":
        cause = str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
        row = Row(
            item=item.name, status="failed", flag="failed", note=cause, concern=FAILED_CONCERN, source=item.path or ""
        )
        return cls(item, [row], cause)


def rows_of(name: str, record: Record, notes: Sequence[str], *, is_excluded: bool) -> list[Row]:
    """An excluded scan's rows hold no measures, so that none slips into a mean."""
    shared: dict[str, Any] = {
        "item": name,
        "note": "; ".join([*notes, *record.notes, *record.input.notes]),
        "edits": "; ".join(record.hashes.edits),
        "artifact": record.artifact,
        "source": record.input.path or "",
    }
    if is_excluded:
        return [
            Row(slice=one.slice, status="excluded", flag=one.flag, concern=EXCLUDED_CONCERN, **shared)
            for one in record.slices
        ]
    columns = {column.name for column in fields(Row)} - shared.keys()
    return [Row(**{column: value for column, value in one if column in columns}, **shared) for one in record.slices]
