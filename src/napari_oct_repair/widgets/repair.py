"""The controls that both repair widgets share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtWidgets import QWidget

from ..batch import EditsInTheWay, Outcome, save_repair
from ..editing.comparison import Comparison
from ..editing.revision import Revision
from ..plugin.calibration import scan_of
from ..supplied import Supplied
from . import dialogs
from .controls import checkbox, labelled, row, text
from .form import SettingsForm
from .jobs import Job
from .panel import LayerChoice, Panel
from .remembered import remembered
from .session import Session
from .source import look_of
from .workspace import Save, Workspace

if TYPE_CHECKING:
    from ..training.evaluate import Evaluation

FLAG_STYLE = "color: #d9860b; font-weight: bold"  # legible in the light and the dark theme


class RepairWidget(Panel):
    """Detect, edit the mask, repair, compare and save."""

    artifact: ClassVar[str]
    session_type: ClassVar[type[Session]]

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.workspace = Workspace(self.viewer, self.jobs, self.session_type, remembered().get(self.artifact))
        self.image = LayerChoice(self.viewer, "The image or stack to repair.")
        self.form = SettingsForm(self.artifact, self.jobs, apart=self.session_type.view_settings)
        self.snap = checkbox("Snap to lines", "Extend each stroke to whole rows or A-lines.", checked=True)
        self.live = checkbox("Live preview", "Repair the visible slice after every stroke.", checked=True)
        self.uncertainty = checkbox("Show uncertainty", "Overlay the expected error, from violet to yellow.")
        self.view_button = self.action("Side by side", "Switch between the comparison and your own view.", self.toggle)
        self.share_button = self.action("Copy field to all", "Give every slice this one's field.", self.share_field)
        self.state, self.flags, self.device = text(), text(), text()
        self.flags.setStyleSheet(FLAG_STYLE)

        self.image.changed.connect(self.choose)
        self.snap.toggled.connect(self.refresh)
        self.live.toggled.connect(self._on_live_toggled)
        self.uncertainty.toggled.connect(self._show_uncertainty)
        self.workspace.arrangement.changed.connect(self._show_uncertainty)
        self.workspace.changed.connect(self.refresh)
        self.workspace.arrangement.changed.connect(self.refresh)
        remembered().changed.connect(self.workspace.configure)

    def build(self, *extra: QWidget, below: QWidget | None = None) -> None:
        """Lay the controls out, with those of one repair before the last row, and `below` the slice's state."""
        run = row(
            self.action("Detect", "Mark the artifacts in a mask that you can edit.", self.detect),
            self.action("Repair", "Show the results. Each slice is repaired when you look at it.", self.repair),
        )
        edit = row(
            self.action("Paint", "Add to the mask. Hold Space to pan; Ctrl+Z undoes.", lambda: self.edit("paint")),
            self.action("Erase", "Take lines out of the mask.", lambda: self.edit("erase")),
            self.action("Discard edits", "Go back to what was detected.", self.discard_edits),
        )
        field_tip = "Paint over what is no part of the scan. Nothing blue is repaired or measured."
        field = row(self.action("Edit field", field_tip, self.edit_field), self.share_button)
        finish = row(
            self.action("Check on my data", "Measure the repair on simulated artifacts in this image.", self.check),
            self.action("Figure…", "Save this view before and after, with a scale bar.", self.save_figure),
            self.action("Save results…", "Write the same files as a batch, with your edits.", self.save),
        )
        self.disable_while_busy(run, finish)
        view = row(self.uncertainty, self.view_button)
        image = labelled({"Image": self.image})
        tools = edit, field, row(self.snap, self.live), view, *extra
        self.lay_out(image, self.form, run, *tools, finish, self.flags, self.state, below or QWidget(), self.device)
        self.choose()

    def choose(self) -> None:
        self.workspace.choose(self.image.layer)

    def detect(self) -> None:
        self.with_session(lambda session: self.take_up(session.mask.layer), afresh=True)

    def repair(self) -> None:
        self.with_session(lambda session: self.workspace.compare())

    def edit(self, mode: str) -> None:
        self.with_session(lambda session: self.take_up(session.mask.layer, mode))

    def edit_field(self) -> None:
        self.with_session(lambda session: self.take_up(session.field.layer, "paint"))

    def share_field(self) -> None:
        self.with_session(lambda session: session.document.share_field(session.visible_slice()))

    def discard_edits(self) -> None:
        if (session := self.workspace.session) and dialogs.confirm(self, "Discard your edits? This cannot be undone."):
            session.commit()
            session.document.discard_edits()
            self.jobs.say("")

    def take_up(self, layer: Layer, mode: str | None = None) -> None:
        """Make one of the session's layers the active one, over the image that it belongs to."""
        if session := self.workspace.session:
            session.add_layers([layer])
            if self.workspace.arrangement.active and not self.workspace.arrangement.shows(layer):
                self.workspace.compare()
            session.select(layer, mode)

    def review(self, layer: Image, edits: Supplied, save: Save, then: Callable[[Session], object]) -> None:
        """Show a layer with its stored edits and its results, and hand every change of the edits to `save`."""

        def begin(session: Session) -> None:
            then(session)
            session.select(session.mask.layer)
            self.workspace.compare()

        self.image.layer = layer
        self.workspace.configure(self.form.settings)
        self.workspace.review(edits, save, begin)

    def toggle(self) -> None:
        if self.workspace.arrangement.active:
            self.workspace.arrangement.restore()
        else:
            self.workspace.compare()

    def check(self) -> None:
        self.with_session(self._check)

    def save(self) -> None:
        self.with_session(self._save)

    def save_figure(self) -> None:
        self.with_session(self._save_figure)

    def comparison(self, session: Session) -> Callable[[], Comparison]:
        """How any thread can make the figure's content, as it is now."""
        request = session.outputs.results.request(session.visible_slice())
        spacing, look = session.spacing[-2:], look_of(session.input.layer)
        return lambda: Comparison.of(request.run().chunk, spacing, look)

    def with_session(self, then: Callable[[Any], object], *, afresh: bool = False) -> None:
        self.workspace.configure(self.form.settings)
        self.workspace.open(then, afresh=afresh)

    def refresh(self) -> None:
        """Show the workspace's state."""
        session, arrangement = self.workspace.session, self.workspace.arrangement
        results = session.outputs if session else None
        self.device.setText(f"Device: {self.workspace.device or '…'}")
        self.state.setText(self.describe(session) if session else "")
        repaired = session.outputs.results.current(session.visible_slice()) if session else None
        self.flags.setText(f"Look closely: {'; '.join(repaired.flags)}." if repaired and repaired.flags else "")
        self.flags.setVisible(bool(self.flags.text()))
        self.share_button.setEnabled(bool(session and session.input.leading_shape))
        self.view_button.setText("Restore my view" if arrangement.active else "Side by side")
        self.view_button.setEnabled(arrangement.active or bool(results and results.layers))
        self.uncertainty.setEnabled(bool(results and "uncertainty" in results.layers))
        if session:
            session.mask.snapping, session.live = self.snap.isChecked(), self.live.isChecked()

    def describe(self, session: Session) -> str:
        mask, axis = session.document.plane("mask", session.visible_slice()), session.document.revision.surveyed.axis
        lines = mask.any(axis=1 if axis == "rows" else 0)
        said = [f"{lines.sum()} of {lines.size} {axis} are masked here ({lines.mean():.1%})."]
        if mask.all():
            said.append("Nothing is left to repair from, so this slice stays unchanged.")
        outputs = session.outputs
        if outputs.view_is_too_large:
            said.append("The stack is too large to show repaired across its slices. Save the results, and open those.")
        elif outputs.outdated:
            said.append("Repairing…" if outputs.worker.busy else "The result is not up to date: press Repair.")
        return " ".join(said)

    def on_closed(self) -> None:
        super().on_closed()
        self.workspace.close()

    def _show_uncertainty(self) -> None:
        overlay = self.workspace.session.outputs.layers.get("uncertainty") if self.workspace.session else None
        if overlay is not None and self.workspace.arrangement.shows(overlay):
            overlay.visible = overlay.colorbar.visible = self.uncertainty.isChecked()

    def _on_live_toggled(self, live: bool) -> None:
        self.refresh()
        if live and self.workspace.session:
            self.workspace.session.catch_up()

    def _check(self, session: Session) -> None:
        image, settings = session.input.scan.data, self.workspace.settings

        def work(job: Job) -> "Evaluation":
            from ..training.evaluate import evaluate

            return evaluate([image], settings, progress=job.progress)

        self.jobs.start("Checking", work, lambda evaluation: dialogs.show_evaluation(self, evaluation))

    def _save_figure(self, session: Session) -> None:
        compare = self.comparison(session)
        if path := dialogs.file_to_save(self, "Save the figure", "before-and-after.png"):

            def work(job: Job) -> None:
                from ..editing.figure import before_and_after, write_figure  # matplotlib is slow to import

                write_figure(before_and_after(compare()), path)

            self.jobs.start("Drawing", work, lambda _: self.jobs.say(f"Saved the figure to {path}."))

    def _save(self, session: Session) -> None:
        if folder := dialogs.folder(self, "Save the results in"):
            self._write(session, session.document.revision, folder, session.saved_edits.get(folder, frozenset()))

    def _write(self, session: Session, revision: Revision, folder: Path, replacing: frozenset[Any]) -> None:
        """Save a revision. Edits in the folder other than `replacing` are replaced only if the user agrees."""
        scan, settings = scan_of(session.chosen), self.workspace.settings

        def work(job: Job) -> Outcome | EditsInTheWay:
            try:
                return save_repair(
                    scan, folder, settings, revision.edits, replacing=replacing, progress=job.batch_progress
                )
            except EditsInTheWay as obstacle:
                return obstacle

        def report(outcome: Outcome | EditsInTheWay) -> None:
            if not isinstance(outcome, EditsInTheWay):
                session.saved_edits[folder] = outcome.edits
                session.keeper.note_saved(revision)
                self.jobs.say(f"Saved {outcome.item.name} in {folder}.")
            elif dialogs.confirm(self, str(outcome)):
                self._write(session, revision, folder, outcome.edits)
            else:
                self.jobs.say("Nothing was saved.")

        self.jobs.start("Saving", work, report)
