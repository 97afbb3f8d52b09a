"""Plugins > OCT Repair > Repair B-scan shadows."""

import numpy as np
from napari import Viewer
from napari.layers import Image

from ..plugin.calibration import spacing_of
from .controls import row
from .jobs import Job
from .outputs import Answer
from .repair import RepairWidget
from .session import ShadowSession
from .source import own


class ShadowWidget(RepairWidget):
    artifact = "shadows"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        membrane_tip = "Drag the points onto Bruch's membrane. Delete wrong points to bridge a stretch."
        en_face = self.action("En-face view", "Show the volume from above, before and after the repair.", self.en_face)
        self.disable_while_busy(en_face)
        self.build(row(self.action("Edit membrane", membrane_tip, self.edit_membrane), en_face))

    def edit_membrane(self) -> None:
        self.with_session(lambda session: session.select(session.membrane.layer, "select"))

    def en_face(self) -> None:
        self.with_session(self._en_face)

    def _en_face(self, session: ShadowSession) -> None:
        source, membrane = session.source, session.repair.membrane
        if not source.leading_shape:
            raise ValueError("An en-face view needs a volume, but this is a single B-scan.")
        request = session.request(slice(0, len(membrane))) if session.outdated.any() else None

        def work(job: Job) -> tuple[Answer | None, dict[str, np.ndarray]]:
            from ..shadows.enface import en_face

            answer = request.run(job.progress) if request else None
            restored = (answer or session.outputs).arrays["restored"]
            return answer, {"before": en_face(source.stack, membrane), "after": en_face(restored, membrane)}

        def show(made: tuple[Answer | None, dict[str, np.ndarray]]) -> None:
            answer, views = made
            if answer:
                session.outputs.write(answer)
            _draw(session, views)
            session.add_layers(list(session.en_face.values()))
            self.workspace.arrangement.show([[layer] for layer in session.en_face.values()])

        self.jobs.start("Projecting", work, show)


def _draw(session: ShadowSession, views: dict[str, np.ndarray]) -> None:
    source = session.source
    for when, view in views.items():
        data = source.unfold(view)
        if when not in session.en_face:
            keywords = source.derived(f"en face, {when}", (*range(len(source.leading_shape)), -1))
            if spacing_of(source.layer)[-3] is None:  # a few dozen slices would be a thin strip, so show a square
                keywords["scale"][-2] = keywords["scale"][-1] * data.shape[-1] / data.shape[-2]
            session.en_face[when] = own(Image(data, rgb=False, visible=False, **keywords))
        session.en_face[when].data = data
    low, high = np.nanpercentile(views["before"], (0.5, 99.5))
    for layer in session.en_face.values():
        layer.contrast_limits = low, high if high > low else low + 1
