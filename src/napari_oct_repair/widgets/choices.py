"""What the Batch and Adapt widgets both ask: which images, and which repair."""

from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QComboBox, QLineEdit, QWidget

from ..artifacts import ARTIFACTS
from ..files import Scan
from ..plugin.calibration import scan_of
from ..settings import Settings
from . import dialogs
from .controls import button, checkbox, column, labelled, row
from .form import SettingsForm
from .jobs import JobPanel
from .panel import LayerChoice, is_users_image


class FolderChoice(QWidget):
    def __init__(self, tooltip: str, placeholder: str = "") -> None:
        super().__init__(toolTip=tooltip)
        self.line = QLineEdit(placeholderText=placeholder)
        self.setLayout(column(row(self.line, button("…", "Choose the folder.", self._choose))))

    @property
    def path(self) -> Path | None:
        entered = self.line.text().strip()
        return Path(entered).expanduser() if entered else None

    def _choose(self) -> None:
        if folder := dialogs.folder(self, "Choose a folder"):
            self.line.setText(str(folder))


class InputChoice(QWidget):
    """A layer, the selected layers, some files or a folder tree."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._layers = viewer.layers
        self._files: list[Path] = []
        self.layer = LayerChoice(viewer, "The image or stack.")
        self.files = button("Choose files…", "Each file is an image or a stack.", self._choose_files)
        self.folder = FolderChoice("Every image in this folder and its subfolders.", "folder of scans")
        self.stack = checkbox(
            "Its files are the slices of one stack", "Read the folder as one stack, in natural order."
        )
        self._shown_for: dict[str, list[QWidget]] = {
            "Layer": [self.layer],
            "Selected layers": [],
            "Files": [self.files],
            "Folder": [self.folder, self.stack],
        }
        self.kind = QComboBox(toolTip="Where the images come from.")
        self.kind.addItems(list(self._shown_for))
        self.kind.currentTextChanged.connect(self._show)
        self.setLayout(column(labelled({"Input": self.kind}), self.layer, self.files, self.folder, self.stack))
        self.kind.setCurrentText("Layer" if self.layer.layer else "Folder")
        self._show()

    @property
    def is_stack(self) -> bool:
        return self.kind.currentText() == "Folder" and self.stack.isChecked()

    def inputs(self) -> list[Path | Scan]:
        chosen = {
            "Layer": [self.layer.layer],
            "Selected layers": [
                layer for layer in self._layers if layer in self._layers.selection and is_users_image(layer)
            ],
            "Files": self._files,
            "Folder": [self.folder.path],
        }[self.kind.currentText()]
        if not any(chosen):
            raise ValueError(f"Choose the input first: {self.kind.currentText().lower()}.")
        return [entry if isinstance(entry, Path) else scan_of(entry) for entry in chosen]

    def _show(self) -> None:
        for kind, controls in self._shown_for.items():
            for control in controls:
                control.setVisible(kind == self.kind.currentText())

    def _choose_files(self) -> None:
        if files := dialogs.files_to_open(self, "Choose scans"):
            self._files = files
            self.files.setText(f"{len(files)} chosen…")


class RepairChoice(QWidget):
    """Stripes or shadows, with the same settings as that repair's own widget."""

    def __init__(self, jobs: JobPanel) -> None:
        super().__init__()
        self.artifact = QComboBox(toolTip="Stripes in angiograms, or shadows in B-scans.")
        self.artifact.addItems(list(ARTIFACTS))
        self.forms: dict[str, SettingsForm] = {artifact: SettingsForm(artifact, jobs) for artifact in ARTIFACTS}
        self.setLayout(column(labelled({"Repair": self.artifact}), *self.forms.values()))
        self.artifact.currentTextChanged.connect(self._show)
        self._show()

    @property
    def settings(self) -> Settings:
        return self.forms[self.artifact.currentText()].settings

    def _show(self) -> None:
        for artifact, form in self.forms.items():
            form.setVisible(artifact == self.artifact.currentText())
