"""The table of a batch's results: one row for each slice."""

import html
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor

from ..batch import Item, Outcome, Row

# For each column: the value to sort by, and its format.
COLUMNS: dict[str, tuple[Callable[[Row], Any], str]] = {
    "Item": (lambda row: row.item, "{}"),
    "Slice": (lambda row: row.slice, "{}"),
    "Status": (lambda row: row.status, "{}"),
    "Lines": (lambda row: row.repaired_share, "{:.1%}"),
    "Widest": (lambda row: row.widest_defect, "{}"),
    "Uncertainty": (lambda row: row.uncertainty, "{:.3g}"),
    "Mask": (lambda row: row.mask, "{}"),
    "Remarks": (lambda row: remark(row), "{}"),
}
FAILED, FLAGGED = QColor(229, 83, 61, 90), QColor(240, 170, 40, 70)


def remark(row: Row) -> str:
    return "; ".join(filter(None, (row.flag, row.note)))


class ResultTable(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[Item, Row]] = []

    def clear(self) -> None:
        self._replace([])

    def add(self, outcome: Outcome) -> None:
        self.beginInsertRows(QModelIndex(), len(self.entries), len(self.entries) + len(outcome.rows) - 1)
        self.entries += [(outcome.item, row) for row in outcome.rows]
        self.endInsertRows()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """By a column, or worst first for -1."""
        value = list(COLUMNS.values())[column][0] if column >= 0 else lambda row: row.concern
        descending = column < 0 or order == Qt.SortOrder.DescendingOrder
        ranked = sorted(self.entries, key=lambda entry: ((v := value(entry[1])) is not None, v), reverse=descending)
        self._replace(ranked)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return list(COLUMNS)[section] if is_title else None

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = self.entries[index.row()][1]
        if role == Qt.ItemDataRole.DisplayRole:
            read, style = list(COLUMNS.values())[index.column()]
            return "" if (value := read(row)) is None else style.format(value)
        if role == Qt.ItemDataRole.ToolTipRole:  # Qt reads tooltips as HTML
            return f"<p>{html.escape(row.item)}</p><p>{html.escape(remark(row) or row.status)}</p>"
        if role == Qt.ItemDataRole.BackgroundRole:
            return FAILED if row.status == "failed" else FLAGGED if row.flag else None
        return None

    def _replace(self, entries: list[tuple[Item, Row]]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()
