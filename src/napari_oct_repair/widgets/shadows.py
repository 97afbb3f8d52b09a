"""Plugins > OCT Repair > Repair B-scan shadows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ..editing.comparison import Comparison
from ..editing.document import Document
from ..editing.keeper import Keeper
from ..shadows.enface import Slab
from .controls import labelled, row
from .en_face import EnFaceView
from .membrane import MembraneEditor
from .repair import RepairWidget
from .session import INPUT, Session
from .source import InputLayer, look_of

SLAB_SETTINGS = ("slab_boundary", "slab_top", "slab_bottom")


class ShadowSession(Session):
    """A B-scan's session, which has a membrane too, and in a volume the view from above."""

    names = ("restored", "uncertainty", "flattened")
    view_settings = SLAB_SETTINGS

    def __init__(self, chosen: Layer, source: InputLayer, document: Document, keeper: Keeper) -> None:
        super().__init__(chosen, source, document, keeper)
        self.membrane = MembraneEditor(self, source, document)
        self.overlays[self.membrane.layer] = INPUT
        self.en_face: EnFaceView | None = None
        self.changed.connect(self.membrane.show)

    @property
    def layers(self) -> list[Layer]:
        return super().layers + (self.en_face.layers if self.en_face else [])

    @property
    def shows_en_face(self) -> bool:
        return self.en_face is not None and self.en_face.is_shown

    def show(self) -> None:
        super().show()
        self.add_layers([self.membrane.layer])

    def open_en_face(self, slab: Slab) -> EnFaceView:
        if not self.input.leading_shape:
            raise ValueError("An en-face view needs a volume, but this is a single B-scan.")
        if self.en_face is None:
            self.en_face = EnFaceView(self, self.input, self.document, slab)
            self.moved.connect(self.en_face.follow_input)
            self.en_face.changed.connect(self.changed)
            self.en_face.worker.failed.connect(self.failed)
        self.add_layers(self.en_face.layers)
        return self.en_face

    def close(self) -> None:
        super().close()
        if self.en_face:
            self.en_face.worker.cancel()

    def catch_up(self) -> None:
        super().catch_up()
        if self.en_face:
            self.en_face.update()


class ShadowWidget(RepairWidget):
    artifact = "shadows"
    session_type = ShadowSession

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        membrane_tip = "Drag the points onto Bruch's membrane. Orange crosses mark where it is unsure."
        en_face_tip = "Show the volume from above, before and after the repair."
        en_face = self.action("En-face view", en_face_tip, self.en_face)
        self.disable_while_busy(en_face)
        self.workspace.configured.connect(self._follow_slab)
        boundary, top, bottom = (self.form.controls[name].native for name in SLAB_SETTINGS)
        self.slab = labelled({"En-face slab": boundary, "Rows below it": row(top, bottom)})
        self.build(row(self.action("Edit membrane", membrane_tip, self.edit_membrane), en_face), self.slab)

    def refresh(self) -> None:
        super().refresh()
        self.slab.setVisible(self.image.layer is not None and self.image.layer.ndim > 2)

    def edit(self, mode: str) -> None:
        if view := self._view_from_above():
            self.with_session(lambda session: session.select(view.mask.layer, mode))
        else:
            super().edit(mode)

    def edit_membrane(self) -> None:
        self.with_session(lambda session: self.take_up(session.membrane.layer, "select"))

    def en_face(self) -> None:
        self.with_session(self._en_face)

    def describe(self, session: Session) -> str:
        if (view := self._view_from_above()) is None:
            return super().describe(session)
        pictures = view.pictures
        if not (outdated := pictures.outdated).any():
            return f"{pictures.masked.mean():.1%} of the A-lines are masked. Paint and Erase work on this view too."
        state = "being repaired…" if view.worker.busy else "not up to date."
        return f"{outdated.sum()} of {len(outdated)} slices are {state}"

    def comparison(self, session: Session) -> Callable[[], Comparison]:
        if (view := self._view_from_above()) is None:
            return super().comparison(session)
        if view.pictures.outdated.any():
            raise ValueError("The en-face view is not complete yet.")
        before, after = view.pictures.before.copy(), view.pictures.after.copy()
        spacing = session.spacing[-3], session.spacing[-1]
        return partial(Comparison, before, after, spacing, look_of(view.before), aspect=np.divide(*view.before.scale))

    def _view_from_above(self) -> EnFaceView | None:
        """The en-face view, if it is on show."""
        session = self.workspace.session
        return session.en_face if isinstance(session, ShadowSession) and session.shows_en_face else None

    def _en_face(self, session: ShadowSession) -> None:
        view = session.open_en_face(self.workspace.settings.slab)
        self.workspace.show([[view.before, view.mask.layer], [view.after]])
        self._follow_slab()

    def _follow_slab(self) -> None:
        session = self.workspace.session
        if isinstance(session, ShadowSession) and session.en_face:
            session.en_face.set_slab(self.workspace.settings.slab)
            session.en_face.update()
