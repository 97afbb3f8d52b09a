"""The table of a batch's results: one row for each slice."""

import html
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor, QResizeEvent
from qtpy.QtWidgets import QTableView

from ..batch import MEASURES, Item, Outcome, Row


class Column(NamedTuple):
    title: str
    value: Callable[[Row], Any]
    format: str = "{}"


def remark(row: Row) -> str:
    """What the user must know of a row. A failure's cause comes without the file's path, which would crowd it out."""
    if row.status == "failed":
        return row.note.removeprefix(f"cannot read {row.source}: ")
    return "; ".join(filter(None, ("excluded" * (row.status == "excluded"), row.flag, row.note)))


COLUMNS = [
    Column("Item", attrgetter("item")),
    Column("Slice", attrgetter("slice")),
    Column("Remarks", remark),
    Column("Status", attrgetter("status")),
    Column("Lines", attrgetter("repaired_share"), "{:.1%}"),
    Column("Widest", attrgetter("widest_defect")),
    Column("Uncertainty", attrgetter("uncertainty"), "{:.3g}"),
    Column("Edited", attrgetter("edits")),
    *(Column(name.replace("_", " ").capitalize(), attrgetter(f"{name}_after"), "{:.5g}") for name in MEASURES),
    Column("Unit", attrgetter("unit")),
]
ITEM, SLICE, REMARKS = range(3)
WORST_FIRST = -1
SHADES = {"failed": QColor(229, 83, 61, 90), "excluded": QColor(128, 128, 128, 90)}
FLAGGED = QColor(240, 170, 40, 70)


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

    def update(self, item: Item, rows: list[Row]) -> None:
        """An item's rows keep their places, so that the user does not lose theirs."""
        by_slice = {row.slice: row for row in rows}
        self.entries = [(one, by_slice.get(row.slice, row) if one is item else row) for one, row in self.entries]
        self.dataChanged.emit(self.index(0, 0), self.index(len(self.entries) - 1, len(COLUMNS) - 1))

    def is_excluded(self, item: Item) -> bool:
        return any(row.status == "excluded" for one, row in self.entries if one is item)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        value = attrgetter("concern") if column == WORST_FIRST else COLUMNS[column].value
        descending = column == WORST_FIRST or order == Qt.SortOrder.DescendingOrder
        ranked = sorted(self.entries, key=lambda entry: ((v := value(entry[1])) is not None, v), reverse=descending)
        self._replace(ranked)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return COLUMNS[section].title if is_title else None

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row, column = self.entries[index.row()][1], COLUMNS[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return "" if (value := column.value(row)) is None else column.format.format(value)
        if role == Qt.ItemDataRole.ToolTipRole:  # Qt reads tooltips as HTML
            return f"<p>{html.escape(row.item)}</p><p>{html.escape(remark(row) or row.status)}</p>"
        if role == Qt.ItemDataRole.BackgroundRole:
            return SHADES.get(row.status, FLAGGED if row.flag else None)
        return None

    def _replace(self, entries: list[tuple[Item, Row]]) -> None:
        self.beginResetModel()
        self.entries = entries
        self.endResetModel()


class ResultView(QTableView):
    """However narrow the dock, the remarks are in view and whole. The numbers lie to their right."""

    WIDEST_ITEM, NARROWEST_REMARKS, WIDEST_REMARKS = 130, 120, 320

    def __init__(self, results: ResultTable) -> None:
        super().__init__(toolTip="Click a row to open that slice with its mask.", minimumHeight=150)
        self._results = results
        self.setModel(results)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.horizontalHeader().setSortIndicator(WORST_FIRST, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        for change in (results.modelReset, results.rowsInserted, results.dataChanged):
            change.connect(self._fit_rows)
        self.verticalScrollBar().valueChanged.connect(self._fit_rows)

    def rank(self) -> None:
        """Put the worst first, and hide the columns that have nothing to say."""
        self.sortByColumn(WORST_FIRST, Qt.SortOrder.AscendingOrder)
        for number, column in enumerate(COLUMNS[REMARKS + 1 :], REMARKS + 1):
            self.setColumnHidden(number, all(column.value(row) in (None, "") for _, row in self._results.entries))
        self.resizeColumnsToContents()
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        self.resizeColumnToContents(SLICE)
        self.setColumnWidth(ITEM, min(self.columnWidth(ITEM), self.WIDEST_ITEM))
        room = self.viewport().width() - self.columnWidth(ITEM) - self.columnWidth(SLICE)
        self.setColumnWidth(REMARKS, min(max(room, self.NARROWEST_REMARKS), self.WIDEST_REMARKS))
        self._fit_rows()

    def _fit_rows(self) -> None:
        """Only those in view, since a table may have a hundred thousand."""
        row = self.rowAt(0)
        while 0 <= row < self._results.rowCount() and self.rowViewportPosition(row) < self.viewport().height():
            self.resizeRowToContents(row)
            row += 1
