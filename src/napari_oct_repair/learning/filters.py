"""Filters and statistics on (batch, rows, columns) tensors. NaN marks a pixel without data."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def neighbourhoods(values: Tensor, radius: int, dim: int = -1) -> Tensor:
    """The 2 * radius + 1 values around each element along `dim`, in a new last axis. Edges are mirrored."""
    size = values.shape[dim]
    period = max(2 * size - 2, 1)
    index = torch.arange(-radius, size + radius, device=values.device) % period
    return values.index_select(dim, torch.minimum(index, period - index)).unfold(dim, 2 * radius + 1, 1)


def blur(values: Tensor, sigma: float, dim: int = -1) -> Tensor:
    """A Gaussian blur along one axis."""
    radius = math.ceil(2.5 * sigma)
    weights = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(-radius, radius + 1)]
    taps = neighbourhoods(values, radius, dim).unbind(-1)
    total = torch.zeros_like(values)
    for tap, weight in zip(taps, weights, strict=True):
        total.add_(tap, alpha=weight / sum(weights))
    return total


def running_median(values: Tensor, radius: int, dim: int = -1) -> Tensor:
    return neighbourhoods(values, radius, dim).nanmedian(-1).values


def dilate(flags: Tensor, radius: int) -> Tensor:
    """Grow the true runs along the last axis."""
    return neighbourhoods(flags, radius).any(-1)


def nearest_true(flags: Tensor) -> tuple[Tensor, Tensor]:
    """Along the last axis, the index of the nearest true flag at or before each place, and at or after it.

    Where there is none, they are -1 and the length.
    """
    length = flags.shape[-1]
    place = torch.arange(length, device=flags.device)
    before = torch.where(flags, place, -1).cummax(-1).values
    after = torch.where(flags, place, length).flip(-1).cummin(-1).values.flip(-1)
    return before, after


def bridge(values: Tensor) -> Tensor:
    """Replace NaN by linear interpolation along the last axis. The ends are held level."""
    length = values.shape[-1]
    before, after = nearest_true(~values.isnan())
    first = torch.where(before < 0, after, before).clamp(0, length - 1)
    last = torch.where(after == length, first, after)
    part = (torch.arange(length, device=values.device) - first) / (last - first).clamp(min=1)
    return torch.lerp(values.gather(-1, first), values.gather(-1, last), part.clamp(0, 1))


def run_maximum(values: Tensor, flags: Tensor) -> Tensor:
    """For each true flag, the largest value in its run along the last axis; 0 for the others."""
    run = (~flags).cumsum(-1)
    peaks = values.new_zeros(*values.shape[:-1], values.shape[-1] + 1)
    return peaks.scatter_reduce(-1, run, torch.where(flags, values, 0), "amax").gather(-1, run) * flags


def sample(values: Tensor, places: Tensor, dim: int, *, cubic: bool = False) -> Tensor:
    """Interpolate `values` at fractional `places` along `dim`, repeating the edge. Other axes may broadcast."""
    floor = places.floor()
    part, last = places - floor, values.shape[dim] - 1
    shape = list(values.shape)
    shape[dim] = places.shape[dim]

    def tap(offset: int) -> Tensor:
        return values.gather(dim, (floor.long() + offset).clamp(0, last).expand(shape))

    if not cubic:
        return torch.lerp(tap(0), tap(1), part)
    a, b, c, d = tap(-1), tap(0), tap(1), tap(2)
    return b + 0.5 * part * (c - a + part * (2 * a - 5 * b + 4 * c - d + part * (3 * (b - c) + d - a)))


def resize(images: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(images[:, None], size, mode="bilinear")[:, 0]


def masked_mean(images: Tensor, where: Tensor) -> Tensor:
    """Each image's mean over `where`, with the dimensions kept; 0 if that is empty."""
    count = where.sum((-2, -1), keepdim=True, dtype=images.dtype)
    return torch.where(where, images, 0).sum((-2, -1), keepdim=True) / count.clamp(min=1)


def levels(images: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's dark level, and the span from it to the bright level: the means below and above the mean."""
    # In floats throughout, since a CPU is several times slower at choosing by a mask.
    weights = known.view(torch.uint8).to(images.dtype)
    values, count = images.nan_to_num() * weights, weights.sum((-2, -1), keepdim=True)
    mean = values.sum((-2, -1), keepdim=True) / count.clamp(min=1)
    excess = (values - mean).relu() * weights
    total, bright = excess.sum((-2, -1), keepdim=True), excess.sign().sum((-2, -1), keepdim=True)
    below = total / (count - bright).clamp(min=1)
    return mean - below, (below + total / bright.clamp(min=1)).clamp(min=1e-30)


def standardised(images: Tensor) -> Tensor:
    """Scaled so that each image's dark level is 0 and its bright level 1, with outliers held in."""
    dark, span = levels(images, ~images.isnan())
    return ((images - dark) / span).clamp(-4, 8)


def limits(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's least and greatest value, with the dimensions kept."""
    least = images.nan_to_num(math.inf).amin((-2, -1), keepdim=True)
    return least, images.nan_to_num(-math.inf).amax((-2, -1), keepdim=True)


def fill_missing(images: Tensor) -> Tensor:
    """Replace NaN by the image's mean."""
    missing = images.isnan()
    return torch.where(missing, images.nanmean((-2, -1), keepdim=True).nan_to_num(), images)
