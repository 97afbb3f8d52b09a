"""Runs one widget's sessions: opens them, repairs in the background and keeps the preview current."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import QObject, QTimer, Signal

from ..arrays import Stack
from ..batch.job import projected
from ..files import Scan
from ..settings import Settings
from .jobs import Job, JobPanel
from .outputs import Answer
from .session import Session, ShadowSession
from .side_by_side import SideBySide
from .source import Source, scan_of

if TYPE_CHECKING:
    from ..repair import Repair

SETTLE_MS = 300


class Workspace(QObject):
    """The state behind a repair widget. The widget sets its attributes, and shows it when it has `changed`."""

    changed = Signal()

    def __init__(self, viewer: Viewer, jobs: JobPanel, settings: Settings) -> None:
        super().__init__(jobs)  # so that its timers end with the window
        self.viewer, self.jobs, self.settings = viewer, jobs, settings
        self.arrangement = SideBySide.of(viewer)
        self.layer: Image | None = None
        self.vessel_layer: Layer | None = None
        self.live = True
        self.device = ""
        self._sessions: dict[Layer, Session] = {}
        self._opened_with: dict[Layer, object] = {}
        self._stroke_waits = False
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._catch_up)
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.preview)  # outside napari's events
        jobs.succeeded.connect(self._soon.start)
        viewer.layers.events.removed.connect(self._on_layer_removed)
        viewer.dims.events.point.connect(self._on_slice_changed)
        self._warm_up()

    @property
    def session(self) -> Session | None:
        return self._sessions.get(self.layer)

    def choose(self, layer: Image | None, vessel_layer: Layer | None = None) -> None:
        if layer is not self.layer:
            self._leave()
        self.layer, self.vessel_layer = layer, vessel_layer
        self._settle.start()
        self.changed.emit()

    def configure(self, settings: Settings) -> None:
        if settings.artifact == self.settings.artifact:
            self.device = self.device if settings.device == self.settings.device else ""
            self.settings = settings
            self._follow_sensitivity()
            self.preview()
            self._settle.start()

    def open(self, then: Callable[[Session], object], *, afresh: bool = False) -> None:
        """Call `then` with the chosen layer's session, after a survey if there is none for these settings."""
        layer, settings, key = self.chosen_layer(), self.settings, self._key()
        self._settle.stop()  # or it would start again what the user cancels
        if self._is_open() and not afresh:
            self._hand_over(self._sessions[layer], then)
            return
        source = Source(layer)
        if getattr(settings, "projection", "none") == "none":
            source.check_displayed(self.viewer)

        def work(job: Job) -> tuple[str, Scan, "Repair"]:
            from ..api import open_repair, warm_up

            device = warm_up(settings)
            scan = projected(source.scan, settings, job.progress)
            repair = open_repair(scan.data, settings)
            repair.survey(job.progress)
            getattr(repair, "threshold", None)  # estimated on first use, which must not be on the GUI thread
            return device, scan, repair

        def adopt(opened: tuple[str, Scan, "Repair"]) -> None:
            self.device, scan, repair = opened
            session = self._adopt(source, None if scan is source.scan else scan.data, repair)
            self._opened_with[layer] = key
            self._hand_over(session, then)

        self.jobs.start("Detecting", work, adopt)

    def repair(self, session: Session) -> None:
        request = session.request(slice(0, session.source.stack.shape[0]))

        def show(answer: Answer) -> None:
            session.outputs.write(answer)
            self.arrange()

        self.jobs.start("Repairing", lambda job: request.run(job.progress), show)

    def preview(self, *, force: bool = False) -> None:
        """Bring the visible slice up to date, if that is wanted and the worker is free."""
        session = self.session
        wanted = force or (session and self.live and (session.outputs.layers or self._stroke_waits))
        if session and wanted and self._is_open() and not self.jobs.busy and (request := session.preview_request()):
            self._stroke_waits = False

            def show(answer: Answer) -> None:
                known = set(session.outputs.layers)
                session.outputs.write(answer)
                if set(session.outputs.layers) - known:
                    self.arrange()

            self.jobs.start("", lambda job: request.run(job.progress), show)
        self.changed.emit()

    def arrange(self) -> None:
        if (session := self.session) and session.outputs.layers:
            session.add_layers(list(session.outputs.layers.values()))
            self.arrangement.show(session.cells)
            self.changed.emit()

    def chosen_layer(self) -> Image:
        if self.layer is None:
            raise ValueError("Open an image first. File > Open Sample > OCT Repair has some.")
        return self.layer

    def close(self) -> None:
        self._leave()
        for layer in list(self._sessions):
            self._drop(layer)
        self._settle.blockSignals(True)

    def _key(self) -> object:
        return replace(self.settings, sensitivity=0), self.vessel_layer

    def _is_open(self) -> bool:
        return self._opened_with.get(self.layer) == self._key()

    def _adopt(self, source: Source, projection: np.ndarray | None, repair: Any) -> Session:
        layer, session = source.layer, self.session
        if projection is not None:
            source = source.projected(projection, repair.settings.projection_axis, session and session.source.layer)
        vessels = self._vessels(source)
        if session and not session.source.is_like(source):
            self._leave()
            for old in session.layers:
                old.visible = False
            self._drop(layer)
            session = None
        if session is None:
            kind = ShadowSession if self.settings.artifact == "shadows" else Session
            session = self._sessions[layer] = kind(self.viewer, source, repair)
            session.edited.connect(self._on_edited)
            session.mask.settled.connect(self.changed)
            layer.events.data.connect(self._on_pixels_replaced)
        session.source = source
        session.use(repair, vessels)
        return session

    def _vessels(self, source: Source) -> Stack | None:
        if self.vessel_layer is None:
            return None
        vessels = scan_of(self.vessel_layer)
        if vessels.stack.shape != source.stack.shape:
            shapes = vessels.data.shape, source.scan.data.shape
            raise ValueError("The vessel mask has shape {}, but the image has shape {}.".format(*shapes))
        return vessels.stack

    def _hand_over(self, session: Session, then: Callable[[Session], object]) -> None:
        self._follow_sensitivity()
        session.add_layers([session.source.layer, *session.editable_layers])
        then(session)
        self.changed.emit()

    def _follow_sensitivity(self) -> None:
        if self.session and self.session.sensitivity != self.settings.sensitivity:
            self.session.detect(self.settings.sensitivity)

    def _warm_up(self) -> None:
        settings = self.settings

        def work(job: Job) -> str:
            from ..api import warm_up

            return warm_up(settings)

        def show(device: str) -> None:
            self.device = device
            self.changed.emit()

        self.jobs.start("", work, show)

    def _catch_up(self) -> None:
        """Act on settings that have stopped changing."""
        if self.jobs.busy:
            self._settle.start()
        elif self.session and not self._is_open():
            with self.jobs.reporting():
                self.open(lambda session: None)
        elif self.session:
            self._follow_sensitivity()
            self.preview()
        else:
            self._warm_up()

    def _leave(self) -> None:
        if self.layer is not None:
            self.jobs.cancel()
        self._stroke_waits = False
        if self.session:
            self.arrangement.restore()

    def _drop(self, layer: Layer) -> None:
        self._sessions.pop(layer).close()
        self._opened_with.pop(layer, None)
        layer.events.data.disconnect(self._on_pixels_replaced)

    def _on_edited(self) -> None:
        self._stroke_waits = True
        self._soon.start()

    def _on_slice_changed(self) -> None:
        if self.session:
            self.session.on_slice_changed()
            self._soon.start()

    def _on_pixels_replaced(self, event: Any) -> None:
        self._opened_with.pop(event.source, None)
        self._settle.start()

    def _on_layer_removed(self, event: Any) -> None:
        for layer, session in list(self._sessions.items()):
            if event.value is layer:
                self._drop(layer)
            elif event.value is session.mask.layer:  # deleting the mask is a way to start over
                session.mask.forget_edits()
