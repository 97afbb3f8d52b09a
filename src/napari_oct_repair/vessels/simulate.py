"""Angiograms of known vessels, as different devices measure and show them. Images run from 0 to 1."""

import torch
from torch import Tensor

from ..learning.draw import Draw, soften

Shape = tuple[int, int]


def angiograms(beds: Tensor, draw: Draw) -> tuple[Tensor, Tensor]:
    """Images of `beds` (see `vascular_beds`), and the share of each pixel that perfused vessels cover."""
    cover, large, behind = beds.unbind(1)
    perfused = _perfusion(_shape(cover), draw)
    small, behind = (cover - large).clamp(min=0) * perfused, behind * (1 - cover) * perfused
    large = large * torch.where(draw.chance(0.55), 1, perfused)  # large vessels often cross tissue without flow

    capillary = draw.log_uniform(0.22, 1.0)  # its signal, where that of a large vessel is 1
    floor = capillary * draw.log_uniform(0.06, 0.6)
    signal = _measured(_flow(large, small, behind, capillary, draw), floor, draw)
    return _some_shuffled(_displayed(signal, capillary, floor, draw), (large + small).clamp(max=1), draw)


def uneven_light(shape: Shape, draw: Draw) -> Tensor:
    """A gain that drifts across the image, as with a tilted eye or a floater."""
    return _variation(shape, 90, 0.3, draw).exp()


def _perfusion(shape: Shape, draw: Draw) -> Tensor:
    """1 where the capillaries carry flow. Some images lose it in patches, and some everywhere."""
    patches = torch.where(draw.chance(0.7), draw.smooth_noise(shape, (64, 64)), draw.smooth_noise(shape, (24, 24)))
    patches = patches + 0.15 * draw.smooth_noise(shape, (8, 8))
    perfused = ((patches + draw.uniform(-0.7, 1.2)) * draw.log_uniform(4, 30)).clamp(0, 1)
    return torch.where(draw.chance(0.4), perfused, 1) * ~draw.chance(0.13)


def _flow(large: Tensor, small: Tensor, behind: Tensor, capillary: Tensor, draw: Draw) -> Tensor:
    """The flow signal as the optics blur it."""
    shape = _shape(large)
    # Flow slows toward a vessel's wall, and the beam crosses less blood there.
    rim = draw.uniform(1.5, 5)
    profile = 1 + draw.uniform(-0.4, 1.1).clamp(0, 0.9) * (soften(large, rim, rim) - 1)
    trunks = large * (profile * (1 + _variation(shape, 20, 0.25, draw))).maximum(capillary)
    beaded = small * (_variation(shape, 3, 0.3, draw) + _variation(shape, 9, 0.3, draw)).exp()
    defocus, focus = draw.uniform(0.5, 3), draw.log_uniform(0.25, 1.3)
    haze = draw.uniform(-0.15, 0.5).clamp(min=0) * soften(behind, defocus, defocus)
    return soften(trunks + capillary * (beaded + haze), focus, focus * draw.log_uniform(0.8, 1.25)).clamp(min=0)


def _measured(flow: Tensor, floor: Tensor, draw: Draw) -> Tensor:
    """With speckle, over the noise of still tissue. A few are averages of many scans, and nearly free of both."""
    shape = _shape(flow)
    noisiness = torch.where(draw.chance(0.08), draw.log_uniform(0.02, 0.7), 1)
    # On most devices the signal saturates in fast flow, and with it the speckle.
    speckle = noisiness * draw.uniform(0.06, 0.55) * (1 - draw.uniform(0, 0.85) * flow.clamp(max=1))
    flow = flow * (speckle * draw.grain(shape, 0.9) - speckle**2 / 2).exp()
    streaks = noisiness * _streaks(shape, draw)
    still = floor * (1 + noisiness * _tissue_noise(shape, draw)) * (streaks * draw.uniform(0, 3)).exp()
    return torch.where(draw.chance(0.5), flow + still, flow.hypot(still)) * streaks.exp()


def _tissue_noise(shape: Shape, draw: Draw) -> Tensor:
    """Relative to the floor: skewed, blotchy, and with a few bright specks."""
    skew, size = draw.log_uniform(0.06, 0.6), draw.uniform(0, 1.2)
    grain = soften(draw.normal(shape), size, torch.where(draw.chance(0.6), size, draw.uniform(0, 1.2)))
    noise = ((skew * grain / grain.std((1, 2), keepdim=True)).exp() - 1) / skew
    blotches = draw.chance(0.6) * _variation(shape, 10, 0.2, draw)
    specks = draw.chance(draw.chance(0.2) * draw.log_uniform(3e-4, 5e-3), shape) * draw.uniform(1, 5)
    return (draw.uniform(0.12, 0.55) * noise + blotches).clamp(min=-1) + specks


def _streaks(shape: Shape, draw: Draw) -> Tensor:
    """The logarithm of a gain: each B-scan has its own, even where no stripe shows."""
    along_rows = draw.normal((shape[0], 1)) + 0.7 * draw.smooth_noise(shape, (1, 30))
    along_columns = draw.normal((1, shape[1])) + 0.7 * draw.smooth_noise(shape, (30, 1))
    return draw.uniform(-0.05, 0.12).clamp(min=0) * torch.where(draw.chance(0.7), along_rows, along_columns)


def _displayed(signal: Tensor, capillary: Tensor, floor: Tensor, draw: Draw) -> Tensor:
    """Some devices cut the floor off, and some saturate even the capillaries."""
    black = floor * draw.uniform(-1, 1.4).clamp(min=0)
    white = floor + capillary + draw.uniform(-0.2, 1.5).clamp(max=1) * (1.3 - capillary)
    images = (signal * uneven_light(_shape(signal), draw) - black) / (white - black)
    return images.clamp(0, 1) ** draw.log_uniform(0.4, 1.7)


def _some_shuffled(images: Tensor, cover: Tensor, draw: Draw) -> tuple[Tensor, Tensor]:
    """An angiogram's histogram is no evidence of vessels."""
    order = torch.randperm(images[0].numel(), generator=draw.generator, device=images.device)
    is_shuffled = draw.chance(0.015)
    return torch.where(is_shuffled, images.flatten(1)[:, order].view_as(images), images), cover * ~is_shuffled


def _variation(shape: Shape, period: float, strongest: float, draw: Draw) -> Tensor:
    return draw.uniform(0, strongest) * draw.smooth_noise(shape, (period, period))


def _shape(images: Tensor) -> Shape:
    return images.shape[1], images.shape[2]
