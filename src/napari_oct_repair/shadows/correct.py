"""The shadow repair of a stack of B-scans."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..deferred import Deferred
from ..learning.bands import Bands, map_bands
from ..progress import Progress, silent
from ..repair import Repair, Task
from ..supplied import Supplied
from .detect import ShadowSurvey, flag_lines, survey_scans
from .flatten import flat_frame
from .membrane import steady
from .multiscale import BAND_HEIGHT
from .result import ShadowResult
from .settings import ShadowSettings
from .wedges import between, without_wedges


class ShadowRepair(Repair[ShadowResult]):
    settings: ShadowSettings
    _survey: ShadowSurvey | None = None

    @property
    def axis(self) -> str:
        return "columns"

    @cached_property
    def membrane(self) -> np.ndarray:
        """(slices, A-lines): the user's where they gave one, and the one found elsewhere."""
        if self._given is None:
            return self.survey().membrane
        missing = np.isnan(self._given)
        return np.where(missing, self.survey().membrane, self._given) if missing.any() else self._given

    @cached_property
    def flat_frame(self) -> tuple[int, int]:
        """The membrane's row in the flattened slices, and their height."""
        return flat_frame(self.membrane, self.stack.shape[1])

    def survey(self, progress: Progress = silent) -> ShadowSurvey:
        if self._survey is None:
            chunks = self.stream.map(lambda slices: survey_scans(slices.images, self.model.anatomy), progress=progress)
            whole = ShadowSurvey(*(np.concatenate(field, dtype=np.float32) for field in zip(*chunks, strict=True)))
            self._survey = whole._replace(membrane=steady(torch.from_numpy(whole.membrane)).numpy())
        return self._survey

    def found(self) -> dict[str, Any]:
        return {"flattened_membrane_row": self.flat_frame[0]}

    def _supply(self, supplied: Supplied) -> None:
        super()._supply(supplied)
        self._given = None if supplied.membrane is None else self._check_membrane(supplied.membrane)
        for cached in ("membrane", "flat_frame"):
            vars(self).pop(cached, None)

    def _flag(self, span: slice, sensitivity: float) -> np.ndarray:
        return flag_lines(self.survey().scores[span], sensitivity)

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        survey = ShadowSurvey(*(field[span] for field in self.survey()))
        start = np.nan_to_num(survey.start(self.membrane[span]))
        first = torch.from_numpy(np.maximum(np.ceil(start), survey.first)).to(flags.device)
        return between(first, torch.from_numpy(survey.stop).to(flags.device) * flags, self.stack.shape[1])

    def _restore(self, task: Task) -> ShadowResult:
        images, mask, span, is_dictionary = task.images, task.mask, task.span, self.settings.method == "dictionary"
        membrane = torch.from_numpy(self.membrane[span]).to(self.device) if is_dictionary else None

        def restore(bands: Bands) -> list[Tensor]:
            given, defects = bands.cut(images.mT), bands.cut(mask.mT)
            tissue = without_wedges(given.mT, defects.any(2) | bands.outside).mT
            is_wedge = tissue.isnan()
            if membrane is not None:
                inpainted = self.model.inpainter.restore(tissue, defects, membrane[bands.slices, bands.lines])
                return [torch.where(is_wedge, given, inpainted)]
            restored, error = self.model.restorer(tissue, defects, bands.present)
            return [torch.where(is_wedge, given, restored), error.masked_fill(is_wedge, 0)]

        restored, error = images.clone(), None if is_dictionary else torch.zeros_like(images)
        outputs = [output.mT for output in (restored, error) if output is not None]
        map_bands(restore, mask.mT, outputs, BAND_HEIGHT * is_dictionary)
        return ShadowResult(
            **task.planes(restored, error),
            axis=self.axis,
            _membrane=Deferred(lambda: self.membrane[span].copy()),
            _flat_frame=Deferred(lambda: self.flat_frame),
            _findings=Deferred.of([{} for _ in images]),
        )

    def _check_membrane(self, membrane: Any) -> np.ndarray:
        count, height, width = self.stack.shape
        rows = np.array(membrane, np.float32)
        if rows.shape not in ((width,), (count, width)):
            raise ValueError(f"the membrane has shape {rows.shape}, but needs one row for each of {width} columns")
        if (np.abs(rows - height / 2) > 1.5 * height).any():
            raise ValueError(f"the membrane must be in rows of the image, which has {height}")
        return np.broadcast_to(rows, (count, width)).copy()


REPAIR = ShadowRepair
