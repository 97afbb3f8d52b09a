"""File dialogs, which give None when dismissed, and a window for figures."""

import html
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from .controls import button, column, text

if TYPE_CHECKING:
    from ..training.evaluate import Evaluation


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _path(QFileDialog.getOpenFileName(parent, title, "", kinds)[0])


def files_to_open(parent: QWidget, title: str) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title)[0]]


def file_to_save(parent: QWidget, title: str, suggestion: str) -> Path | None:
    return _path(QFileDialog.getSaveFileName(parent, title, suggestion)[0])


def folder(parent: QWidget, title: str) -> Path | None:
    return _path(QFileDialog.getExistingDirectory(parent, title))


def confirm(parent: QWidget, question: str) -> bool:
    """The question may hold a file's name, which Qt must not take for markup."""
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(
        parent, "OCT Repair", f"<p>{html.escape(question)}</p>", buttons.Yes | buttons.No, buttons.No
    )
    return answer == buttons.Yes


def show_evaluation(parent: QWidget, evaluation: "Evaluation") -> None:
    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasQTAgg(Figure(figsize=(8, 5), layout="constrained"))
    evaluation.plot(canvas.figure)
    dialog = QDialog(parent, windowTitle="Check on my data")

    def save() -> None:
        if path := file_to_save(dialog, "Save the figure", "check.png"):
            canvas.figure.savefig(path, dpi=300)

    layout = column(
        text(evaluation.summary), canvas, button("Save figure…", "Save the plots as PNG, PDF or SVG.", save)
    )
    layout.setContentsMargins(10, 10, 10, 10)
    dialog.setLayout(layout)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.show()


def _path(chosen: str) -> Path | None:
    return Path(chosen) if chosen else None
