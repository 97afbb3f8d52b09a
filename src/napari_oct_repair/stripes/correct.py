"""The stripe repair of a stack of angiograms."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Spacing, Stack
from ..deferred import Deferred
from ..learning.bands import Bands, map_bands
from ..learning.devices import download
from ..learning.model import Model
from ..lines import prefers_columns, turned
from ..progress import Progress, silent
from ..repair import Chunk, Measures, Repair, Task
from ..stream import ALL, Slices
from ..supplied import NOTHING, Supplied
from .detail import lost_detail
from .detect import flag_rows, runs_along_columns
from .masks import VesselMasks
from .measures import measure_chunk
from .result import StripeResult
from .settings import StripeSettings


class StripeSurvey(NamedTuple):
    axis: str
    scores: np.ndarray  # (slices, lines)


class StripeRepair(Repair[StripeResult]):
    settings: StripeSettings
    _survey: StripeSurvey | None = None

    def __init__(self, stack: Stack, settings: StripeSettings, model: Model, supplied: Supplied = NOTHING) -> None:
        super().__init__(stack, settings, model, supplied)
        self.masks = VesselMasks(self.stream, settings, model)

    @property
    def axis(self) -> str:
        return self.survey().axis if self.settings.axis == "auto" else self.settings.axis

    def survey(self, progress: Progress = silent) -> StripeSurvey:
        if self._survey is None:
            axes = ["rows", "columns"] if self.settings.axis == "auto" else [self.settings.axis]

            def score(slices: Slices) -> list[np.ndarray]:
                return [download(self.model.detector(turned(slices.images, axis)).sigmoid()) for axis in axes]

            chunks = zip(*self.stream.map(score, progress=progress), strict=True)
            surveys = [StripeSurvey(axis, np.concatenate(scores)) for axis, scores in zip(axes, chunks, strict=True)]
            self._survey = surveys[len(surveys) > 1 and runs_along_columns(surveys[0].scores, surveys[1].scores)]
        return self._survey

    def found(self) -> dict[str, Any]:
        return {"axis": self.axis, "threshold": self.masks.threshold}

    def vessel_mask(self, span: slice = ALL) -> np.ndarray:
        """The vessel mask of the slices in `span`, uncorrected."""
        return np.concatenate(
            list(self.stream.map(lambda slices: download(self.masks.margin(slices.images) > 0), span))
        )

    def measure(self, chunk: Chunk[StripeResult], spacing: Spacing) -> list[Measures]:
        slices = zip(super().measure(chunk, spacing), measure_chunk(self, chunk, spacing), strict=True)
        return [common | vessels.columns() for common, vessels in slices]

    def _flag(self, span: slice, sensitivity: float) -> np.ndarray:
        return flag_rows(self.survey().scores[span], sensitivity)

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        return turned(flags[..., None], self.axis).expand(-1, *self.stack.shape[1:])

    def _restore(self, task: Task) -> StripeResult:
        images = task.images
        masks = {axis: part for axis, part in self._split(task.mask).items() if part.any()}
        restored, error, detail = images.clone(), torch.zeros_like(images), torch.zeros_like(images)
        for axis, part in masks.items():
            source = images
            if len(masks) > 1:  # rows are repaired without the striped columns, and those then with the repaired rows
                source = images.masked_fill(masks["columns"], torch.nan) if axis == "rows" else restored.clone()
            self._restore_rows(*(turned(plane, axis) for plane in (source, part, restored, error, detail)))

        given = None if self.supplied.vessels is None else self.stream.upload_mask(self.supplied.vessels, task.span)
        vessels = self.masks.corrected(images, restored, error, masks, given) > 0
        is_detected = self.supplied.mask is None or self.settings.axis != "auto"
        axis = self.axis if is_detected else "columns" if prefers_columns(task.mask.any(0)) else "rows"
        return StripeResult(
            # The detail is part noise, so it comes after the vessel mask and counts as error.
            **task.planes(restored.add_(detail), error.hypot_(detail)),
            axis=axis,
            vessels=download(vessels),
            threshold=self.masks.threshold,
            _findings=Deferred.of([{} for _ in images]),
        )

    def _restore_rows(self, images: Tensor, mask: Tensor, *outputs: Tensor) -> None:
        def restore(bands: Bands) -> tuple[Tensor, Tensor, Tensor]:
            damaged, defects = bands.cut(images), bands.cut(mask)
            restored, error = self.model.restorer(damaged, defects, bands.present)
            return restored, error, lost_detail(damaged, defects, restored, error, self.settings.detail)

        map_bands(restore, mask, outputs)

    def _split(self, mask: Tensor) -> dict[str, Tensor]:
        """The parts of a mask to repair as rows and as columns. A slice can have stripes of both kinds."""
        if self.settings.axis != "auto":
            return {self.settings.axis: mask}
        whole_rows, whole_columns = mask.all(2, keepdim=True), mask.all(1, keepdim=True)
        columns = mask & (whole_columns | prefers_columns(mask & ~whole_rows)[:, None, None] & ~whole_rows)
        return {"rows": mask & ~columns, "columns": columns}


REPAIR = StripeRepair
