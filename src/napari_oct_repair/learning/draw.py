"""Seeded random numbers and fields for the simulators, made on the device that trains."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


class Draw:
    """Draws for a batch of images. A number is (batch, 1, 1), so that it broadcasts over its image."""

    def __init__(self, batch: int, seed: int = 0, device: torch.device | str = "cpu") -> None:
        self.batch, self.device = batch, torch.device(device)
        self.generator = torch.Generator(self.device).manual_seed(seed)

    def uniform(self, low: float | Tensor = 0, high: float | Tensor = 1, shape: tuple[int, int] = (1, 1)) -> Tensor:
        return low + (high - low) * torch.rand(self.batch, *shape, generator=self.generator, device=self.device)

    def log_uniform(self, low: float, high: float, shape: tuple[int, int] = (1, 1)) -> Tensor:
        return self.uniform(math.log(low), math.log(high), shape).exp()

    def chance(self, probability: float | Tensor, shape: tuple[int, int] = (1, 1)) -> Tensor:
        return self.uniform(shape=shape) < probability

    def normal(self, shape: tuple[int, int] = (1, 1)) -> Tensor:
        return torch.randn(self.batch, *shape, generator=self.generator, device=self.device)

    def smooth_noise(self, shape: tuple[int, int], period: tuple[float, float]) -> Tensor:
        """A smooth field of about unit spread, which changes over `period` pixels down and across."""
        knots = [1 if size == 1 else math.ceil(size / step) + 1 for size, step in zip(shape, period, strict=True)]
        return F.interpolate(self.normal((knots[0], knots[1]))[:, None], shape, mode="bicubic")[:, 0]

    def grain(self, shape: tuple[int, int], coarsest: float = 1.0) -> Tensor:
        """Noise of unit spread, with a grain of its own size down and across in each image."""
        noise = soften(self.normal(shape), self.uniform(0, coarsest), self.uniform(0, coarsest))
        return noise / noise.std((1, 2), keepdim=True)

    def grid(self, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """Row and column numbers that broadcast over images of this shape."""
        rows, columns = (torch.arange(size, device=self.device, dtype=torch.float32) for size in shape[-2:])
        return rows[:, None], columns


def soften(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """A Gaussian blur with its own two sigmas for each image. It wraps at the edges."""
    rows = torch.fft.fftfreq(images.shape[-2], device=images.device)[:, None]
    columns = torch.fft.rfftfreq(images.shape[-1], device=images.device)
    transfer = (-2 * math.pi**2 * (down * rows) ** 2).exp() * (-2 * math.pi**2 * (across * columns) ** 2).exp()
    return torch.fft.irfft2(torch.fft.rfft2(images) * transfer, images.shape[-2:])


def band_lines(height: int, draw: Draw) -> tuple[Tensor, Tensor]:
    """The middle and width, in lines, of a defect such as a band of this height is cut around."""
    widest = max((height - 12) * 5 / 7, height - 32) + 1.5
    usual = draw.uniform(max(widest - 8, 1), widest)
    width = torch.where(draw.chance(0.8), usual, draw.uniform(1, widest)).floor()
    first = ((height - width) / 2 + draw.chance(0.15) * draw.uniform(-0.5, 0.5) * (height - width - 8)).floor()
    return first + (width - 1) / 2, width
