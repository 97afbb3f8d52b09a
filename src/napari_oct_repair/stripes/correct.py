"""The stripe repair of a stack of angiograms."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Spacing, Stack
from ..deferred import Deferred
from ..learning.devices import download
from ..learning.model import Model
from ..lines import prefers_columns, turned
from ..progress import Progress, silent
from ..repair import Chunk, Measures, Repair, Task
from ..stream import ALL, Slices
from ..supplied import NOTHING, Supplied
from .frame import Chosen, Frame, by_groups, find_frames, frame_for_defects, groups
from .masks import VesselMasks
from .measures import measure_chunk
from .restore import Parts, restore, split_mask
from .result import StripeResult
from .settings import StripeSettings
from .survey import Reading, StripeSurvey, read_lines, runs_along_columns
from .verdict import Verdict, judge


class _Frames(NamedTuple):
    """Where a slice is restored, and where its vessels are found. As a rule they are the same."""

    restoring: Frame
    vessels: Frame


class StripeRepair(Repair[StripeResult]):
    """Each slice is brought into its frame, worked on there, and the results are brought back."""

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
            frames: list[Frame] = []
            readings: dict[str, list[Reading]] = {axis: [] for axis in axes}
            for found, along_each in self.stream.map(partial(self._read, axes), progress=progress):
                frames += found
                for axis, along_it in zip(axes, along_each, strict=True):
                    readings[axis] += along_it
            axis = axes[len(axes) > 1 and runs_along_columns(readings["rows"], readings["columns"])]
            self._survey = StripeSurvey(axis, frames, readings[axis])
        return self._survey

    def found(self) -> dict[str, Any]:
        return {"axis": self.axis, "threshold": self.masks.threshold}

    def vessel_mask(self, span: slice = ALL) -> np.ndarray:
        """The vessel mask of the slices in `span`, uncorrected."""

        def find(slices: Slices) -> np.ndarray:
            def in_frame(frame: Frame, chosen: Chosen) -> list[Tensor]:
                return [frame.to_slice(self.masks.margin(frame.to_scan(slices.images[chosen]))) > 0]

            [vessels] = by_groups([self._vessel_frame(frame) for frame in find_frames(slices.images)], in_frame)
            return download(vessels & ~slices.images.isnan())

        return np.concatenate(list(self.stream.map(find, span)))

    def measure(self, chunk: Chunk[StripeResult], spacing: Spacing) -> list[Measures]:
        slices = zip(super().measure(chunk, spacing), measure_chunk(self, chunk, spacing), strict=True)
        return [common | vessels.columns() for common, vessels in slices]

    def _read(self, axes: Sequence[str], slices: Slices) -> tuple[list[Frame], list[list[Reading]]]:
        """A chunk's frames, and its readings along each of the axes."""
        frames = find_frames(slices.images)
        readings = np.empty((len(axes), len(frames)), object)
        for frame, chosen in groups(frames):
            scans = frame.to_scan(slices.images[chosen])
            readings[:, chosen] = [read_lines(self.model, turned(scans, axis)) for axis in axes]
        return frames, readings.tolist()

    def _detected(self, span: slice, sensitivity: float) -> Tensor:
        survey, masks = self.survey(), []
        for frame, reading in zip(survey.frames[span], survey.readings[span], strict=True):
            length = (frame.across if survey.axis == "rows" else frame.down).count
            lines = reading.tilt.mask(torch.from_numpy(reading.flags(sensitivity)).to(self.device), length)
            masks.append(frame.mask_to_slice(turned(lines, survey.axis)))
        return torch.cat(masks)

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        """In an enlarged export, a stroke stands for the whole of each scan line that it touches."""
        strokes = turned(flags[..., None], self.axis).expand(-1, *self.stack.shape[1:])
        pairs = zip(self.survey().frames[span], strokes, strict=True)
        return strokes | torch.cat([frame.mask_to_slice(frame.touched(one[None])) for frame, one in pairs])

    def _restore(self, task: Task) -> StripeResult:
        own = None if self.supplied.vessels is None else self.stream.upload_mask(self.supplied.vessels, task.span)

        def in_frames(pair: _Frames, chosen: Chosen) -> list[Tensor]:
            return self._restore_in(pair, task.images[chosen], task.mask[chosen], None if own is None else own[chosen])

        frames = find_frames(task.images)
        pairs = [
            _Frames(frame_for_defects(frame, image[None], mask[None]), self._vessel_frame(frame))
            for frame, image, mask in zip(frames, task.images, task.mask, strict=True)
        ]
        restored, error, margin = by_groups(pairs, in_frames)
        vessels = (margin > 0) & ~task.images.isnan()
        is_detected = self.supplied.mask is None or self.settings.axis != "auto"
        verdicts = Deferred(partial(self._judge, task.span, frames, np.packbits(download(task.mask), -1)))
        return StripeResult(
            **task.planes(restored, error),
            axis=self.axis if is_detected else "columns" if prefers_columns(task.mask.any(0)) else "rows",
            vessels=download(vessels if own is None else torch.where(task.mask, vessels, own)),
            threshold=self.masks.threshold,
            _is_learned=own is None and self.settings.vessel_method == "network",
            _findings=Deferred(lambda: [verdict.concerns for verdict in verdicts.value]),
            _lost=Deferred(lambda: download(torch.cat([verdict.lost for verdict in verdicts.value]))),
        )

    def _restore_in(self, frames: _Frames, images: Tensor, mask: Tensor, own: Tensor | None) -> list[Tensor]:
        """The restored slices and their error, which hold under the mask, and the margin of their vessel mask."""
        frame, vessel_frame = frames
        scans, parts = self._framed(frame, images, mask)
        estimate, error, detail = restore(self.model.restorer, scans, parts, self.settings.detail)
        # The detail is part noise, so the vessel mask is made without it, and it counts as error.
        planes = [frame.to_slice(estimate + detail), frame.to_slice(error.hypot(detail)).clamp_(min=0)]
        if vessel_frame != frame:
            estimate = vessel_frame.to_scan(torch.where(mask, frame.to_slice(estimate), images))
            error = vessel_frame.to_scan(frame.to_slice(error).clamp_(min=0) * mask)
            scans, parts = self._framed(vessel_frame, images, mask)
        margin = self.masks.corrected(
            scans, estimate, error, parts, None if own is None else vessel_frame.mask_to_scan(own)
        )
        return [*planes, vessel_frame.to_slice(margin)]

    def _framed(self, frame: Frame, images: Tensor, mask: Tensor) -> tuple[Tensor, Parts]:
        scans = frame.to_scan(images)
        return scans, split_mask(frame.mask_to_scan(mask), scans.isnan(), self.settings.axis)

    def _vessel_frame(self, frame: Frame) -> Frame:
        """The flux's widths and threshold are set for the user's own pixels."""
        return frame.box if self.settings.vessel_method == "flux" else frame

    def _judge(self, span: slice, frames: list[Frame], packed_masks: np.ndarray) -> list[Verdict]:
        """It reads the slices again, so that a result that is never asked for its verdict holds next to nothing."""
        masks = np.unpackbits(packed_masks, -1, self.stack.shape[2]).view(bool)

        def judge_chunk(slices: Slices) -> list[Verdict]:
            verdicts = []
            for index, image in enumerate(slices.images, slices.span.start):
                frame, mask = frames[index - span.start], torch.from_numpy(masks[None, index - span.start])
                scan, parts = self._framed(frame, image[None], mask.to(self.device))
                read = partial(self._reading, index, frame, scan)
                concerns, lost = judge(self.model, scan, parts, self.settings, read)
                verdicts.append(Verdict(concerns, frame.mask_to_slice(lost).cpu() & mask))
            return verdicts

        return [verdict for verdicts in self.stream.map(judge_chunk, span) for verdict in verdicts]

    def _reading(self, index: int, frame: Frame, scan: Tensor, axis: str) -> Reading:
        """The survey's, if there is one to fit."""
        if self._survey and (self._survey.axis, self._survey.frames[index]) == (axis, frame):
            return self._survey.readings[index]
        return read_lines(self.model, turned(scan, axis))[0]


REPAIR = StripeRepair
