"""The stripe repair of a stack of angiograms."""

from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..learning.bands import Bands, map_bands
from ..learning.devices import download, upload
from ..lines import prefers_columns
from ..progress import Progress, silent
from ..repair import WHOLE, Arrays, Region, Repair
from ..results import StripeResult
from ..settings import StripeSettings
from .detail import lost_detail
from .detect import flag_rows, runs_along_columns
from .segmenter import Evidence
from .vessels import estimate_thresholds, fill_level, reach, vessel_contrast

_THRESHOLD_SLICES = 16


class Survey(NamedTuple):
    axis: str
    scores: np.ndarray  # (slices, lines)


class StripeRepair(Repair):
    settings: StripeSettings
    _survey: Survey | None = None

    @property
    def axis(self) -> str:
        return self.survey().axis if self.settings.axis == "auto" else self.settings.axis

    @cached_property
    def threshold(self) -> float:
        """One vessel threshold for the whole stack, so that its densities compare."""
        if self.settings.threshold is not None:
            return float(self.settings.threshold)
        count, found = self.stack.shape[0], []
        # Golden-ratio steps spread evenly over the stack, and go on past blank frames.
        for index in np.argsort(np.arange(count) * 0.6180339887 % 1).tolist():
            estimate = float(estimate_thresholds(upload(np.asarray(self.stack[index : index + 1]), self.device)))
            found += [estimate] if estimate > 0 else []
            if len(found) == _THRESHOLD_SLICES:
                break
        return float(np.median(found)) if found else 0.0

    @torch.inference_mode()
    def survey(self, progress: Progress = silent) -> Survey:
        if self._survey is None:
            axes = ["rows", "columns"] if self.settings.axis == "auto" else [self.settings.axis]
            scores: dict[str, list[np.ndarray]] = {axis: [] for axis in axes}
            for _, _, images in self._chunks(slice(None), progress):
                for axis in axes:
                    scores[axis].append(download(self.model.detector.scores(_turn(images, axis))))
            surveys = [Survey(axis, np.concatenate(chunks)) for axis, chunks in scores.items()]
            self._survey = surveys[len(surveys) > 1 and runs_along_columns(surveys[0].scores, surveys[1].scores)]
        return self._survey

    def vessel_mask(self, span: slice) -> np.ndarray:
        """The vessel mask of the slices in `span`, uncorrected."""
        chunks = self._chunks(span, silent)
        return np.concatenate([download(self._margin(images, images, WHOLE) > 0) for _, _, images in chunks])

    def repair(self, span: slice, mask: Any = None, vessels: Any = None, progress: Progress = silent) -> StripeResult:
        out = self._run(span, mask, vessels, progress)
        is_columns = mask is not None and self._line_direction(np.logical_or.reduce(out["defects"])) == 0
        axis = self.axis if mask is None else "columns" if is_columns else "rows"
        return StripeResult(**out, threshold=self.threshold, axis=axis)

    def preview(self, index: int, mask: Any, changed: np.ndarray, vessels: Any = None) -> tuple[Region, Arrays]:
        region, arrays = super().preview(index, mask, changed, vessels)
        return region, arrays | {"enhanced": arrays["restored"] * arrays["vessels"]}

    @property
    def _reach(self) -> int:
        return reach(self.settings.narrowest_vessel, self.settings.widest_vessel)

    def _line_direction(self, *masks: np.ndarray) -> int:
        if self.settings.axis != "auto":
            return int(self.settings.axis == "rows")
        return int(not prefers_columns(reduce(np.logical_or, masks)))

    def _flag(self, span: slice, sensitivity: float) -> np.ndarray:
        return flag_rows(self.survey().scores[span], sensitivity)

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        return _turn(flags[..., None], self.axis).expand(-1, *self.stack.shape[1:])

    def _restore(
        self, span: slice, region: Region, slices: Tensor, mask: Tensor, vessels: Tensor | None
    ) -> dict[str, Tensor]:
        images = slices[:, *region]
        masks = {axis: part for axis, part in self._split(mask).items() if part.any()}
        restored, error, detail = images.clone(), torch.zeros_like(images), torch.zeros_like(images)
        for axis, part in masks.items():
            source = images
            if len(masks) > 1:  # rows are repaired without the striped columns, and those then with the repaired rows
                source = images.masked_fill(masks["columns"], torch.nan) if axis == "rows" else restored.clone()
            self._restore_rows(*(_turn(plane, axis) for plane in (source, part, restored, error, detail)))

        margin = self._margin(restored, slices, region)
        around = margin > 0 if vessels is None else vessels
        corrected = around.clone()
        for axis, part in masks.items():
            planes = [_turn(plane, axis) for plane in (images, mask, restored, error, margin, around)]
            self._segment(Evidence(*planes), _turn(part, axis), _turn(corrected, axis))
        # The detail is part noise, so it comes after the vessel mask and counts as error.
        return {"restored": restored.add_(detail), "uncertainty": error.hypot_(detail), "vessels": corrected}

    def _margin(self, images: Tensor, slices: Tensor, region: Region) -> Tensor:
        """The vessel contrast less the threshold, of `images` that stand for a region of the input's `slices`."""
        scales = self.settings.narrowest_vessel, self.settings.widest_vessel
        level = fill_level(slices, self.threshold, *scales)
        return vessel_contrast(images, *scales, None if level is None else level[:, *region]) - self.threshold

    def _restore_rows(self, images: Tensor, mask: Tensor, *outputs: Tensor) -> None:
        def restore(bands: Bands) -> tuple[Tensor, Tensor, Tensor]:
            damaged, defects = bands.cut(images), bands.cut(mask)
            restored, error = self.model.restorer(damaged, defects, bands.present)
            return restored, error, lost_detail(damaged, defects, restored, error, self.settings.detail)

        map_bands(restore, mask, outputs)

    def _segment(self, evidence: Evidence, mask: Tensor, output: Tensor) -> None:
        segmenter = self.model.segmenter
        map_bands(
            lambda bands: [segmenter.segment(Evidence(*map(bands.cut, evidence)), bands.present)],
            mask,
            [output],
            segmenter.least_height,
        )

    def _split(self, mask: Tensor) -> dict[str, Tensor]:
        """The parts of a mask to repair as rows and as columns. A slice can have stripes of both kinds."""
        if self.settings.axis != "auto":
            return {self.settings.axis: mask}
        whole_rows, whole_columns = mask.all(2, keepdim=True), mask.all(1, keepdim=True)
        columns = mask & (whole_columns | prefers_columns(mask & ~whole_rows)[:, None, None] & ~whole_rows)
        return {"rows": mask & ~columns, "columns": columns}


def _turn(images: Tensor, axis: str) -> Tensor:
    """A view in which the lines are rows; or the way back."""
    return images if axis == "rows" else images.mT
