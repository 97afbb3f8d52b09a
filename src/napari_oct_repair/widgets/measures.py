"""The stripe widget's vessel measures: those of the slice in view, and their course over a series."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QComboBox, QGridLayout, QLabel, QWidget

from ..stripes.measures import SliceMeasures, measure_chunk
from ..vessels.zone import RING_NAMES
from .controls import Folded, checkbox, labelled, row, text
from .jobs import Job, Worker
from .measures_readings import STAGES, Reading, as_table, readings, shown
from .measures_regions import may_hold_regions, regions_of
from .panel import LayerChoice
from .session import Session
from .source import own

if TYPE_CHECKING:
    from .repair import RepairWidget

MEASURE_SETTINGS = ("scan_width", "scan_height", "pixel_size", "etdrs")
SETTLE_MS = 100  # so that scrolling and drawing do not start a measurement at every step
ZONE_LABEL = len(RING_NAMES) + 1


class MeasuresPanel(Folded):
    """It measures only while it is unfolded."""

    def __init__(self, widget: "RepairWidget") -> None:
        regions_tip = "A Shapes or Labels layer whose regions are measured too. They are saved with the results."
        self.layer = LayerChoice(widget.viewer, regions_tip, may_hold_regions, none="none")
        self.region = QComboBox(toolTip="The region whose measures are shown.")
        self.outline = checkbox("Show zone and rings", "Outline the avascular zone and the ETDRS rings.")
        self.table, self.note = MeasuresTable(), text()
        self.copy_button = widget.action("Copy table", "Copy every region's measures, for a spreadsheet.", self.copy)
        self.plot_button = widget.action("Plot series", "Measure every slice, before and after.", self.plot)
        settings = {name: widget.form.controls[name].native for name in MEASURE_SETTINGS}
        scale = {"Scan width (mm)": "scan_width", "Scan height (mm)": "scan_height", "or pixel (µm)": "pixel_size"}
        self.scale = labelled({label: settings[name] for label, name in scale.items()})
        choices = labelled({"Regions": self.layer, "ETDRS rings": settings["etdrs"], "Show": self.region})
        actions = row(self.copy_button, self.plot_button)
        super().__init__("Vessel measures", self.scale, choices, self.table, self.note, self.outline, actions)
        self.header.setToolTip("Density, length, diameter and the avascular zone of the slice in view.")

        self._widget, self.worker = widget, Worker(self)
        self.readings: list[Reading] = []
        self._measures: SliceMeasures | None = None
        self._measured: tuple[Any, ...] | None = None  # all that the measures in view depend on
        self._regions_given: tuple[Session | None, Layer | None] = None, None
        self._watched: Layer | None = None
        self._outlines: Labels | None = None
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._measure)

        self.header.toggled.connect(self._on_unfolded)
        self.layer.changed.connect(self._on_layer_chosen)
        self.region.activated.connect(self._show)
        self.outline.toggled.connect(self._show)
        self.worker.failed.connect(self.note.setText)
        widget.workspace.changed.connect(self.refresh)
        widget.workspace.configured.connect(self.refresh)
        self._show()

    def refresh(self) -> None:
        """Drop measures that are out of date, and have new ones made."""
        session = self._widget.workspace.session
        with self._widget.jobs.reporting():
            self.give_regions(session)
        if (state := self._state(session)) is None or state != self._measured:
            self._measured = state
            self.worker.cancel()
            self._take(None)
            if state:
                self._settle.start()

    def give_regions(self, session: Session | None) -> None:
        """Hand the chosen layer's regions to the session, so that they are measured and saved."""
        (earlier, earlier_layer), layer = self._regions_given, self.layer.layer
        if session is None or (earlier is session and earlier_layer is layer):
            return
        self._regions_given = session, layer
        regions = None
        try:
            regions = None if layer is None else regions_of(layer, session.input)
        finally:
            if layer is not None or earlier is session:  # Else those of a review stay.
                session.document.give(regions=regions)

    def copy(self) -> None:
        QApplication.clipboard().setText(as_table(self.readings))

    def plot(self) -> None:
        self._widget.with_session(self._plot)

    def close(self) -> bool:
        self.header.setChecked(False)
        self._watch(None)
        return super().close()

    def _state(self, session: Session | None) -> tuple[Any, ...] | None:
        if session is None or not self.header.isChecked() or session.current_chunk() is None:
            return None
        index, regions = session.visible_slice(), session.document.revision.given.regions
        painted = None if regions is None else hash(np.asarray(regions[index]).tobytes())
        settings = [getattr(self._widget.workspace.settings, name) for name in MEASURE_SETTINGS]
        return session, index, session.document.versions[index], painted, settings, session.spacing

    def _measurer(self, session: Session) -> tuple[Any, Callable[[Any], list[SliceMeasures]]]:
        """The session's repair and how to measure a chunk of it, as they are now. Both are safe on any thread."""
        repair: Any = copy.copy(session.document.revision.repair)
        typed = {name: getattr(self._widget.workspace.settings, name) for name in MEASURE_SETTINGS}
        repair.settings, spacing = replace(repair.settings, **typed), session.spacing
        return repair, lambda chunk: measure_chunk(repair, chunk, spacing)

    def _measure(self) -> None:
        session = self._widget.workspace.session
        if self._measured and session and (chunk := session.current_chunk()):
            _, measure = self._measurer(session)
            self.worker.start(lambda job: measure(chunk)[0], self._take)

    def _plot(self, session: Session) -> None:
        from .measures_plot import SeriesPlot  # matplotlib is slow to import

        repair, measure = self._measurer(session)
        interval = session.input.scan.interval if len(session.input.leading_shape) == 1 else None

        def work(job: Job) -> list[list[Reading]]:
            return [readings(one) for chunk in repair.chunks(progress=job.progress) for one in measure(chunk)]

        def show(series: list[list[Reading]]) -> None:
            SeriesPlot(self, series, interval, self.region.currentText()).show()

        self._widget.jobs.start("Measuring", work, show)

    def _take(self, measures: SliceMeasures | None) -> None:
        self._measures = measures
        self.readings = readings(measures) if measures else []
        names, chosen = list(dict.fromkeys(one.region for one in self.readings)), self.region.currentText()
        if names and names != [self.region.itemText(place) for place in range(self.region.count())]:
            self.region.clear()
            self.region.addItems(names)
            self.region.setCurrentText(chosen)
        self._show()

    def _show(self) -> None:
        session = self._widget.workspace.session
        self.table.show_readings([one for one in self.readings if one.region == self.region.currentText()])
        self.note.setText(self._remark(session))
        self.scale.setVisible(session is None or not all(session.spacing[-2:]))
        self.copy_button.setEnabled(bool(self.readings))
        self.plot_button.setEnabled(bool(session and session.input.stack.shape[0] > 1))
        self._show_outlines(session)

    def _remark(self, session: Session | None) -> str:
        measures, has_rings = self._measures, self._widget.workspace.settings.etdrs
        if measures is None:
            is_under_way = session and (self._measured or session.outputs.worker.busy)
            return "Measuring…" if is_under_way else "Press Repair to measure."
        if not next(iter(measures.regions.values())).after.area:
            return "This slice does not support any measure."
        if measures.unit != "mm":
            return f"Type the scan's width to get millimetres{' and the rings' if has_rings else ''}."
        if not measures.zone.any():
            return f"No enclosed avascular zone was found{', so there are no rings' if has_rings else ''}."
        is_cut = self.region.currentText().lower() in RING_NAMES and not self._has_area(measures)
        return "Too little of this ring was scanned to measure it." if is_cut else ""

    def _has_area(self, measures: SliceMeasures) -> bool:
        return bool(measures.regions[self.region.currentText().lower()].after.area)

    def _show_outlines(self, session: Session | None) -> None:
        layers, measures = self._widget.viewer.layers, self._measures
        if session is None or not (self.outline.isChecked() and self.header.isChecked()):
            if self._outlines in layers:
                layers.remove(self._outlines)
            self._outlines = None
            return
        labels = np.zeros(session.input.stack.shape[1:], np.uint8)
        if measures:
            labels = np.where(measures.zone, ZONE_LABEL, labels if measures.rings is None else measures.rings)
        if self._outlines is None:
            self._outlines = own(Labels(labels, opacity=1, **session.input.derived("zone", (-2, -1))))
            self._outlines.contour, self._outlines.editable = 1, False
            session.add_layers([self._outlines])
        elif not np.array_equal(self._outlines.data, labels):
            self._outlines.data = labels

    def _on_unfolded(self, is_open: bool) -> None:
        if is_open and self._widget.workspace.session:
            self._widget.workspace.session.show()
        self.refresh()

    def _on_layer_chosen(self) -> None:
        self._watch(self.layer.layer)
        self.refresh()

    def _watch(self, layer: Layer | None) -> None:
        if self._watched is not None:
            self._watched.events.disconnect(self._on_layer_event)
        self._watched = layer
        if layer is not None:
            layer.events.connect(self._on_layer_event)

    def _on_layer_event(self, event: Any) -> None:
        is_under_way = str(getattr(event, "action", "")).endswith("ing")  # adding, changing or removing a shape
        if event.type in ("data", "scale", "translate") and not is_under_way:
            self._regions_given = self._regions_given[0], None
        if event.type in ("data", "scale", "translate", "paint", "set_data"):  # an undo emits only the last
            self.refresh()


class MeasuresTable(QWidget):
    """A line for each quantity. Without readings it keeps its lines, so that the controls below stay put."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 4, 0, 4)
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
