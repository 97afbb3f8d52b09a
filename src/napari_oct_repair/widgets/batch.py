"""Plugins > OCT Repair > Batch repair."""

from collections import Counter
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtCore import QModelIndex, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QLineEdit, QSpinBox

from ..batch import REPORT, BatchProgress, Item, Outcome, refresh_tables, run_batch, set_excluded
from .choices import FolderChoice, InputChoice, RepairChoice
from .controls import Folded, checkbox, labelled, row
from .jobs import Job, Worker
from .panel import Panel
from .review import Reviewer
from .table import ResultTable, ResultView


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
        self.table = ResultView(self.results)
        self.excluded = checkbox(
            "Exclude this scan", "Leave the selected scan's measures out of the tables. This lasts."
        )
        self.reviewer = Reviewer(self)
        self._folders: tuple[Path, Path | None] | None = None  # the output and edits of the rows in the table
        self._outcomes: list[Outcome] = []
        self._tables = Worker(self)  # It has its own, so that opening the next row does not cancel the writing.

        run = self.action("Run", "Repair every item. After a cancel, it goes on where it stopped.", self.run)
        self.report_button = self.action("Open report", "Show before and after, worst first.", self.open_report)
        self.excluded.clicked.connect(self._on_excluded)
        self.table.clicked.connect(self.review)
        self._tables.failed.connect(self.jobs.complain)
        selected = self.table.selectionModel().selectionChanged
        for change in (selected, self.results.modelReset, self.results.dataChanged, self.jobs.busy_changed):
            change.connect(self._show_state)
        self._show_state()
        self.disable_while_busy(run)
        rare = labelled({"Edits": self.masks, "Workers": self.workers, "Scheduler": self.scheduler})
        output = labelled({"Output": self.output})
        self.lay_out(
            self.input,
            output,
            self.repair,
            Folded("Edits and cluster", rare),
            row(run, self.report_button, self.excluded),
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
        self._tables.cancel()
        self._outcomes = []
        self.results.clear()
        self._folders = output, self.masks.path

        def work(job: Job) -> list[Outcome]:
            def report(progress: BatchProgress) -> None:
                job.batch_progress(progress)
                job.post(
                    lambda: self.jobs.say(f"{progress.items_done} of {progress.items_total} done. {progress.name}")
                )

            return run(inputs, output, settings, progress=report, on_item=lambda one: job.post(lambda: self._add(one)))

        self.jobs.start("Starting", work, self._finish)

    def open_report(self) -> None:
        if self._folders:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._folders[0].resolve() / REPORT)))

    def review(self, index: QModelIndex) -> None:
        item, result = self.results.entries[index.row()]
        if self._folders is None or self.jobs.shows_progress:
            return
        if result.status == "failed":
            self.jobs.complain(result.note)
        else:
            self.reviewer.open(item, result.slice or 0, *self._folders)

    def exclude(self, item: Item, is_excluded: bool) -> None:
        """Keep the exclusion at once, and write the summary and the report anew in the background."""
        if self._folders is None:
            return
        (output, masks), outcomes = self._folders, self._outcomes
        self.results.update(item, set_excluded(item, is_excluded, output, masks=masks))
        self._tables.start(
            lambda job: refresh_tables(outcomes, output, masks=masks, on_wait=lambda: job.progress(0, 1)),
            lambda _: None,
        )

    def on_closed(self) -> None:
        self.reviewer.save()
        super().on_closed()

    def _add(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        self.results.add(outcome)

    def _current_item(self) -> Item | None:
        """That of the selected row, if it has results."""
        rows = self.table.selectionModel().selectedRows()
        item, result = self.results.entries[rows[0].row()] if rows else (None, None)
        return item if result and result.status != "failed" and not self.jobs.shows_progress else None

    def _on_excluded(self, is_excluded: bool) -> None:
        with self.jobs.reporting():
            if item := self._current_item():
                self.exclude(item, is_excluded)
        self._show_state()

    def _show_state(self) -> None:
        item = self._current_item()
        self.excluded.setEnabled(item is not None)
        self.excluded.setChecked(item is not None and self.results.is_excluded(item))
        self.report_button.setEnabled(bool(self._outcomes) and not self.jobs.shows_progress)

    def _finish(self, outcomes: list[Outcome]) -> None:
        self.table.rank()
        ends = Counter("failed" if o.error else "already up to date" if o.reused else "done" for o in outcomes)
        flagged = sum(bool(row.flag) for outcome in outcomes if not outcome.error for row in outcome.rows)
        items = ", ".join(f"{count} {end}" for end, count in sorted(ends.items()))
        self.jobs.say(f"Items: {items}. Slices flagged: {flagged}. Click a row to review it.")
