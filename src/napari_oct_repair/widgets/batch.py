"""Plugins > OCT Repair > Batch repair."""

from collections import Counter
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtCore import QModelIndex, Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QLineEdit, QSpinBox, QTableView

from ..batch import REPORT, BatchProgress, Outcome, run_batch
from .choices import FolderChoice, InputChoice, RepairChoice
from .controls import Folded, labelled, row
from .jobs import Job
from .panel import Panel
from .review import Reviewer
from .table import ResultTable, remark


class BatchWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.input = InputChoice(self.viewer)
        self.repair = RepairChoice(self.jobs)
        self.output = FolderChoice("Where the results go. A second run redoes only what has changed.")
        self.masks = FolderChoice("Where edited masks and membranes are kept.", "edits, in the output folder")
        self.workers = QSpinBox(toolTip="Dask worker processes on this machine. 0 works in napari's own.", maximum=256)
        self.scheduler = QLineEdit(toolTip="A running Dask scheduler to use.", placeholderText="tcp://host:8786")
        self.results = ResultTable()
        self.table = self._make_table()
        self.reviewer = Reviewer(self)
        self._folders: tuple[Path, Path | None] | None = None  # the output and edits of the rows in the table

        run = self.action("Run", "Repair every item. After a cancel, it goes on where it stopped.", self.run)
        self.report_button = self.action("Open report", "Show before and after, worst first.", self.open_report)
        self.report_button.setEnabled(False)
        self.disable_while_busy(run)
        rare = labelled({"Edits": self.masks, "Workers": self.workers, "Scheduler": self.scheduler})
        output = labelled({"Output": self.output})
        self.lay_out(
            self.input,
            output,
            self.repair,
            Folded("Edits and cluster", rare),
            row(run, self.report_button),
            grow=self.table,
        )

    def run(self) -> None:
        inputs, output, settings = self.input.inputs(), self.output.path, self.repair.settings
        if output is None:
            raise ValueError("Choose an output folder first.")
        run = partial(
            run_batch,
            stack=self.input.is_stack,
            masks=self.masks.path,
            workers=self.workers.value(),
            scheduler=self.scheduler.text().strip() or None,
        )
        self.reviewer.save()
        self.results.clear()
        self._folders = output, self.masks.path

        def work(job: Job) -> list[Outcome]:
            def report(progress: BatchProgress) -> None:
                job.batch_progress(progress)
                job.post(
                    lambda: self.jobs.say(f"{progress.items_done} of {progress.items_total} done. {progress.name}")
                )

            def add(outcome: Outcome) -> None:
                job.post(lambda: self.results.add(outcome))

            return run(inputs, output, settings, progress=report, on_item=add)

        self.jobs.start("Starting", work, self._finish)

    def open_report(self) -> None:
        if self._folders:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._folders[0].resolve() / REPORT)))

    def review(self, index: QModelIndex) -> None:
        item, result = self.results.entries[index.row()]
        if self._folders is None or self.jobs.shows_progress:
            return
        if result.status == "failed":
            self.jobs.complain(remark(result))
        else:
            self.reviewer.open(item, result.slice or 0, *self._folders)

    def on_closed(self) -> None:
        self.reviewer.save()
        super().on_closed()

    def _make_table(self) -> QTableView:
        table = QTableView(toolTip="Click a row to open that slice with its mask.", minimumHeight=150, wordWrap=False)
        table.setModel(self.results)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        table.horizontalHeader().setStretchLastSection(True)
        table.horizontalHeader().setDefaultSectionSize(80)
        table.setSortingEnabled(True)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(22)
        table.clicked.connect(self.review)
        return table

    def _finish(self, outcomes: list[Outcome]) -> None:
        self.table.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.table.resizeColumnsToContents()
        self.table.setColumnWidth(0, min(self.table.columnWidth(0), 130))
        self.report_button.setEnabled(True)
        ends = Counter("failed" if o.error else "already up to date" if o.reused else "done" for o in outcomes)
        flagged = sum(bool(row.flag) for outcome in outcomes if not outcome.error for row in outcome.rows)
        items = ", ".join(f"{count} {end}" for end, count in sorted(ends.items()))
        self.jobs.say(f"Items: {items}. Slices flagged: {flagged}. Click a row to review it.")
