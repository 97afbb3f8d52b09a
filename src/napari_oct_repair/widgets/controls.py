"""Small controls and layouts. Each control takes a tooltip."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QLabel, QPushButton, QToolButton, QVBoxLayout, QWidget


def button(label: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    control = QPushButton(label, toolTip=tooltip)
    control.clicked.connect(lambda: action())
    return control


def checkbox(label: str, tooltip: str, *, checked: bool = False) -> QCheckBox:
    return QCheckBox(label, toolTip=tooltip, checked=checked)


def text(message: str = "") -> QLabel:
    """A wrapping label that can be copied from, and never takes a file's name for markup."""
    label = QLabel(message, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)  # a long path must not widen the dock
    return label


def row(*controls: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for control in controls:
        layout.addWidget(control)
    return holder


def column(*controls: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(5)
    for control in controls:
        layout.addWidget(control)
    return layout


def labelled(controls: dict[str, QWidget]) -> QWidget:
    """One control to a line, each after its label."""
    holder = QWidget()
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, control in controls.items():
        layout.addRow(QLabel(label, toolTip=control.toolTip()), control)
    return holder


class Folded(QWidget):
    """Controls that are rarely needed, hidden until their title is clicked."""

    def __init__(self, title: str, *controls: QWidget) -> None:
        super().__init__()
        self.header = QToolButton(text=title, toolTip="Show or hide what is rarely needed.", checkable=True)
        self.header.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.header.setStyleSheet("background: transparent; border: none")
        self._body = QWidget()
        self._body.setLayout(column(*controls))
        self.setLayout(column(self.header, self._body))
        self.header.toggled.connect(self._unfold)
        self._unfold(False)

    def _unfold(self, is_open: bool) -> None:
        self._body.setVisible(is_open)
        self.header.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
