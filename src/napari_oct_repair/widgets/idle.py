"""Lets a script that works the widgets wait for them."""

import time

from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from .jobs import Worker
from .session import open_sessions
from .side_by_side import SideBySide


def is_idle(viewer: Viewer) -> bool:
    """Whether no job runs, and no timer is about to start one."""
    owners = [*viewer.window.dock_widgets.values(), SideBySide.of(viewer), *open_sessions]
    timers = (timer for owner in owners for timer in owner.findChildren(QTimer) if timer.isSingleShot())
    workers = (worker for owner in owners for worker in owner.findChildren(Worker))
    return not any(worker.busy for worker in workers) and not any(timer.isActive() for timer in timers)


def wait_until_idle(viewer: Viewer) -> None:
    QApplication.processEvents()
    while not is_idle(viewer):
        time.sleep(0.05)
        QApplication.processEvents()
