"""Work off the GUI thread, with progress, cancel and readable errors."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QApplication, QProgressBar, QWidget
from tqdm import tqdm

from ..batch import BatchProgress
from ..progress import Cancelled
from .controls import button, column, row, text

T = TypeVar("T")
BAR_STEPS = 1000
ERROR_STYLE = "color: #e5533d; font-weight: bold"  # legible in the light and the dark theme


@dataclass
class Job:
    """What running work holds: its only way to reach the GUI thread."""

    panel: "JobPanel"
    title: str
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)

    def post(self, action: Callable[[], object]) -> None:
        """Run `action` on the GUI thread, unless this job has been cancelled or replaced by then."""
        if self.cancelled:
            raise Cancelled
        try:
            self.panel.posted.emit(self, action)
        except RuntimeError as closed:  # Qt has deleted the window
            raise Cancelled from closed

    def progress(self, done: float, total: float) -> None:
        """A `Progress` callback."""
        fraction = min(done / total, 1) if total else 0
        self._show(fraction, (time.monotonic() - self.started) * (1 / fraction - 1) if fraction else None)

    def batch_progress(self, progress: BatchProgress) -> None:
        """The callback for a batch."""
        self._show(progress.fraction, progress.seconds_left)

    def _show(self, fraction: float, seconds_left: float | None) -> None:
        self.post(lambda: self.panel.show_progress(fraction, seconds_left))


class JobPanel(QWidget):
    """A progress bar, Cancel and a message, over one worker thread.

    Jobs run in order and a new one cancels the last, so a late result never replaces a newer one.
    """

    posted = Signal(object, object)
    busy_changed = Signal(bool)
    succeeded = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._worker = ThreadPoolExecutor(1, "oct-repair")
        self._job: Job | None = None
        self.bar = QProgressBar()
        self.cancel_button = button("Cancel", "Stop the work in progress.", self.cancel)
        self.message = text()
        self._running = row(self.bar, self.cancel_button)
        self._running.hide()
        self.setLayout(column(self._running, self.message))
        self.posted.connect(self._deliver)
        QApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def shows_progress(self) -> bool:
        return self._job is not None and bool(self._job.title)

    def start(self, title: str, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """Run `work` on the worker, and `then` with its result on the GUI thread. With no title, no bar shows."""
        job = Job(self, title)
        self._replace(job)
        if title:
            self.say(f"{title}…")
            self.bar.setRange(0, 0)
        self._worker.submit(self._run, job, work, then)

    def cancel(self) -> None:
        if self.shows_progress:
            self.say("Cancelled.")
        self._replace(None)

    def say(self, message: str) -> None:
        self.message.setText(message)
        self.message.setStyleSheet("")

    def complain(self, message: str) -> None:
        self.message.setText(message)
        self.message.setStyleSheet(ERROR_STYLE)
        self.failed.emit(message)

    def clear_error(self) -> None:
        if self.message.styleSheet():
            self.say("")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error as a message."""
        try:
            yield
        except (ValueError, OSError) as error:
            self.complain(str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("Unexpected error")
            self.complain(f"{type(error).__name__}: {error}")

    def show_progress(self, fraction: float, seconds_left: float | None) -> None:
        self.bar.setRange(0, BAR_STEPS)
        self.bar.setValue(int(BAR_STEPS * fraction))
        self.bar.setFormat("%p%" if seconds_left is None else f"%p%, {tqdm.format_interval(seconds_left)} left")

    def _run(self, job: Job, work: Callable[[Job], Any], then: Callable[[Any], object]) -> None:
        def finish() -> None:
            self._replace(None)
            if job.title:
                self.say("")
            then(outcome.result())
            self.succeeded.emit()

        outcome: Future[Any] = Future()
        with suppress(Cancelled):
            job.post(lambda: None)  # skips a job that was replaced while it waited
            job.started = time.monotonic()
            try:
                outcome.set_result(work(job))
            except Exception as error:
                outcome.set_exception(error)
            job.post(finish)

    def _deliver(self, job: Job, action: Callable[[], object]) -> None:
        if job is self._job:
            with self.reporting():
                action()

    def _replace(self, job: Job | None) -> None:
        if self._job is not None:
            self._job.cancelled = True
        self._job = job
        self._running.setVisible(self.shows_progress)
        self.busy_changed.emit(self.shows_progress)
