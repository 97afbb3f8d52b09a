"""The grid on which an angiogram was scanned, which an enlarged export hides.

Enlarging by a factor z mirrors the spectrum about the scan's own highest frequency, 1 / 2z, whatever the
interpolation. The mirror's place gives the factor, and the phase between its two sides gives where the samples lie.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import fft
from torch import Tensor

from ..learning.devices import download

_LINES = 24  # are enough to find the mirror in
_FEWEST_SAMPLES = 48
MOST_ZOOM = 16
_LEAST_ZOOM = 1.2  # a JPEG's blocks mimic a factor of 8 / 7
_PROMINENCE = 5  # times the median; chance reaches about 3.5
_FAINT = 0.02  # of the usual power: what is left between pixels that were merely repeated
_CANDIDATES = 8
_MIRRORED = 0.12  # of the rate of sampling: how far on each side of the mirror the two sides are compared
_LEAST_SYMMETRY = 0.5
_FINE = 32  # steps to a bin of the spectrum, in placing a peak


@dataclass(frozen=True)
class Grid:
    """Along one axis of `size` pixels, the scan's samples lie at `first`, `first + step` and so on."""

    size: int
    first: float = 0.0
    step: float = 1.0

    @property
    def count(self) -> int:
        return math.floor((self.size - 0.25 - self.first) / self.step) + 1

    def centres(self, device: torch.device) -> Tensor:
        """Each sample's place among the pixels."""
        return (self.first + self.step * torch.arange(self.count, device=device)).clamp(0, self.size - 1)

    def places(self, device: torch.device) -> Tensor:
        """Each pixel's place among the samples."""
        return ((torch.arange(self.size, device=device) - self.first) / self.step).clamp(0, self.count - 1)


def find_grids(images: Tensor, most_zoom: float = MOST_ZOOM) -> list[Grid]:
    """The grid along the rows of each image."""
    rows, size = images.shape[1:]
    grids = [Grid(size)] * len(images)
    if size < _FEWEST_SAMPLES * _LEAST_ZOOM:
        return grids
    stride = max(rows // (2 * _LINES), 1)
    lines = images[:, stride // 2 :: stride]
    # In pairs, since what all lines share, such as a stripe that crosses them, would add up as a mirror does.
    slopes = (lines[:, 1::2] - lines[:, :-1:2]).diff().nan_to_num()
    length = fft.next_fast_len(size, real=True)
    # At each frequency, the square of the analytic signal sums the products of the pairs that mirror about its half.
    analytic = torch.fft.ifft(_phases(torch.fft.rfft(slopes, length)), length)
    beats = _phases(analytic * analytic, _FAINT / length).sum(1)
    strengths = torch.fft.fft(beats, 2 * length).abs()
    prominence = strengths.amax(-1) / strengths.median(-1).values
    for index in np.flatnonzero(download(prominence) > _PROMINENCE):
        grids[index] = _coarsest_grid(download(slopes[index]), download(beats[index]), most_zoom)
    return grids


def _phases(values: Tensor, least: float = 1e-15) -> Tensor:
    """Each complex value at unit size, so that no frequency or place outweighs the others. Those under `least` fade."""
    return values * (values.real.square() + values.imag.square() + least**2).rsqrt()


def _coarsest_grid(slopes: np.ndarray, beats: np.ndarray, most_zoom: float) -> Grid:
    """An image that was enlarged twice has two mirrors, and the lower is the scan's."""
    size = slopes.shape[1] + 1
    for rate in sorted(_peaks(beats, max(1 / most_zoom, _FEWEST_SAMPLES / size))):
        spectra = fft.fft(slopes * np.exp(-1j * np.pi * rate * (np.arange(size - 1) + 0.5)))
        offsets = np.arange(1, round(min(_MIRRORED * rate, (1 - rate) / 2) * size) + 1)
        pairs = spectra[:, offsets] * spectra[:, -offsets]
        symmetry = -np.mean(pairs / np.maximum(abs(pairs), 1e-30))  # taking slopes turned each side by a quarter
        if abs(symmetry) > _LEAST_SYMMETRY:
            first = -np.angle(symmetry) / (2 * np.pi * rate)
            return Grid(size, float((first + 0.5) % (1 / rate) - 0.5), 1 / rate)
    return Grid(size)


def _peaks(beats: np.ndarray, lowest: float) -> list[float]:
    """The frequencies that stand out, strongest first."""
    strengths = abs(fft.fft(beats, _FINE * len(beats)))
    rates, least = np.arange(len(strengths)) / len(strengths), _PROMINENCE * np.median(strengths)
    strengths[(rates < lowest) | (rates > 1 / _LEAST_ZOOM)] = 0
    peaks: list[float] = []
    while len(peaks) < _CANDIDATES and strengths.max() > least:
        peaks.append(float(rates[strengths.argmax()]))
        strengths[abs(rates - peaks[-1]) < 0.04 * peaks[-1]] = 0  # with its side lobes
    return peaks
