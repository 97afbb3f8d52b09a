"""The controls that both repair widgets share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from napari import Viewer
from qtpy.QtWidgets import QWidget

from ..batch import Outcome, save_repair
from ..files.edits import EDITS, Edits
from ..settings import Artifact
from . import dialogs
from .controls import checkbox, labelled, row, text
from .form import SettingsForm
from .jobs import Job
from .panel import LayerChoice, Panel
from .remembered import remembered
from .session import Session
from .source import scan_of
from .workspace import Workspace

if TYPE_CHECKING:
    from ..training.evaluate import Evaluation


class RepairWidget(Panel):
    """Detect, edit the mask, repair, compare and save."""

    artifact: ClassVar[Artifact]

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.workspace = Workspace(self.viewer, self.jobs, remembered().get(self.artifact))
        self.image = LayerChoice(self.viewer, "The image or stack to repair.")
        self.form = SettingsForm(self.artifact, self.jobs)
        self.snap = checkbox("Snap to lines", "Extend each stroke to whole rows or A-lines.", checked=True)
        self.live = checkbox("Live preview", "Repair the visible slice after every stroke.", checked=True)
        self.uncertainty = checkbox("Show uncertainty", "Overlay the expected error, from violet to yellow.")
        self.view_button = self.action("Side by side", "Switch between the comparison and your own view.", self.toggle)
        self.state, self.device = text(), text()

        self.image.changed.connect(self.choose)
        self.snap.toggled.connect(self.refresh)
        self.live.toggled.connect(self._on_live_toggled)
        self.uncertainty.toggled.connect(self._show_uncertainty)
        self.workspace.arrangement.changed.connect(self._show_uncertainty)
        self.workspace.changed.connect(self.refresh)
        self.workspace.arrangement.changed.connect(self.refresh)
        remembered().changed.connect(self.workspace.configure)

    def build(self, *extra: QWidget) -> None:
        """Lay the controls out, with those of one repair before the last row."""
        run = row(
            self.action("Detect", "Mark the artifacts in a mask that you can edit.", self.detect),
            self.action("Repair", "Repair every slice under the mask. Detects first if there is none.", self.repair),
        )
        edit = row(
            self.action("Paint", "Add to the mask. Hold Space to pan; Ctrl+Z undoes.", lambda: self.edit("paint")),
            self.action("Erase", "Take lines out of the mask.", lambda: self.edit("erase")),
            self.action("Discard edits", "Go back to what was detected.", self.discard_edits),
        )
        finish = row(
            self.action("Check on my data", "Measure the repair on simulated artifacts in this image.", self.check),
            self.action("Save results…", "Write the same files as a batch, with your edits.", self.save),
        )
        self.disable_while_busy(run, finish)
        view = row(self.uncertainty, self.view_button)
        image = labelled({"Image": self.image})
        self.lay_out(
            image, self.form, run, edit, row(self.snap, self.live), view, *extra, finish, self.state, self.device
        )
        self.choose()

    def choose(self) -> None:
        self.workspace.choose(self.image.layer)

    def detect(self) -> None:
        self.with_session(lambda session: session.select(session.mask.layer), afresh=True)

    def repair(self) -> None:
        self.with_session(self.workspace.repair)

    def edit(self, mode: str) -> None:
        self.with_session(lambda session: session.select(session.mask.layer, mode))

    def discard_edits(self) -> None:
        if (session := self.workspace.session) and dialogs.confirm(self, "Discard your edits? This cannot be undone."):
            session.forget_edits()
            self.workspace.preview()

    def toggle(self) -> None:
        if self.workspace.arrangement.active:
            self.workspace.arrangement.restore()
        else:
            self.workspace.arrange()

    def check(self) -> None:
        self.with_session(self._check)

    def save(self) -> None:
        self.with_session(self._save)

    def with_session(self, then: Callable[[Any], object], *, afresh: bool = False) -> None:
        self.workspace.configure(self.form.settings)
        self.workspace.open(then, afresh=afresh)

    def refresh(self) -> None:
        """Show the workspace's state."""
        session, arrangement = self.workspace.session, self.workspace.arrangement
        results = session.outputs if session else None
        self.device.setText(f"Device: {self.workspace.device or '…'}")
        self.state.setText(describe(session) if session else "")
        self.view_button.setText("Restore my view" if arrangement.active else "Side by side")
        self.view_button.setEnabled(arrangement.active or bool(results and results.layers))
        self.uncertainty.setEnabled(bool(results and "uncertainty" in results.layers))
        if session:
            session.mask.snapping = self.snap.isChecked()

    def on_closed(self) -> None:
        super().on_closed()
        self.workspace.close()

    def _show_uncertainty(self) -> None:
        overlay = self.workspace.session.outputs.layers.get("uncertainty") if self.workspace.session else None
        if overlay is not None and self.workspace.arrangement.shows(overlay):
            overlay.visible = overlay.colorbar.visible = self.uncertainty.isChecked()

    def _on_live_toggled(self, live: bool) -> None:
        self.workspace.live = live
        self.workspace.preview()

    def _check(self, session: Session) -> None:
        image, settings = session.source.scan.data, self.workspace.settings

        def work(job: Job) -> "Evaluation":
            from ..training.evaluate import evaluate

            return evaluate([image], settings, progress=job.progress)

        self.jobs.start("Checking", work, lambda evaluation: dialogs.show_evaluation(self, evaluation))

    def _save(self, session: Session) -> None:
        scan, settings = scan_of(self.workspace.chosen_layer()), self.workspace.settings
        edits, vessels = session.edits(), session.vessels
        if not (folder := dialogs.folder(self, "Save the results in")):
            return
        if earlier := session.saved_edits.pop(folder, None):  # some may have been taken back since
            earlier.discard()

        def work(job: Job) -> Outcome:
            own = None if vessels is None else np.asarray(vessels[:])
            return save_repair(scan, folder, settings, vessels=own, progress=job.batch_progress, **edits)

        def report(outcome: Outcome) -> None:
            stored, said = Edits(folder / EDITS, outcome.item.name), f"Saved {outcome.item.name} in {folder}."
            if edits or vessels is not None:
                session.saved_edits[folder] = stored
            elif stored.exist:
                said += f" The edits that were already in {stored.folder} were used, in place of the mask shown."
            self.jobs.say(said)

        self.jobs.start("Saving", work, report)


def describe(session: Session) -> str:
    mask = session.mask.read(slice(index := session.visible_slice(), index + 1))[0]
    lines = mask.any(axis=1 if session.repair.axis == "rows" else 0)
    said = [f"{lines.sum()} of {len(lines)} {session.repair.axis} are masked here ({lines.mean():.1%})."]
    if mask.all():
        said.append("Nothing is left to repair from, so this slice stays unchanged.")
    if session.outputs.layers and (outdated := session.outdated).any():
        which = "The result is" if len(outdated) == 1 else f"{outdated.sum()} of {len(outdated)} slices are"
        said.append(f"{which} not up to date: press Repair.")
    return " ".join(said)
