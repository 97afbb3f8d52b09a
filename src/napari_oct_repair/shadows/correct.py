"""The shadow repair of a stack of B-scans."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..damage import UNUSABLE, Concerns
from ..deferred import Deferred
from ..progress import Progress, silent
from ..repair import Repair, Task
from ..stream import Slices
from ..supplied import Supplied
from .corrections import SAME_ROW, carry
from .display import Tone
from .enface import Slab
from .flatten import flat_frame
from .profiles import SLABS, profiles
from .restore import brighten, inpaint
from .result import ShadowResult
from .settings import ShadowSettings
from .survey import SURE, ShadowSurvey, flag_lines, survey_scans, whole_shadows
from .volume import FEWEST_SLICES, Volume

MOST_UNSURE = 0.2  # of the A-lines


class ShadowRepair(Repair[ShadowResult]):
    """Its lines along the scans are (slices, A-lines), in the input's rows."""

    settings: ShadowSettings
    _volume: Volume | None = None

    @property
    def axis(self) -> str:
        return "columns"

    @property
    def surface(self) -> np.ndarray:
        return self.survey().surface.numpy()

    @property
    def found_membrane(self) -> np.ndarray:
        return self.survey().membrane.numpy()

    @cached_property
    def membrane(self) -> np.ndarray:
        """The user's where they gave one, carried between their slices, and elsewhere the one found."""
        if self._given is None:
            return self.found_membrane
        if not np.isnan(self._given).any():
            return self._given
        return carry(self.found_membrane, self._given, self._guided().is_linked)

    @cached_property
    def unsure(self) -> np.ndarray:
        """Where the membrane is interpolated or in doubt, and the user has not moved it."""
        return (self.survey().certainty.numpy() <= SURE) & (np.abs(self.membrane - self.found_membrane) <= SAME_ROW)

    @cached_property
    def flat_frame(self) -> tuple[int, int]:
        """The membrane's row in the flattened slices, and their height.

        Unless the user gave every slice's membrane it is made for the one found, so a correction moves no other slice.
        """
        is_own = self._given is not None and (not np.isnan(self._given).any() or np.isnan(self.found_membrane).all())
        return flat_frame(self.membrane if is_own else self.found_membrane, self.stack.shape[1])

    def survey(self, progress: Progress = silent) -> ShadowSurvey:
        return self._guided(progress).survey

    def found(self) -> dict[str, Any]:
        return {"flattened_membrane_row": self.flat_frame[0]}

    def en_face(self, span: slice, slab: Slab) -> np.ndarray:
        """The view from above of the slices in `span`, as they are before the repair."""
        surface, membrane = self.surface, self.membrane

        def view(slices: Slices) -> np.ndarray:
            field = ~slices.images.isnan().cpu().numpy()
            return slab.mean(slices.pixels, field, surface[slices.span], membrane[slices.span])

        return np.concatenate(list(self.stream.map(view, span)))

    def _guided(self, progress: Progress = silent) -> Volume:
        def read(slices: Slices) -> list[Tensor]:
            scans = Tone.of(slices.images).compress(slices.images)
            survey = survey_scans(scans, self.model.anatomy)
            if self.stack.shape[0] < FEWEST_SLICES:
                brightness = torch.full((len(scans), SLABS, scans.shape[2]), torch.nan)
            else:
                brightness, _ = profiles(scans, survey.surface, survey.membrane)
            return [field.cpu() for field in (*survey, brightness)]

        if self._volume is None:
            *alone, brightness = map(torch.cat, zip(*self.stream.map(read, progress=progress), strict=True))
            self._volume = Volume.of(ShadowSurvey(*alone), brightness)
        return self._volume

    def _supply(self, supplied: Supplied) -> None:
        super()._supply(supplied)
        self._given = None if supplied.membrane is None else self._check_membrane(supplied.membrane)
        for cached in ("membrane", "unsure", "flat_frame"):
            vars(self).pop(cached, None)

    def _detected(self, span: slice, sensitivity: float) -> Tensor:
        flags = flag_lines(whole_shadows(self.survey().shadow[span]), sensitivity)
        return self._spread(span, flags.to(self.device))

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        survey = self.survey().of(span)
        start = survey.start(torch.from_numpy(self.membrane[span])).to(flags.device)[:, None]
        row = torch.arange(self.stack.shape[1], device=flags.device)[:, None]
        is_above = torch.where(survey.is_upside_down.to(flags.device)[:, None, None], row > start, row < start)
        return flags[:, None] & ~is_above

    def _restore(self, task: Task) -> ShadowResult:
        span, slab = task.span, self.settings.slab
        tone = Tone.of(task.images)
        shown = tone.compress(task.images)
        if self.settings.method == "dictionary":
            membrane = torch.from_numpy(self.membrane[span]).to(self.device)
            restored, error = inpaint(shown, task.mask, membrane, self.model.inpainter), None
        else:
            restored, error = brighten(shown, task.mask, self.model.restorer)
            if self.stack.shape[0] >= FEWEST_SLICES and task.mask.any():
                restored = self._guided().level(span, shown, restored, task.mask)
            error = tone.expand_error(restored, error)
        return ShadowResult(
            **task.planes(tone.expand(restored), error),
            axis=self.axis,
            slab=slab,
            _surface=Deferred(lambda: self.surface[span].copy()),
            _membrane=Deferred(lambda: self.membrane[span].copy()),
            _unsure=Deferred(lambda: self.unsure[span].copy()),
            _flat_frame=Deferred(lambda: self.flat_frame),
            _en_face_before=Deferred(lambda: self.en_face(span, slab)),
            _findings=Deferred(lambda: self._concerns(span)),
        )

    def _concerns(self, span: slice) -> list[Concerns]:
        return [
            {"no retina": UNUSABLE * float(np.isnan(line).all()), "unsure membrane": float(unsure.mean()) / MOST_UNSURE}
            for line, unsure in zip(self.membrane[span], self.unsure[span], strict=True)
        ]

    def _check_membrane(self, membrane: Any) -> np.ndarray:
        count, height, width = self.stack.shape
        rows = np.array(membrane, np.float32)
        if rows.shape not in ((width,), (count, width)):
            raise ValueError(f"the membrane has shape {rows.shape}, but needs one row for each of {width} columns")
        if (np.abs(rows - height / 2) > 1.5 * height).any():
            raise ValueError(f"the membrane must be in rows of the image, which has {height}")
        return np.broadcast_to(rows, (count, width)).copy()


REPAIR = ShadowRepair
