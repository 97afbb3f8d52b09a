"""What a run says of each item and slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from ..artifacts import ARTIFACTS
from ..files.record import Record
from .edits import Edits
from .item import Item

T = TypeVar("T")
Status = Literal["repaired", "clean", "unrepaired", "excluded", "failed", "pending"]
FAILED_CONCERN = 1000.0  # Above that of any slice.
EXCLUDED_CONCERN = -1.0
_OWN_COLUMNS = [column for artifact in ARTIFACTS.values() for column in artifact.columns]
MEASURES = [column.removesuffix("_after") for column in _OWN_COLUMNS if column.endswith("_after")]
"""Those that have a column for each stage of the repair, such as `density_after`."""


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

    @property
    def unit(self) -> str | None:
        """Of the lengths among its measures."""
        return next(filter(None, (getattr(self, name) for name in _OWN_COLUMNS if name.endswith("_unit"))), None)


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


def rows_of(record: Record, edits: Edits, *notes: str) -> list[Row]:
    """A record's rows, with what the user has said of the scan since.

    An excluded scan's rows hold no measures, so that none slips into a mean.
    """
    exclusion = edits.exclusion()
    shared: dict[str, Any] = {
        "item": edits.name,
        "note": "; ".join(filter(None, (exclusion, *notes, *edits.notes(), *record.notes, *record.input.notes))),
        "edits": "; ".join(record.hashes.edits),
        "artifact": record.artifact,
        "source": record.input.path or "",
    }
    if exclusion is not None:
        return [
            Row(slice=one.slice, status="excluded", flag=one.flag, concern=EXCLUDED_CONCERN, **shared)
            for one in record.slices
        ]
    columns = {column.name for column in fields(Row)} - shared.keys()
    return [Row(**{column: value for column, value in one if column in columns}, **shared) for one in record.slices]
