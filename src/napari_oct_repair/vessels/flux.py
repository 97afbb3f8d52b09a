"""Vessel contrast by optimally oriented flux (Law and Chung, ECCV 2008), and by brightness in wide vessels."""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy import fft, special
from torch import Tensor

from ..learning.filters import fill_missing, levels

_THRESHOLD_SHARE = 0.025  # of the span from an image's median to its 99th percentile
_THIN_RADIUS = 6
_FILL_THRESHOLDS = 10  # how many of them a wide vessel stands above its background


def vessel_contrast(images: Tensor, narrowest: float, widest: float, fill_above: Tensor | None = None) -> Tensor:
    """How much brighter than its surroundings a vessel through each pixel is, in the images' units.

    The flux of the image's gradient into a circle, projected on a direction, is a quadratic form whose
    eigenvalues give the flux across and along a vessel. The form is linear in the image, so the circles of all
    radii sum to one filter, and any number of scales costs the same few FFTs.

    Args:
        fill_above: From `fill_level`. The contrast is at least the smoothed images' excess over it.
    """
    rows, columns = images.shape[-2:]
    margin = reach(narrowest, widest)
    shape = (fft.next_fast_len(rows + 2 * margin, True), fft.next_fast_len(columns + 2 * margin, True))
    padding = (margin, shape[1] - columns - margin, margin, shape[0] - rows - margin)
    whole = fill_missing(images)
    # Without its offset, an even image has no contrast at all, not even from rounding.
    offset = whole[:, :1, :1]
    spectrum = torch.fft.rfft2(F.pad(whole - offset, padding, "replicate"))
    filters = _flux_filters(shape, narrowest, _widest_by_flux(narrowest, widest), images.device)
    filters = filters[: 3 if fill_above is None else 4]
    flux = torch.fft.irfft2(spectrum[:, None] * filters, shape)[..., margin : margin + rows, margin : margin + columns]
    mean, spread = flux[:, 0], torch.hypot(flux[:, 1], flux[:, 2])
    across, along = mean + spread, mean - spread
    # Outward flux along the vessel marks a gap or the side of a brighter one.
    contrast = across + 0.5 * along.clamp(max=0)
    if fill_above is not None:
        contrast = contrast.maximum(flux[:, 3] + offset - fill_above)
    return contrast.masked_fill(images.isnan(), torch.nan)


def fill_level(images: Tensor, threshold: float | Tensor, narrowest: float, widest: float) -> Tensor | None:
    """The brightness above which a pixel lies in a vessel too wide for the flux; None if there are to be none.

    Stripes, like wide vessels, drop out of the background that it rests on, so it can be taken before the repair.
    """
    if widest <= _widest_by_flux(narrowest, widest):
        return None
    cell = math.ceil(widest / 2)
    cells = F.avg_pool2d(images, cell, ceil_mode=True)
    typical = cells.flatten(1).nanmedian(1).values.nan_to_num()[:, None, None]
    # An opening, widened by a cell and held up to the median so that no rim forms around padding or a blink.
    excess = (cells - typical).nan_to_num().clamp(min=0)
    background = typical + F.max_pool2d(-F.max_pool2d(-excess, 5, 1, 2), 7, 1, 3)
    # A low threshold asks for faint capillaries, and must not flood the tissue between them.
    samples = _samples(images)
    height = (0.4 * levels(samples, ~samples.isnan())[1]).clamp(min=_FILL_THRESHOLDS * threshold)
    height = height.maximum(1e-5 * typical.abs())  # so that rounding cannot fill an even image
    level = F.interpolate((background + height)[:, None], scale_factor=cell, mode="bilinear")
    return level[:, 0, : images.shape[1], : images.shape[2]]


def reach(narrowest: float, widest: float) -> int:
    """The distance in pixels within which a pixel affects the flux."""
    widest = _widest_by_flux(narrowest, widest)
    return math.ceil(max(widest / 2 + 8, 1.1 * widest))


def estimate_thresholds(images: Tensor) -> Tensor:
    """A vessel threshold for each image. Stripes hardly move the percentiles that it rests on."""
    samples = _samples(images).flatten(1)
    median, top, greatest = samples.nanquantile(torch.tensor([0.5, 0.99, 1]).to(images.device), dim=1)
    return _THRESHOLD_SHARE * (torch.where(top > median, top, greatest) - median)


def _samples(images: Tensor) -> Tensor:
    step = math.ceil(math.sqrt(images[0].numel() / 8192))
    return images[:, ::step, ::step]


def _widest_by_flux(narrowest: float, widest: float) -> float:
    """Wider circles would cast a halo beside each large vessel, in which the capillaries drop out."""
    return min(widest, max(4 * narrowest, 2 * _THIN_RADIUS))


@lru_cache(16)
def _flux_filters(shape: tuple[int, int], narrowest: float, widest: float, device: torch.device) -> Tensor:
    """Spectra of the form's half trace, half difference and cross term, and of the smoothing alone."""
    down = 2 * np.pi * fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    right = 2 * np.pi * fft.rfftfreq(shape[1]).astype(np.float32)
    radii = np.geomspace(narrowest / 2, widest / 2, 1 + math.ceil(math.log2(widest / narrowest)))
    frequencies = np.linspace(1e-6, np.pi * math.sqrt(2), 4096)
    sigma = max(0.45 * narrowest, 0.6)
    spectra = [_circle(frequencies, radius, sigma) for radius in radii]
    radial = np.interp(np.hypot(down, right), frequencies, 8 * np.mean(spectra, 0)).astype(np.float32)
    forms = [(right**2 + down**2) / 2, (right**2 - down**2) / 2, right * down]
    smoothing = np.exp(-0.5 * float(sigma) ** 2 * (right**2 + down**2))
    return torch.from_numpy(np.stack([*(form * radial for form in forms), smoothing])).to(device)


def _circle(frequencies: np.ndarray, radius: float, sigma: float) -> np.ndarray:
    """The spectrum of a smoothed disc over its circumference.

    A thin circle in a wide vessel responds only where it grazes a wall, which would leave the vessel hollow. Large
    circles are therefore smoothed in proportion, and weighted up to make good their flatter gradients.
    """
    if radius > _THIN_RADIUS:
        return _circle(frequencies * radius / 3, 3, max(1.2, 3 * sigma / radius)) * (radius / 3) ** 2
    return special.j1(frequencies * radius) / frequencies * np.exp(-0.5 * (frequencies * sigma) ** 2)
