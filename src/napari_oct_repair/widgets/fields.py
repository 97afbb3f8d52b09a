"""A control for each type of setting. Values pass through exactly: a locked threshold is never rounded."""

from dataclasses import Field
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, SpinBox
from psygnal import Signal
from qtpy.QtWidgets import QLineEdit, QWidget

from . import dialogs
from .controls import button, checkbox, row

LARGEST_INDEX = 1_000_000


class TextControl:
    """A line of text with the value and signal of a magicgui widget. An empty line is None."""

    changed = Signal()

    def __init__(self, setting: Field[Any], placeholder: str) -> None:
        self._name = setting.name
        self._type = (get_args(setting.type) or (setting.type,))[0]
        self.line = QLineEdit(placeholderText=placeholder)
        self.line.editingFinished.connect(lambda: self.changed.emit())
        self.native: QWidget = self.line

    @property
    def value(self) -> Any:
        entered = self.line.text().strip()
        try:
            return self._type(entered) if entered else None
        except ValueError:
            kind = "a whole number" if self._type is int else "a number such as 2.5"
            raise ValueError(f"{self._name} must be {kind}, not {entered!r}") from None

    @value.setter
    def value(self, value: Any) -> None:
        self.line.setText("" if value is None else str(value))
        self.changed.emit()


class ModelControl(TextControl):
    def __init__(self, setting: Field[Any]) -> None:
        super().__init__(setting, "the shipped one")
        self.native = row(self.line, button("…", "Choose a model file.", self._choose))

    def _choose(self) -> None:
        if path := dialogs.file_to_open(self.native, "Choose a model", "Models (*.safetensors)"):
            self.value = path


class LockControl(TextControl):
    """A value that is estimated until the user types one, or locks the last estimate."""

    def __init__(self, setting: Field[Any]) -> None:
        super().__init__(setting, "estimated")
        self._estimate: float | None = None
        self.lock = checkbox("Lock", "Keep this value for all images, so that their densities compare.")
        self.lock.clicked.connect(self._on_lock)
        self.line.textChanged.connect(lambda entered: self.lock.setChecked(bool(entered)))
        self.native = row(self.line, self.lock)

    def suggest(self, estimate: float) -> None:
        self._estimate = float(estimate)
        self.line.setPlaceholderText(f"estimated: {estimate:.4g}")

    def _on_lock(self, locked: bool) -> None:
        self.value = self._estimate if locked else None
        self.lock.setChecked(self.value is not None)


def control_for(setting: Field[Any]) -> Any:
    kind, bounds = setting.type, setting.metadata["bounds"]
    if get_origin(kind) is Literal:
        return ComboBox(choices=get_args(kind))
    if kind is bool:
        return CheckBox()
    if kind == Path | None:
        return ModelControl(setting)
    if setting.name == "threshold":
        return LockControl(setting)
    if kind is int:
        return SpinBox(min=max(bounds[0], -LARGEST_INDEX), max=min(bounds[1], LARGEST_INDEX))
    if bounds == (0, 1):
        return FloatSlider(min=0, max=1, step=0.01)
    return TextControl(setting, "unset")
