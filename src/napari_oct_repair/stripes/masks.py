"""The vessel masks of a stack of angiograms, and their correction under the stripes."""

from functools import cached_property

import numpy as np
from torch import Tensor

from ..learning.bands import map_bands
from ..learning.model import Model
from ..lines import turned
from ..stream import Stream
from ..vessels.flux import estimate_thresholds, fill_level, vessel_contrast
from .segmenter import Evidence
from .settings import StripeSettings

_THRESHOLD_SLICES = 16


class VesselMasks:
    def __init__(self, stream: Stream, settings: StripeSettings, model: Model) -> None:
        self._stream, self._settings, self._model = stream, settings, model

    @cached_property
    def threshold(self) -> float:
        """One vessel threshold for the whole stack, so that its densities compare."""
        if self._settings.threshold is not None:
            return float(self._settings.threshold)
        found: list[float] = []
        # Golden-ratio steps spread evenly over the stack, and go on past blank frames.
        for index in np.argsort(np.arange(self._stream.stack.shape[0]) * 0.6180339887 % 1).tolist():
            [estimate] = self._stream.map(lambda one: float(estimate_thresholds(one.images)), slice(index, index + 1))
            found += [estimate] if estimate > 0 else []
            if len(found) == _THRESHOLD_SLICES:
                break
        return float(np.median(found)) if found else 0.0

    def find(self, images: Tensor, before: Tensor | None = None) -> Tensor:
        """Positive in the vessels of `images`, which may have been restored from `before`."""
        scales = self._settings.narrowest_vessel, self._settings.widest_vessel
        level = fill_level(images if before is None else before, self.threshold, *scales)
        return vessel_contrast(images, *scales, level) - self.threshold

    def corrected(
        self, images: Tensor, masks: dict[str, Tensor], restored: Tensor, error: Tensor, given: Tensor | None
    ) -> Tensor:
        """The mask of the restored images, or the one `given`, continued under the `masks` of each line direction."""
        margin = self.find(restored, images)
        around = margin > 0 if given is None else given
        corrected = around.clone()
        for axis, part in masks.items():
            defects = masks["rows"] | masks["columns"] if len(masks) > 1 else part
            planes = [turned(plane, axis) for plane in (images, defects, restored, error, margin, around)]
            self._segment(Evidence(*planes), turned(part, axis), turned(corrected, axis))
        return corrected

    def _segment(self, evidence: Evidence, mask: Tensor, output: Tensor) -> None:
        segmenter = self._model.segmenter
        map_bands(
            lambda bands: [segmenter.segment(Evidence(*map(bands.cut, evidence)), bands.present)],
            mask,
            [output],
            segmenter.least_height,
        )
