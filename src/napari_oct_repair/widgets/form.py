"""The settings form. Its controls, ranges and tooltips follow from the settings dataclasses."""

from collections.abc import Collection
from dataclasses import Field, fields
from typing import Any

from qtpy.QtWidgets import QWidget

from ..artifacts import ARTIFACTS
from ..files import load_settings, save_settings
from ..settings import Settings
from ..stripes.settings import FLUX_SETTINGS
from . import dialogs
from .controls import Folded, button, column, labelled, row
from .fields import control_for
from .jobs import JobPanel
from .remembered import remembered

# A setting is hidden, and has its default, for as long as the one that it needs has its own.
NEEDS = {
    **dict.fromkeys(FLUX_SETTINGS, "vessel_method"),
    **dict.fromkeys(("projection_axis", "slab_start", "slab_stop"), "projection"),
}


class SettingsForm(QWidget):
    """Edits the remembered settings of one repair. Rare ones are folded away; its owner shows those `apart`."""

    def __init__(self, artifact: str, jobs: JobPanel, apart: Collection[str] = ()) -> None:
        super().__init__()
        self._type, self._jobs, self._artifact = ARTIFACTS[artifact].settings, jobs, artifact
        self.controls = {setting.name: control_for(setting) for setting in fields(self._type)}
        shown = [setting for setting in fields(self._type) if setting.name not in apart]
        self._rare = [setting for setting in shown if setting.metadata["rare"]]
        for setting in fields(self._type):
            control = self.controls[setting.name]
            control.native.setToolTip(setting.metadata["help"])
            control.changed.connect(self._on_edited)

        self._rare_rows = self._rows(self._rare)
        self.more = Folded(
            "More settings",
            self._rare_rows,
            row(
                button("Load…", "Load settings from a file.", self.load),
                button("Save…", "Save these settings to a file, which oct-repair --settings also takes.", self.save),
                button("Reset", "Go back to the default settings.", self.reset),
            ),
        )
        self.setLayout(column(self._rows([one for one in shown if one not in self._rare]), self.more))
        self._show(remembered().get(artifact))
        remembered().changed.connect(self._show)

    @property
    def settings(self) -> Settings:
        """What the controls say. Raises ValueError if they contradict each other."""
        return self._type(**{name: control.value for name, control in self.controls.items() if self._applies(name)})

    def reset(self) -> None:
        self._set(self._type())

    def load(self) -> None:
        if path := dialogs.file_to_open(self, "Load settings", "Settings (*.json)"):
            with self._jobs.reporting():
                settings = load_settings(path)
                if settings.artifact != self._artifact:
                    raise ValueError(f"{path.name} holds settings for {settings.artifact}, not {self._artifact}.")
                self._set(settings)

    def save(self) -> None:
        if path := dialogs.file_to_save(self, "Save settings", f"{self._artifact}-settings.json"):
            with self._jobs.reporting():
                save_settings(self.settings, path)
                self._jobs.say(f"Saved the settings to {path}.")

    def _rows(self, settings: list[Field[Any]]) -> QWidget:
        return labelled({one.name.replace("_", " ").capitalize(): self.controls[one.name].native for one in settings})

    def _applies(self, name: str) -> bool:
        needed = NEEDS.get(name)
        return needed is None or self.controls[needed].value != getattr(self._type, needed)

    def _set(self, settings: Settings) -> None:
        self._show(settings)
        remembered().set(settings)

    def _on_edited(self) -> None:
        with self._jobs.reporting():
            self._set(self.settings)  # one setting may decide another
            self._jobs.clear_error()

    def _show(self, settings: Settings) -> None:
        if settings.artifact != self._artifact:
            return
        for name, control in self.controls.items():
            with control.changed.blocked():
                control.value = getattr(settings, name)
        for setting in self._rare:
            native = self.controls[setting.name].native
            for part in (native, self._rare_rows.layout().labelForField(native)):
                part.setVisible(self._applies(setting.name))
        # A remembered setting must not act unseen behind the fold.
        changed = [one for one in self._rare if getattr(settings, one.name) != one.default]
        self.more.header.setText(f"More settings ({len(changed)} changed)" if changed else "More settings")
