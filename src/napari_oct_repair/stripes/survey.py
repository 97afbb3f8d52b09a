"""What the detectors read in each line of a scan, and which lines that makes defective. Lines are rows throughout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ..learning.devices import download
from ..learning.filters import standardised
from ..learning.model import Model
from .frame import Frame
from .row_network import running_extreme
from .tilt import Tilt, likely_tilts

_EDGE = 12  # lines; a scanner turns round at the edges, which are therefore often bright
_LEAST_EVIDENCE = 0.08  # about two lines that are barely detected
_LEAST_FOR_A_TILT = 0.25  # more, since among many tilts one will line up with some vessel
_CLEARLY_MORE = 1.1


@dataclass(frozen=True)
class Reading:
    """Scores from 0 to 1 for each line of one scan, once its `tilt` is taken out.

    Attributes:
        bright: Motion has lifted it.
        dark: It lies in a dark band.
        lost: No signal is left in it.
    """

    tilt: Tilt
    bright: np.ndarray
    dark: np.ndarray
    lost: np.ndarray

    @property
    def evidence(self) -> float:
        """How plainly it shows defects. Dark lines come many at a time, and so count for less."""
        scores, line = np.maximum(self.bright, self.dark / 2), np.arange(len(self.bright))
        return float(np.sum(np.where(np.minimum(line, line[::-1]) < _EDGE, scores / 3, scores) ** 3))

    def flags(self, sensitivity: float) -> np.ndarray:
        return flag_stripes(self.bright, sensitivity) | flag_bands(self.dark, sensitivity)


@dataclass(frozen=True)
class StripeSurvey:
    """The direction of a stack's lines, and each slice's frame and reading."""

    axis: str
    frames: list[Frame]
    readings: list[Reading]


def read_lines(model: Model, scans: Tensor) -> list[Reading]:
    """Each scan is read along its rows, and again along any tilt that suggests itself. The plainer reading holds."""
    scans = scans.contiguous()
    readings = _read_along(model, scans, Tilt())
    backgrounds = running_extreme(standardised(scans), torch.minimum, (1, 2, 4))
    for index, tilt in enumerate(likely_tilts(backgrounds)):
        if tilt.drop:
            [tilted] = _read_along(model, scans[index : index + 1], tilt)
            if tilted.evidence > max(_CLEARLY_MORE * readings[index].evidence, _LEAST_FOR_A_TILT):
                readings[index] = tilted
    return readings


def runs_along_columns(along_rows: Sequence[Reading], along_columns: Sequence[Reading]) -> bool:
    rows, columns = (sum(reading.evidence for reading in readings) for readings in (along_rows, along_columns))
    return columns > max(rows, _LEAST_EVIDENCE)


def flag_stripes(scores: np.ndarray, sensitivity: float) -> np.ndarray:
    """Lines above the threshold, with up to two fainter neighbours."""
    threshold = np.interp(sensitivity, (0, 0.5, 1), (0.95, 0.35, 0.08))
    return ndimage.binary_dilation(scores > threshold, iterations=2, mask=scores > 0.6 * threshold)


def flag_bands(scores: np.ndarray, sensitivity: float) -> np.ndarray:
    """Lines that are surely dark, with those into which their band fades. To brighten lost perfusion would be worse
    than to miss a band, hence the high threshold.
    """
    threshold = np.interp(sensitivity, (0, 0.5, 1), (0.999, 0.7, 0.3))
    return ndimage.binary_propagation(scores > threshold, mask=scores > 0.3 * threshold)


def _read_along(model: Model, scans: Tensor, tilt: Tilt) -> list[Reading]:
    straight = tilt.straighten(scans)
    scores = download(torch.stack([model.detector(straight), *model.dimming(straight)], 1).sigmoid())
    return [Reading(tilt, bright, dark, lost) for bright, dark, lost in scores]
