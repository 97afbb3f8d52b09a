"""The controls of the vessel measures: those of the slice in view, and their course over a series."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QComboBox, QLabel

from ...stripes.measures import SliceMeasures, measure_chunk
from ...vessels.zone import RING_NAMES
from ..controls import Folded, checkbox, labelled, row, text
from ..jobs import Job, Worker
from ..panel import LayerChoice
from .readings import Reading, as_table, readings
from .regions import may_hold_regions
from .table import MeasuresTable

if TYPE_CHECKING:
    from ..stripes import StripeSession, StripeWidget

MEASURE_SETTINGS = ("scan_width", "scan_height", "pixel_size", "etdrs")
SETTLE_MS = 100  # so that scrolling and drawing do not start a measurement at every step
TITLE = "Vessel measures"


class MeasuresPanel(Folded):
    """It measures only while it is unfolded."""

    def __init__(self, widget: "StripeWidget") -> None:
        regions_tip = "A Shapes or Labels layer whose regions are measured too. They are saved with the results."
        self.regions = LayerChoice(widget.viewer, regions_tip, may_hold_regions, none="none")
        self.region = QComboBox(toolTip="The region whose measures are shown.")
        self.outline = checkbox("Outline the zone", "Outline the avascular zone, and the ETDRS rings if they are on.")
        self.table, self.note = MeasuresTable(), text()
        self.copy_button = widget.action("Copy table", "Copy every region's measures, for a spreadsheet.", self.copy)
        self.plot_button = widget.action("Plot series", "Measure every slice, before and after.", self.plot)
        width, height, pixel, rings = (widget.form.controls[name].native for name in MEASURE_SETTINGS)
        for line, placeholder in ((width, "width"), (height, "height"), (pixel, "µm/pixel")):
            line.setPlaceholderText(placeholder)
        rings.setText("ETDRS rings")
        self.scale = row(QLabel("Scan (mm)"), width, height, QLabel("or"), pixel)
        choices = labelled({"Regions": self.regions}), row(rings, self.outline)
        actions = row(self.copy_button, self.plot_button)
        super().__init__(TITLE, self.region, self.table, self.note, self.scale, *choices, actions)
        self.header.setToolTip("Density, length, diameter and the avascular zone of the slice in view.")

        self._widget, self.worker = widget, Worker(self)
        self.readings: list[Reading] = []
        self._measures: SliceMeasures | None = None
        self._measured: tuple[Any, ...] | None = None  # all that the measures in view depend on
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._measure)

        self.header.toggled.connect(self._on_unfolded)
        self.region.currentIndexChanged.connect(self._show)
        self.outline.toggled.connect(self._show)
        self.worker.failed.connect(widget.jobs.complain)
        widget.workspace.changed.connect(self.refresh)
        widget.workspace.configured.connect(self.refresh)

    def refresh(self) -> None:
        """Drop measures that are out of date, and have new ones made."""
        if (state := self._state()) is None or state != self._measured:
            self._measured = state
            self.worker.cancel()
            self._take(None)
            if state:
                self._settle.start()

    def copy(self) -> None:
        QApplication.clipboard().setText(as_table(self.readings))

    def plot(self) -> None:
        self._widget.with_session(self._plot)

    @property
    def _session(self) -> Any:
        return self._widget.workspace.session

    @property
    def _typed(self) -> dict[str, Any]:
        return {name: getattr(self._widget.workspace.settings, name) for name in MEASURE_SETTINGS}

    def _state(self) -> tuple[Any, ...] | None:
        session = self._session
        if session is None or not self.header.isChecked() or session.current_chunk() is None:
            return None
        return session.document.revision, session.visible_slice(), session.spacing, self._typed

    def _repair(self, session: "StripeSession") -> Any:
        """The session's, with the settings of the measures, for which it is not surveyed again."""
        repair = copy.copy(session.document.revision.repair)
        repair.settings = replace(repair.settings, **self._typed)
        return repair

    def _measure(self) -> None:
        if self._measured and (session := self._session) and (chunk := session.current_chunk()):
            repair, spacing = self._repair(session), session.spacing
            self.worker.start(lambda job: measure_chunk(repair, chunk, spacing)[0], self._take)

    def _plot(self, session: "StripeSession") -> None:
        from .plot import SeriesPlot  # matplotlib is slow to import

        repair, spacing = self._repair(session), session.spacing
        interval = session.input.scan.interval if len(session.input.leading_shape) == 1 else None

        def work(job: Job) -> list[list[Reading]]:
            chunks = repair.chunks(progress=job.progress)
            return [readings(one) for chunk in chunks for one in measure_chunk(repair, chunk, spacing)]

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
        session, settings = self._session, self._widget.workspace.settings
        needs_scale = session is None or not all(session.spacing[-2:])
        # A remembered scale must not act unseen behind the fold.
        typed = (settings.scan_width, "mm scan") if settings.scan_width else (settings.pixel_size, "µm pixels")
        self.header.setText("{} ({:g} {})".format(TITLE, *typed) if needs_scale and typed[0] else TITLE)
        self.region.setVisible(self.region.count() > 1)
        self.table.show_readings([one for one in self.readings if one.region == self.region.currentText()])
        self.note.setText(self._remark())
        self.scale.setVisible(needs_scale)
        self.copy_button.setEnabled(bool(self.readings))
        self.plot_button.setEnabled(bool(session and session.input.stack.shape[0] > 1))
        if session:
            session.outlines.show(self._measures)
            session.show_overlay(session.outlines.layer, self.outline.isChecked() and self.header.isChecked())

    def _remark(self) -> str:
        measures, has_rings = self._measures, self._widget.workspace.settings.etdrs
        if measures is None:
            is_under_way = self._session and (self._measured or self._session.outputs.worker.busy)
            return "Measuring…" if is_under_way else "Press Repair to measure."
        if not next(iter(measures.regions.values())).after.area:
            return "This slice does not support any measure."
        if measures.unit != "mm":
            return f"Type the scan's width to get millimetres{' and the rings' if has_rings else ''}."
        if not measures.zone.any():
            return f"No enclosed avascular zone was found{', so there are no rings' if has_rings else ''}."
        name = self.region.currentText().lower()
        is_cut = name in RING_NAMES and name in measures.regions and not measures.regions[name].after.area
        return "Too little of this ring was scanned to measure it." if is_cut else ""

    def _on_unfolded(self, is_open: bool) -> None:
        if is_open and self._session:
            self._session.outputs.update()
        self.refresh()
