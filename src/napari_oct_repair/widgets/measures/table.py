"""The measures of one region, as a table."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from .readings import STAGES, Reading, shown


class MeasuresTable(QWidget):
    """A line for each quantity. Without readings it keeps its lines, so that the controls below stay put."""

    def __init__(self) -> None:
        super().__init__(toolTip="Before the repair, after it, and in the clear lines alone.")
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 4, 0, 4)
        self._grid.setHorizontalSpacing(0)
        self._lines: list[list[QLabel]] = []
        for place, stage in enumerate(STAGES, 1):
            self._grid.addWidget(QLabel(f"<b>{stage}</b>", alignment=Qt.AlignmentFlag.AlignRight), 0, place)
            self._grid.setColumnStretch(place, 1)

    @property
    def cells(self) -> list[list[str]]:
        return [[cell.text() for cell in line] for line in self._lines if line[0].text()]

    def show_readings(self, found: list[Reading]) -> None:
        while len(self._lines) < len(found):
            self._lines.append([QLabel(), *(QLabel(alignment=Qt.AlignmentFlag.AlignRight) for _ in STAGES)])
            for place, cell in enumerate(self._lines[-1]):
                self._grid.addWidget(cell, len(self._lines), place)
        for number, (name, *cells) in enumerate(self._lines):
            reading = found[number] if number < len(found) else None
            if found:
                name.setText(reading.quantity if reading else "")
            for stage, cell in enumerate(cells):
                cell.setText(shown(reading.values[stage]) if reading else "")
