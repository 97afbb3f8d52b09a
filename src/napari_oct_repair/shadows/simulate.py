"""Simulated shadows and lesions. Scans are (batch, depth, A-lines), with 0 for black and 1 for white."""

import torch
from torch import Tensor

from ..learning.draw import Draw, band_lines, soften
from ..learning.filters import fill_missing, levels, sample


def shadowed_band(clean: Tensor, surface: Tensor, membrane: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """Shade or erase the middle of each band. Returns it without and with that, and a mask such as a user would draw.

    `surface` and `membrane` are the retina's boundaries, (batch, 1, A-lines).
    """
    row, column = draw.grid(clean.shape)
    middle, width = band_lines(clean.shape[2], draw)
    start = torch.lerp(surface, membrane, draw.uniform(0.05, 0.55))
    start = torch.where(draw.chance(0.5), start, start.mean(2, keepdim=True))
    start = start + draw.chance(0.3) * 1.5 * draw.normal((1, clean.shape[2]))

    # Masks are drawn tight, too wide, or a little too narrow.
    shadow_width = (width + 1 - draw.chance(0.5) * draw.uniform(-2, 2 + 0.4 * width)).clamp(min=2)
    slant = draw.chance(0.15) * draw.uniform(-0.04, 0.04) * (row - membrane.mean(2, keepdim=True))
    across = (column - middle - slant.clamp(-2, 2)) / (shadow_width / 2)
    taper = draw.log_uniform(0.2, 2.5)
    opacity = cross_section(across, taper)
    offset, narrowing = draw.uniform(0.3, 0.6), draw.uniform(0.4, 0.6)
    first, second = (cross_section((across + side * offset) / narrowing, taper) for side in (-1, 1))
    opacity = torch.where(draw.chance(0.2), 1 - (1 - first) * (1 - second * draw.uniform(0.3, 1)), opacity)
    # The largest vessels leave next to nothing across most of their width.
    strength = torch.where(draw.chance(0.15), draw.uniform(1, 1.6), draw.uniform(0.08, 0.98)) * ~draw.chance(0.1)
    clean, damaged = as_single_frames(clean, cast_shadow(clean, opacity * strength, start, draw), draw)

    is_erased = draw.chance(0.25)
    is_whole_line = torch.where(is_erased, draw.chance(0.75), draw.chance(0.2))
    below = row > start + draw.chance(0.4) * draw.uniform(-10, 4)
    mask = ((column - middle).abs() < width / 2) & (below | is_whole_line)
    blank = draw.chance(0.15) * draw.uniform(0, 0.25) + draw.chance(0.02)
    return clean, torch.where(is_erased & mask, blank + 0 * clean, damaged).clamp(0, 1), mask


def as_single_frames(clean: Tensor, shadowed: Tensor, draw: Draw) -> tuple[Tensor, Tensor]:
    """Some pairs as a device records them before any averaging: fully speckled, over noise that no shadow dims."""
    shape = clean.shape[1], clean.shape[2]
    dark, span = levels(clean, ~clean.isnan())
    depth_blur = draw.uniform(0.3, 1.1)

    def exponential() -> Tensor:
        parts = (soften(draw.normal(shape), depth_blur, 0.3 * depth_blur) for _ in range(2))
        intensity = torch.hypot(*parts).square()
        return intensity / intensity.mean((1, 2), keepdim=True)

    speckle = torch.lerp(torch.ones_like(clean), exponential(), draw.uniform(0.3, 1.3).clamp(max=1))
    # Some devices subtract the mean noise, which leaves much of the background at zero.
    noise = draw.log_uniform(0.003, 0.15) * (exponential() - draw.chance(0.6) * draw.uniform(0.5, 1))
    black, power = dark - draw.uniform(0, 0.4) * span, draw.uniform(2, 4)
    is_single = draw.chance(0.2) & (span > 0.05)

    def recorded(scans: Tensor) -> Tensor:
        intensity = ((scans - black) / (dark + 1.4 * span - black)).clamp(min=0) ** power * speckle + noise
        return torch.where(is_single, (0.5 * intensity.clamp(min=0) ** 0.25).clamp(max=1), scans)

    return recorded(clean), recorded(shadowed)


def cross_section(across: Tensor, taper: Tensor) -> Tensor:
    """A shadow's opacity from one edge (-1) to the other (1). With `taper` it goes from square to a bell."""
    return (1 - across.square()).clamp(min=0) ** taper


def cast_shadow(clean: Tensor, opacity: Tensor, start: Tensor, draw: Draw, zoom: float = 1) -> Tensor:
    """Dim the tissue below row `start`, in each scan by one of the two models. `zoom` scales their depths."""
    loss = _loss(clean, opacity, start, draw, zoom)
    return torch.where(draw.chance(0.5), _attenuate(clean, loss, draw), _dim(clean, loss, draw))


def shade(clean: Tensor, opacity: Tensor, start: Tensor, draw: Draw) -> Tensor:
    """Dim the displayed tissue below row `start`, losing the share `opacity` of its signal."""
    return _dim(clean, _loss(clean, opacity, start, draw), draw)


def _loss(clean: Tensor, opacity: Tensor, start: Tensor, draw: Draw, zoom: float = 1) -> Tensor:
    """The share of a bright layer's displayed signal that is lost at each pixel."""
    row, _ = draw.grid(clean.shape)
    below = (row - start).clamp(min=0) / zoom
    onset = (below / draw.log_uniform(2, 35)).clamp(max=1)
    # Scattered light refills a shadow with depth, unevenly. Real ones lose about half their strength at the epithelium.
    is_uneven = draw.chance(0.35)
    step = ((below - draw.uniform(15, 70)) / draw.uniform(2, 10)).sigmoid()
    refill = (-below / draw.log_uniform(100, 2000)).exp() * (1 - is_uneven * draw.uniform(0.1, 0.65) * step)
    uneven = 1 + is_uneven * draw.uniform(0, 0.18) * draw.smooth_noise((len(row), 1), (18 * zoom, 1))
    return (opacity * onset * refill * uneven).clamp(0, 1)


def _dim(clean: Tensor, loss: Tensor, draw: Draw) -> Tensor:
    """A linear or root display scales the signal. A logarithmic one subtracts, down to the noise floor."""
    dark, span = levels(clean, ~clean.isnan())
    floor = dark - span * draw.uniform(0, 0.2)
    signal = clean - floor
    scaled = signal * (1 - loss)
    subtracted = (signal - loss * span * draw.uniform(0.6, 1.4)).maximum(signal.clamp(max=0) + 0.15 * scaled)
    dimmed = torch.lerp(scaled, subtracted, draw.uniform(-1.5, 1.2).clamp(0, 1))
    return floor + dimmed + loss * span * draw.uniform(0, 0.11) * draw.grain((loss.shape[1], loss.shape[2]), 0.9)


def _attenuate(clean: Tensor, loss: Tensor, draw: Draw) -> Tensor:
    """Beer and Lambert's law: the linear intensity is multiplied, and the detector's noise stays as it was.

    The display is undone by a Box-Cox curve, which runs from a square root to a logarithm of 20 to 45 dB.
    """
    dark, span = levels(clean, ~clean.isnan())
    is_root = draw.chance(0.45)
    power = torch.where(is_root, draw.uniform(2, 4.5), 12)
    lift = torch.where(is_root, 1e-3, draw.uniform(0.7, 2))

    def linear(shown: Tensor) -> Tensor:
        return ((shown.clamp(min=0) + lift) / (1 + lift)) ** power

    bright = dark + 1.4 * span
    transmission = linear(bright - loss * draw.uniform(1.3, 1.9) * span) / linear(bright)
    spread = span * draw.uniform(-0.05, 0.16).clamp(min=0)
    noise = dark - span * draw.uniform(0, 0.35) + spread * draw.grain((loss.shape[1], loss.shape[2]), 0.7)
    intensity = torch.lerp(linear(noise * ~draw.chance(0.15)), linear(clean), transmission.clamp(max=1))
    return torch.where(loss > 0, intensity ** (1 / power) * (1 + lift) - lift, clean)


def add_exudates(scans: Tensor, surface: Tensor, membrane: Tensor, extent: Tensor, draw: Draw) -> Tensor:
    """Scatter bright deposits through the deeper retina where `extent` is 1, with the shadows that they cast."""
    row, _ = draw.grid(scans.shape)
    shape, size = (scans.shape[1], scans.shape[2]), draw.log_uniform(0.7, 3)
    dark, span = levels(scans, ~scans.isnan())
    depth = (row - surface) / (membrane - surface).clamp(min=1)
    is_deep = (depth > draw.uniform(0.35, 0.7)) & (depth < 0.88)
    field = soften(draw.normal(shape), size * draw.uniform(0.7, 1.3), size)
    field = field / field.std((1, 2), keepdim=True) - draw.uniform(1.1, 2.2) - 2 * (1 - extent)
    deposits = (3 * field).clamp(0, 1) * is_deep
    brightness = dark + span * draw.uniform(1.2, 2.2) * (1 + 0.12 * draw.normal(shape))
    passed = (-(deposits.cumsum(1) - deposits) / size * draw.uniform(0.08, 0.5)).exp().clamp(min=0.15)
    passed = torch.lerp(passed, torch.ones_like(passed), (row > membrane - 3) * draw.uniform(0, 0.5))
    shaded = scans - (1 - passed) * (scans - dark).clamp(min=0)
    return torch.lerp(shaded, brightness, deposits * passed.sqrt()).clamp(0, 1)


def plant_lesions(clean: Tensor, surface: Tensor, membrane: Tensor, draw: Draw) -> Tensor:
    """Add a druse, bright foci, a cyst and a vessel to some bands, so that the network learns to keep them."""
    row, column = draw.grid(clean.shape)
    dark, span = levels(clean, ~clean.isnan())

    def sideways(radius: Tensor) -> Tensor:
        return (column - len(column) * draw.uniform(0.3, 0.7)) / radius

    def blob(depth: tuple[float, float], radius: Tensor, probability: float) -> Tensor:
        down = (row - torch.lerp(surface, membrane, draw.uniform(*depth))) / (radius * draw.uniform(0.7, 1.4))
        return ((1 - torch.hypot(down, sideways(radius))) * radius * draw.uniform(0.4, 1.5)).clamp(0, 1) * draw.chance(
            probability
        )

    dome = draw.chance(0.15) * draw.uniform(3, 10) * (-sideways(draw.uniform(2.5, 8)).square()).exp()
    lift = dome * (1 + (row - membrane) / 45).clamp(0, 1) * (row < membrane)
    scan = sample(fill_missing(clean), (row + lift).minimum(row.maximum(membrane - 2)), 1)
    scan = torch.where(lift > 0.01, scan, clean) + 0 * clean
    scan = scan + blob((0.3, 1.0), draw.uniform(1.5, 6), 0.3) * span * draw.uniform(0.3, 1.3)
    scan = scan + blob((0.08, 0.4), draw.uniform(2, 9), 0.3) * span * draw.uniform(0.1, 0.6)
    return (scan - blob((0.3, 0.8), draw.uniform(3, 11), 0.25) * (scan - dark) * draw.uniform(0.5, 1)).clamp(0, 1)
