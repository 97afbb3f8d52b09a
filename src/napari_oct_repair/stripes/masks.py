"""The vessel masks of a stack of angiograms, and their correction under the stripes.

A mask is given as a margin: a number that is positive in the vessels, and that can be resampled.
"""

from functools import cached_property, reduce

import numpy as np
import torch
from torch import Tensor

from ..learning.bands import map_bands
from ..learning.filters import limits
from ..learning.model import Model
from ..lines import turned
from ..stream import Stream
from ..vessels.cut import margin_over_cut
from ..vessels.flux import estimate_thresholds, fill_level, vessel_contrast
from .segmenter import Evidence
from .settings import StripeSettings

_THRESHOLD_SLICES = 16


class VesselMasks:
    def __init__(self, stream: Stream, settings: StripeSettings, model: Model) -> None:
        self._stream, self._settings, self._model = stream, settings, model
        self._is_learned = settings.vessel_method == "network"

    @property
    def threshold(self) -> float | None:
        """Of the flux; the network has none."""
        return None if self._is_learned else self._flux_threshold

    def margin(self, images: Tensor) -> Tensor:
        """Of the images as they are."""
        return self._learned(images) if self._is_learned else self._flux(images, images).nan_to_num()

    def corrected(
        self, damaged: Tensor, restored: Tensor, error: Tensor, parts: dict[str, Tensor], own: Tensor | None
    ) -> Tensor:
        """Of the restored images; or the user's `own` mask, continued under the defects.

        The vessel network reads repaired lines itself. Any other mask is continued by the segmenter, in its own style.

        Args:
            error: The expected error of the restored pixels, and 0 elsewhere.
            parts: The defects, by the direction of their lines.
        """
        defects = reduce(torch.logical_or, parts.values()) if parts else None
        if self._is_learned and own is None:
            return self._learned(restored, error, defects)
        margin = self._flux(restored, damaged)
        around = margin > 0 if own is None else own
        corrected = around.clone()
        for axis, part in parts.items():
            assert defects is not None
            planes = [turned(plane, axis) for plane in (damaged, defects, restored, error, margin, around)]
            self._segment(Evidence(*planes), turned(part, axis), turned(corrected, axis))
        return 2.0 * corrected - 1

    def _learned(self, images: Tensor, error: Tensor | None = None, repaired: Tensor | None = None) -> Tensor:
        least, greatest = limits(images)
        return margin_over_cut(self._model.vessels(images, error), ~images.isnan() & (greatest > least), repaired)

    def _flux(self, images: Tensor, before: Tensor) -> Tensor:
        """The vessel contrast less the threshold, of `images` that may have been restored from `before`."""
        scales, threshold = (self._settings.narrowest_vessel, self._settings.widest_vessel), self._flux_threshold
        return vessel_contrast(images, *scales, fill_level(before, threshold, *scales)) - threshold

    @cached_property
    def _flux_threshold(self) -> float:
        """One for the whole stack, so that its densities compare."""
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

    def _segment(self, evidence: Evidence, mask: Tensor, output: Tensor) -> None:
        segmenter = self._model.segmenter
        map_bands(
            lambda bands: [segmenter.segment(Evidence(*map(bands.cut, evidence)), bands.present)],
            mask,
            [output],
            segmenter.least_height,
        )
