"""Simulated bulk motion. Images are (batch, rows, columns), with 0 for black and 1 for white."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw, band_lines, soften
from ..learning.filters import blur, fill_missing, levels, neighbourhoods, sample

_WASHOUT = 0.12


def striped_band(clean: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """Damage the middle of each band. Returns its ideal repair, itself, and a mask as a detector or user draws it."""
    height = clean.shape[1]
    row, _ = draw.grid(clean.shape)
    middle, width = band_lines(height, draw)
    is_cluster = draw.chance(0.1 if height < 48 else 0.3)
    gaps = is_cluster & (draw.smooth_noise((height, 1), (2, 1)) < draw.uniform(-0.5, 1.2))
    marked = ((row - middle).abs() < width / 2) & (~gaps | ((row - middle).abs() < 0.6))
    overdrawn = draw.chance(0.15) * draw.uniform(0, 0.4) * width
    hit = marked & ((row - middle).abs() < width / 2 - overdrawn) & ~draw.chance(0.02)
    part = part_of_line(clean, draw)
    is_saccade = draw.chance(0.15 if height < 40 else 0.03)
    clean = torch.where(is_saccade, shift_gaze(clean, middle, width, draw), clean)
    damaged = add_motion(clean, hit, part, draw, washout=torch.where(is_saccade, 0.6, 0.06))
    return clean, damaged, (marked & ((part > 0) | draw.chance(0.5))).expand_as(clean)


def shift_gaze(clean: Tensor, middle: Tensor, width: Tensor, draw: Draw) -> Tensor:
    """After a saccade the scan goes on elsewhere, so the two sides of its stripe are out of register.

    After a small one, each vessel bends across the stripe to meet its other half. After a large one, the two sides
    show different tissue, and must not be joined.
    """
    height, length = _shape(clean)
    row, column = draw.grid(clean.shape)
    is_far = draw.chance(0.15)
    progress = ((row - middle) / torch.where(is_far, 0.01, width + 1)).clamp(-0.5, 0.5)
    sideways = torch.where(is_far, draw.uniform(30, length - 30), draw.normal() * (1 + width / 2).clamp(max=4.5))
    down = draw.uniform(-0.7, 0.7) * width.clamp(max=8) * ~is_far
    # Whole pixels, since interpolating would smooth the speckle.
    rows = (row + down * progress).round().long().clamp(0, height - 1)
    columns = (column + sideways * progress).round().long() % length
    return clean.gather(1, rows.expand_as(clean)).gather(2, columns)


def add_level_vessel(clean: Tensor, draw: Draw) -> Tensor:
    """Draw into some images a vessel that runs almost along a row, and so mimics a stripe."""
    row, column = draw.grid(clean.shape)
    dark, span = levels(clean, ~clean.isnan())
    along = (1, len(column))
    bend = draw.log_uniform(1.2, 6) * draw.smooth_noise(along, (1, 70)) + 0.3 * draw.smooth_noise(along, (1, 15))
    path = draw.uniform(0, len(row)) + bend + draw.uniform(-0.02, 0.02) * column
    radius = draw.log_uniform(1, 6) * (1 + 0.12 * draw.smooth_noise(along, (1, 50)))
    cover = ((radius - (row - path).abs()) / draw.uniform(1, 2.5) + 0.5).clamp(0, 1) * draw.chance(0.3)
    flow = (dark + span * draw.uniform(1.1, 2.6)) * (1 + draw.uniform(0.02, 0.12) * draw.grain(_shape(clean)))
    return torch.lerp(clean, clean.maximum(flow.clamp(max=1)), cover)


def within_field(clean: Tensor, draw: Draw) -> Tensor:
    """Give some images a round field, with NaN around it."""
    height, length = _shape(clean)
    row, column = draw.grid(clean.shape)
    radius = length * draw.uniform(0.45, 0.8)
    distance = (row - height / 2 - radius * draw.uniform(-0.8, 0.8)).hypot(column - length / 2)
    return clean.masked_fill(draw.chance(0.12) & (distance > radius), torch.nan)


def part_of_line(clean: Tensor, draw: Draw, probability: float = 0.12) -> Tensor:
    """Weights along the row: mostly 1, but some stripes start or stop part of the way across."""
    _, column = draw.grid(clean.shape)
    side = torch.where(draw.chance(0.5), column, clean.shape[2] - column)
    ramp = (draw.uniform(0.35, 0.8) * clean.shape[2] - side) / draw.log_uniform(1, 40)
    return torch.where(draw.chance(probability), ramp.clamp(0, 1), 1)


def add_motion(
    clean: Tensor, rows: Tensor, part: Tensor, draw: Draw, peaks: float = 0.15, washout: float | Tensor = _WASHOUT
) -> Tensor:
    """Lay one of the kinds of stripe over `rows` (batch, rows, 1), weighted along the row by `part`."""
    whole = fill_missing(clean)
    kind = draw.uniform()
    blink = whole * draw.chance(0.5) * draw.uniform(0, 0.8) + draw.uniform(0, 0.03) * draw.normal(_shape(clean))
    moved = bulk_motion(whole, draw, washout)
    stripe = torch.where(kind < 0.1, adbma(whole, draw), torch.where(kind < 0.16, blink, moved))
    # Real stripes fade over a row or two, and so leak beyond the rows that anyone marks.
    near = neighbourhoods(rows.float(), 1, 1).mean(-1)
    weight = torch.lerp(rows.float(), near, draw.chance(0.2) * draw.uniform(0, 0.9))
    # Some peak in their middle rows, as a vessel does.
    peaked = blur(rows.float(), 2, 1) ** 2 * rows
    weight = torch.where(draw.chance(peaks), peaked / peaked.amax(1, keepdim=True).clamp(min=0.1), weight)
    return torch.lerp(clean, stripe.clamp(0, 1), weight * part)


def bulk_motion(clean: Tensor, draw: Draw, washout: float | Tensor = _WASHOUT) -> Tensor:
    """Motion decorrelates still tissue too: it adds a speckled floor to a smeared, displaced flow signal.

    `washout` is the chance that it also weakens the signal.
    """
    height, length = shape = _shape(clean)
    _, column = draw.grid(shape)
    dark, span = levels(clean, ~clean.isnan())

    smeared = soften(clean, draw.uniform(0.2, 1.3), draw.log_uniform(0.3, 2))
    signal = torch.lerp(clean, smeared, draw.uniform(-0.15, 1).clamp(min=0))
    jitter = draw.chance(0.75) * draw.log_uniform(0.15, 1.5) * draw.normal((height, 1))
    saccade = draw.chance(0.05) * 2.5 * draw.smooth_noise((height, 1), (10, 1))
    signal = sample(signal, column + jitter + saccade, 2).clamp(min=0)
    signal = signal * torch.where(draw.chance(washout), draw.uniform(-0.15, 1.2).clamp(min=0), 1)

    # Devices add the floor in amplitude or in power, or keep the brighter of the two as a projection does.
    power = draw.uniform(0.3, 5).clamp(min=1)
    level = dark + span * draw.uniform(0.1, 1.4) * torch.where(draw.chance(0.12), 1.8, 1)
    level = level * (1 + draw.uniform(0.02, 0.22) * draw.normal((height, 1))).clamp(min=0.3)
    level = (level**power - 0.8 * dark**power).clamp(min=0) ** (1 / power)
    drift = 1 + draw.uniform(0, 0.15) * draw.smooth_noise((1, length), (1, 70))
    drift = drift + draw.chance(0.3) * draw.uniform(0, 0.15) * draw.smooth_noise(shape, (2, 40))
    drift = drift * torch.where(draw.chance(0.25), _uneven_strength(clean, draw), 1)
    floor = (level * drift * (1 + draw.uniform(0.03, 0.38) * draw.grain(shape, 1.1))).clamp(min=0)
    headroom = 1 - draw.chance(0.3) * draw.uniform() * signal.clamp(max=1)
    return (signal**power + floor**power * headroom) ** (1 / power)


def _uneven_strength(clean: Tensor, draw: Draw) -> Tensor:
    """A factor on the floor. Retinal stripes have a bright core, and are stronger where the tissue reflects more."""
    height, length = _shape(clean)
    reflectance = F.avg_pool1d(clean.mean(1, keepdim=True), 41, 1, 20, count_include_pad=False).clamp(min=0.02)
    shading = (reflectance / reflectance.mean(2, keepdim=True)) ** draw.uniform()
    core = draw.uniform(0, 0.45) * draw.smooth_noise((height, 1), (2.5, 1))
    return shading * (core + draw.uniform(0, 0.3) * draw.smooth_noise((1, length), (1, 150))).exp()


def adbma(clean: Tensor, draw: Draw, vary: bool = True) -> Tensor:
    """The paper's adaptive synthesis: remap intensities upward between percentiles, and scramble the darkest."""
    ordered = clean.flatten(1)[:, ::3].sort().values[:, None]

    def percentile(share: float) -> Tensor:
        return sample(ordered, (share + vary * draw.uniform(-0.08, 0.08)) * (ordered.shape[2] - 1), 2)

    low, high, base, new_low, new_high = map(percentile, (0.1, 0.85, 0.3, 0.5, 0.9))
    top = clean.amax((1, 2), keepdim=True)
    middle = new_low + (clean - low) * (new_high - new_low) / (high - low).clamp(min=1e-3)
    upper = new_high + (clean - high) * (top - new_high) / (top - high).clamp(min=1e-3)
    noise = draw.uniform(0.02, 0.15) * (high - low) * draw.normal(_shape(clean))
    lifted = torch.where(clean < high, middle, upper) + noise
    return torch.where(clean < low, draw.uniform(base, new_low, _shape(clean)), lifted).minimum(top)


def _shape(images: Tensor) -> tuple[int, int]:
    return images.shape[1], images.shape[2]
