"""Opens a widget's sessions, keeps them on its settings, and arranges their layers."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer, Signal

from ..artifacts import warm_up
from ..editing.document import Document
from ..editing.drafts import Draft
from ..editing.keeper import Keeper
from ..editing.opening import survey, survey_with_edits
from ..editing.revision import Revision
from ..files import Scan
from ..files.projected import projected
from ..settings import Settings
from ..supplied import Supplied
from . import remembered
from .jobs import Job, JobPanel
from .session import Session, open_sessions
from .side_by_side import SideBySide
from .source import InputLayer

SETTLE_MS = 300
READ_SHARE = 0.1  # of the progress bar, for each pass that only reads

Save = Callable[[Supplied], object]


class Workspace(QObject):
    """The state behind a repair widget, which shows it whenever it has `changed`."""

    changed = Signal()
    configured = Signal()

    def __init__(self, viewer: Viewer, jobs: JobPanel, session_type: type[Session], settings: Settings) -> None:
        super().__init__(jobs)  # so that its timers end with the window
        self.viewer, self.jobs, self._session_type = viewer, jobs, session_type
        self.settings: Any = settings
        self.arrangement = SideBySide.of(viewer)
        self.layer: Image | None = None
        self.device = ""
        self._followed: Session | None = None
        self._comparison_waits = False
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._catch_up)
        self._compare_soon = QTimer(self, singleShot=True, interval=0, timeout=self.compare)  # outside napari's events
        self._warm_up()

    @property
    def session(self) -> Session | None:
        ours = (one for one in open_sessions if type(one) is self._session_type)
        return next((one for one in ours if one.chosen is self.layer), None)

    def choose(self, layer: Image | None) -> None:
        if layer is not self.layer:
            self._leave()
        self.layer = layer
        self._follow(self.session)
        self._follow_sensitivity()
        self._settle.start()
        self.changed.emit()

    def configure(self, settings: Settings) -> None:
        if settings.artifact == self.settings.artifact:
            self.device = self.device if settings.device == self.settings.device else ""
            self.settings = settings
            self._follow_sensitivity()
            self._settle.start()
            self.configured.emit()

    def open(self, then: Callable[[Session], object], *, afresh: bool = False) -> None:
        """Call `then` with the chosen layer's session, after a survey if there is none for these settings."""
        self._settle.stop()  # or it would start again what the user cancels
        if (session := self.session) and self._is_surveyed(session) and not afresh:
            self._hand_over(session, then)
        else:
            self._survey(then)

    def review(self, edits: Supplied, save: Save, then: Callable[[Session], object]) -> None:
        """Open the chosen layer with stored edits. From now on each change of them goes to `save`."""
        self._settle.stop()
        if self.session:
            self.session.close()
        self._survey(then, edits, save)

    def compare(self) -> None:
        """Show the results side by side, as soon as there are any."""
        session = self.session
        self._comparison_waits = session is not None and not session.outputs.layers
        if session and not self._comparison_waits:
            session.add_layers([session.input.layer, *session.outputs.layers.values()])
            self.show(session.cells)

    def show(self, cells: list[list[Layer]]) -> None:
        self._comparison_waits = False
        self.arrangement.show(cells)
        self.changed.emit()

    def chosen_layer(self) -> Image:
        if self.layer is None:
            raise ValueError("Open an image first. File > Open Sample > OCT Repair has some.")
        return self.layer

    def close(self) -> None:
        """Its sessions go on without it, and the next widget takes them up."""
        self._leave()
        if self.session:
            self.session.live = True
        self._follow(None)
        self.layer = None
        self._settle.blockSignals(True)

    def _survey(
        self, then: Callable[[Session], object], edits: Supplied | None = None, save: Save | None = None
    ) -> None:
        source, settings, session = InputLayer(self.viewer, self.chosen_layer()), self.settings, self.session
        if settings.wanted_projection is None:
            source.check_displayed()
        at_hand = {session.keeper.draft: session.document.revision.corrections} if session else {}
        folder = remembered.config_folder() / "drafts"

        def work(job: Job) -> tuple[str, Draft, Scan, Revision]:
            device = warm_up(settings)
            draft = Draft.of(source.scan, settings, folder, job.stage(0, READ_SHARE))
            scan = projected(source.scan, settings, job.stage(READ_SHARE, 1))
            if edits is not None:
                return device, draft, scan, survey_with_edits(scan.stack, settings, edits, job.stage(READ_SHARE, 1))
            corrections = at_hand[draft] if draft in at_hand else draft.read()
            return device, draft, scan, survey(scan.stack, settings, corrections, job.stage(READ_SHARE, 1))

        def adopt(opened: tuple[str, Draft, Scan, Revision]) -> None:
            self.device, draft, scan, revision = opened
            self._hand_over(self._adopt(source, scan, revision, draft, save), then)

        self.jobs.start("Detecting", work, adopt)

    def _adopt(self, source: InputLayer, scan: Scan, revision: Revision, draft: Draft, save: Save | None) -> Session:
        """The session for a new survey: the present one if its pixels are the same, and else a new one."""
        session, chosen = self.session, source.layer
        if session and (session.keeper.draft != draft or (scan is source.scan and session.input.shape != source.shape)):
            if session.document.revision.corrections:
                self.jobs.say("Your edits were made for other pixels. They are set aside until those are back.")
            self._leave()
            session.close()
            session = None
        if scan is not source.scan:
            axis = revision.surveyed.settings.wanted_projection.axis  # type: ignore[union-attr]
            source = source.projected(scan, axis, session.input if session else None)
        if session:
            session.input, session.has_new_pixels = source, False
            session.document.use(revision)
            return session
        if revision.corrections and save is None:
            self.jobs.say("Your unsaved edits of this scan are back. Discard edits drops them.")
        document = Document(revision)
        session = self._session_type(chosen, source, document, Keeper(document, draft, save))
        self._follow(session)
        return session

    def _is_surveyed(self, session: Session) -> bool:
        settings = asdict(session.document.revision.surveyed.settings)
        differing = {name for name, value in asdict(self.settings).items() if value != settings[name]}
        is_outdated = session.has_new_pixels or session.document.needs_survey
        return not is_outdated and differing <= {"sensitivity", *session.view_settings}

    def _hand_over(self, session: Session, then: Callable[[Session], object]) -> None:
        self._follow_sensitivity()
        session.show()
        then(session)
        self.changed.emit()

    def _follow(self, session: Session | None) -> None:
        """Listen to this session, and to no other."""

        def connections(one: Session | None) -> list[tuple[Any, Any]]:
            if one is None:
                return []
            return [
                (one.changed, self.changed),
                (one.failed, self.jobs.complain),
                (one.layers_changed, self._on_layers_changed),
                (one.edited, self._on_edited),
                (one.pixels_replaced, self._on_pixels_replaced),
            ]

        for signal, slot in connections(self._followed):
            signal.disconnect(slot)
        for signal, slot in connections(session):
            signal.connect(slot)
        self._followed = session

    def _follow_sensitivity(self) -> None:
        if self.session:
            self.session.document.set_sensitivity(self.settings.sensitivity)

    def _warm_up(self) -> None:
        settings = self.settings

        def show(device: str) -> None:
            self.device = device
            self.changed.emit()

        self.jobs.start("", lambda job: warm_up(settings), show)

    def _catch_up(self) -> None:
        """Act on settings, pixels or a field that have stopped changing."""
        if self.jobs.busy:
            self._settle.start()
        elif self.session and not self._is_surveyed(self.session):
            with self.jobs.reporting():
                self.open(lambda session: None)
        elif not self.device:
            self._warm_up()

    def _leave(self) -> None:
        if self.layer is not None:
            self.jobs.cancel()
        self._comparison_waits = False
        if self._followed:
            self.arrangement.restore()

    def _on_layers_changed(self) -> None:
        if self.session and (self._comparison_waits or self.arrangement.shows(self.session.input.layer)):
            self.compare()

    def _on_pixels_replaced(self) -> None:
        self._settle.start()

    def _on_edited(self) -> None:
        if (session := self.session) is None:
            return
        was_compared = any(layer in self.viewer.layers for layer in session.outputs.layers.values())
        if session.live and not (was_compared or self.arrangement.active):
            self._compare_soon.start()
        if session.document.needs_survey:
            self._settle.start()
