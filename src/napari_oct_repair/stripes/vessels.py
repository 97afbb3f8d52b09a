"""Vessel contrast by optimally oriented flux (Law and Chung, ECCV 2008)."""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import fft, special
from torch import Tensor

from ..learning.filters import fill_missing

_THRESHOLD_SHARE = 0.025  # of the span from an image's median to its 99th percentile
_THIN_RADIUS = 6


def vessel_contrast(images: Tensor, narrowest: float, widest: float) -> Tensor:
    """How much brighter than its surroundings a vessel through each pixel is, in the images' units.

    The flux of the image's gradient into a circle, projected on a direction, is a quadratic form whose
    eigenvalues give the flux across and along a vessel. The form is linear in the image, so the circles of all
    radii sum to one filter, and any number of scales costs four FFTs.
    """
    rows, columns = images.shape[-2:]
    margin = reach(widest)
    shape = (fft.next_fast_len(rows + 2 * margin, True), fft.next_fast_len(columns + 2 * margin, True))
    padding = (margin, shape[1] - columns - margin, margin, shape[0] - rows - margin)
    whole = fill_missing(images)
    # Without its offset, an even image has no contrast at all, not even from rounding.
    spectrum = torch.fft.rfft2(F.pad(whole - whole[:, :1, :1], padding, "replicate"))
    filters = _flux_filters(shape, narrowest, widest, images.device)
    flux = torch.fft.irfft2(spectrum[:, None] * filters, shape)[..., margin : margin + rows, margin : margin + columns]
    mean, spread = flux[:, 0], torch.hypot(flux[:, 1], flux[:, 2])
    across, along = mean + spread, mean - spread
    # Outward flux along the vessel marks a gap or the side of a brighter one.
    return (across + 0.5 * along.clamp(max=0)).masked_fill(images.isnan(), torch.nan)


def reach(widest: float) -> int:
    """The distance in pixels within which a pixel affects the vessel contrast."""
    return math.ceil(max(widest / 2 + 8, 1.1 * widest))


def estimate_thresholds(images: Tensor) -> Tensor:
    """A vessel threshold for each image. Stripes hardly move the percentiles that it rests on."""
    step = math.ceil(math.sqrt(images[0].numel() / 8192))
    samples = images[:, ::step, ::step].flatten(1)
    median, top, greatest = samples.nanquantile(torch.tensor([0.5, 0.99, 1]).to(images.device), dim=1)
    return _THRESHOLD_SHARE * (torch.where(top > median, top, greatest) - median)


@lru_cache(16)
def _flux_filters(shape: tuple[int, int], narrowest: float, widest: float, device: torch.device) -> Tensor:
    """Spectra of the form's half trace, half difference and cross term."""
    down = 2 * np.pi * fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    right = 2 * np.pi * fft.rfftfreq(shape[1]).astype(np.float32)
    radii = np.geomspace(narrowest / 2, widest / 2, 1 + math.ceil(math.log2(widest / narrowest)))
    frequencies = np.linspace(1e-6, np.pi * math.sqrt(2), 4096)
    spectra = [_circle(frequencies, radius, max(0.45 * narrowest, 0.6)) for radius in radii]
    radial = np.interp(np.hypot(down, right), frequencies, 8 * np.mean(spectra, 0)).astype(np.float32)
    forms = [(right**2 + down**2) / 2, (right**2 - down**2) / 2, right * down]
    return torch.from_numpy(np.stack(forms) * radial).to(device)


def _circle(frequencies: np.ndarray, radius: float, sigma: float) -> np.ndarray:
    """The spectrum of a smoothed disc over its circumference.

    A thin circle in a wide vessel responds only where it grazes a wall, which would leave the vessel hollow. Large
    circles are therefore smoothed in proportion, and weighted up to make good their flatter gradients.
    """
    if radius > _THIN_RADIUS:
        return _circle(frequencies * radius / 3, 3, max(1.2, 3 * sigma / radius)) * (radius / 3) ** 2
    return special.j1(frequencies * radius) / frequencies * np.exp(-0.5 * (frequencies * sigma) ** 2)
