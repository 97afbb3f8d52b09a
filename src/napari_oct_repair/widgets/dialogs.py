"""File dialogs, which give None when dismissed, and a window for figures."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFileDialog, QMessageBox, QPushButton, QWidget

from .controls import button, column, text
from .jobs import reporting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..training.evaluate import Evaluation


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _path(QFileDialog.getOpenFileName(parent, title, "", kinds)[0])


def files_to_open(parent: QWidget, title: str) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title)[0]]


def file_to_save(parent: QWidget, title: str, suggestion: str) -> Path | None:
    return _path(QFileDialog.getSaveFileName(parent, title, suggestion)[0])


def folder(parent: QWidget, title: str) -> Path | None:
    return _path(QFileDialog.getExistingDirectory(parent, title))


def save_figure_button(parent: QWidget, figure: "Figure", name: str, complain: Callable[[str], object]) -> QPushButton:
    def save() -> None:
        from ..editing.figure import write_figure

        if path := file_to_save(parent, "Save the figure", name):
            with reporting(complain):
                write_figure(figure, path)

    return button("Save figure…", "Save the plot as PNG, PDF or SVG.", save)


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
    message = text()
    save = save_figure_button(dialog, canvas.figure, "check.png", message.setText)
    layout = column(text(evaluation.summary), canvas, save, message)
    layout.setContentsMargins(10, 10, 10, 10)
    layout.setStretchFactor(canvas, 1)
    dialog.setLayout(layout)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.show()


def _path(chosen: str) -> Path | None:
    return Path(chosen) if chosen else None
