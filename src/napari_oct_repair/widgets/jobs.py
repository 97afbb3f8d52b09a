"""Work off the GUI thread, with progress, cancel and readable errors."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QApplication, QProgressBar, QWidget
from tqdm import tqdm

from ..batch import BatchProgress
from ..progress import Cancelled, Progress
from .controls import button, column, row, text

T = TypeVar("T")
BAR_STEPS = 1000
BAR_SECONDS = 0.2  # between its steps, each of which repaints the window
ERROR_STYLE = "color: #e5533d; font-weight: bold"  # legible in the light and the dark theme


@contextmanager
def reporting(complain: Callable[[str], object]) -> Iterator[None]:
    """Turn an error into a message."""
    try:
        yield
    except (ValueError, OSError) as error:
        complain(str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("Unexpected error")
        complain(f"{type(error).__name__}: {error}")


@dataclass
class Job:
    """What running work holds: its only way to reach the GUI thread."""

    worker: "Worker"
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)
    _shown: float = -math.inf

    def post(self, action: Callable[[], object]) -> None:
        """Run `action` on the GUI thread, unless this job has been cancelled or replaced by then."""
        if self.cancelled:
            raise Cancelled
        try:
            self.worker.posted.emit(self, action)
        except RuntimeError as closed:  # Qt has deleted the window
            raise Cancelled from closed

    def progress(self, done: float, total: float) -> None:
        """A `Progress` callback."""
        fraction = min(done / total, 1) if total else 0
        self._show(fraction, (time.monotonic() - self.started) * (1 / fraction - 1) if fraction else None)

    def stage(self, start: float, stop: float) -> Progress:
        """A `Progress` callback for the part of the work between two fractions."""
        return lambda done, total: self.progress(start + (stop - start) * done / total, 1)

    def batch_progress(self, progress: BatchProgress) -> None:
        """The callback for a batch."""
        self._show(progress.fraction, progress.seconds_left)

    def _show(self, fraction: float, seconds_left: float | None) -> None:
        if self.cancelled or time.monotonic() - self._shown > BAR_SECONDS:
            self._shown = time.monotonic()
            self.post(lambda: self.worker.progressed.emit(fraction, seconds_left))


class Worker(QObject):
    """One thread. Jobs run in order and a new one cancels the last, so a late result never replaces a newer one."""

    posted = Signal(object, object)
    progressed = Signal(float, object)
    busy_changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "oct-repair")
        self._job: Job | None = None
        self.posted.connect(self._deliver)
        QApplication.instance().aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """Run `work` on the thread, and `then` with its result on the GUI thread."""
        job = Job(self)
        self._replace(job)
        self._thread.submit(self._run, job, work, then)

    def cancel(self) -> None:
        self._replace(None)

    def wait(self) -> None:
        """Until the thread is idle. A cancelled job runs on to its next report."""
        self._thread.submit(lambda: None).result()

    def _run(self, job: Job, work: Callable[[Job], Any], then: Callable[[Any], object]) -> None:
        def finish() -> None:
            self._replace(None)
            then(outcome.result())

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
            with reporting(self.failed.emit):
                action()

    def _replace(self, job: Job | None) -> None:
        if self._job is not None:
            self._job.cancelled = True
        self._job = job
        self.busy_changed.emit()


class JobPanel(QWidget):
    """A progress bar, Cancel and a message, over one worker."""

    busy_changed = Signal(bool)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self._title = ""
        self.bar = QProgressBar(maximum=BAR_STEPS)
        self.cancel_button = button("Cancel", "Stop the work in progress.", self.cancel)
        self.message = text()
        self._running = row(self.bar, self.cancel_button)
        self._running.hide()
        self.setLayout(column(self._running, self.message))
        self.worker.progressed.connect(self._show_progress)
        self.worker.busy_changed.connect(self._on_busy_changed)
        self.worker.failed.connect(self.complain)

    @property
    def busy(self) -> bool:
        return self.worker.busy

    @property
    def shows_progress(self) -> bool:
        return self.busy and bool(self._title)

    def start(self, title: str, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """Run `work` on the worker, and `then` with its result on the GUI thread. With no title, no bar shows."""

        def finish(result: T) -> None:
            if title:
                self.say("")
            then(result)

        self._title = title
        if title:
            self.say(f"{title}…")
            self._show_progress(0, None)
        self.worker.start(work, finish)

    def cancel(self) -> None:
        if self.shows_progress:
            self.say("Cancelled.")
        self.worker.cancel()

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

    def reporting(self) -> AbstractContextManager[None]:
        """Show an error as a message."""
        return reporting(self.complain)

    def _show_progress(self, fraction: float, seconds_left: float | None) -> None:
        self.bar.setValue(int(BAR_STEPS * fraction))
        self.bar.setFormat("%p%" if seconds_left is None else f"%p%, {tqdm.format_interval(seconds_left)} left")

    def _on_busy_changed(self) -> None:
        self._running.setVisible(self.shows_progress)
        self.busy_changed.emit(self.shows_progress)
