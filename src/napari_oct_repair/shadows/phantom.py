"""Synthetic B-scans with known layers: healthy and diseased, from a range of imagined devices."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..learning.draw import Draw, soften
from .simulate import add_exudates, cross_section, shade

# From the top: each layer's share of the retina's thickness, its brightness, and how much the fovea thins it.
_LAYERS = {
    "nerve fibres": (0.10, 0.80, 1.0),
    "ganglion cells": (0.12, 0.42, 1.0),
    "inner plexiform": (0.13, 0.54, 1.0),
    "inner nuclear": (0.11, 0.30, 1.0),
    "outer plexiform": (0.09, 0.52, 0.9),
    "outer nuclear": (0.21, 0.20, -0.6),
    "limiting membrane": (0.018, 0.42, 0),
    "myoid zone": (0.04, 0.25, 0),
    "ellipsoid zone": (0.04, 0.86, 0),
    "outer segments": (0.04, 0.45, -0.5),
    "interdigitation zone": (0.035, 0.82, 0),
    "gap": (0.018, 0.70, 0),
    "pigment epithelium": (0.06, 0.92, 0),
}
_NUCLEAR, _SEGMENTS = 5, 9


@dataclass(frozen=True)
class Eye:
    """Scans are (batch, depth, A-lines), and lines along them are (batch, 1, A-lines)."""

    clean: Tensor  # free of vessel shadows
    shadowed: Tensor
    opacity: Tensor  # of the vessel over each A-line
    start: Tensor  # the row where its shadow begins
    boundaries: Tensor  # (batch, layers + 1, A-lines): the top of each layer, then Bruch's membrane
    disc: Tensor  # A-lines through the optic disc

    @property
    def surface(self) -> Tensor:
        return self.boundaries[:, :1]

    @property
    def membrane(self) -> Tensor:
        return self.boundaries[:, -1:]


def eye_phantom(
    shape: tuple[int, int],
    thickness: Tensor,
    draw: Draw,
    *,
    disease: float = 1,
    vessels: Tensor | None = None,
    pit: Tensor | float = 1,
) -> Eye:
    """Scans whose retinas are `thickness` pixels thick.

    Args:
        disease: 0 for plain healthy eyes; at 1, most have lesions, a disc, a steep tilt or other shadows.
        vessels: The opacity of the vessels over each A-line. By default they are placed at random.
        pit: How deep the fovea is in each scan, from 0 to 1.
    """
    eye = _Builder(shape, thickness, draw, disease)
    eye.lay_out(pit)
    scan = eye.paint()
    scan, clearance = eye.add_lesions(scan)
    opacity = (eye.vessel_opacity() if vessels is None else vessels) * (eye.fovea < 0.15) * (eye.disc < 0.1)
    opacity = opacity * (eye.oedema < 1.5)
    scan, start = eye.add_vessels(scan, opacity)
    clean = eye.image(scan * clearance)
    clean = add_exudates(clean, eye.boundaries[:, :1], eye.boundaries[:, -1:], eye.leakage(), draw)
    shadowed = shade(clean, opacity, start, draw).clamp(0, 1)
    return Eye(clean, shadowed, opacity, start, eye.boundaries, eye.disc > 0.3)


class _Builder:
    def __init__(self, shape: tuple[int, int], thickness: Tensor, draw: Draw, disease: float) -> None:
        self.shape, self.thickness, self.draw, self.disease = shape, thickness, draw, disease
        self.row, self.column = draw.grid(shape)
        self.across = self.column / shape[1]

    def has(self, probability: float) -> Tensor:
        return self.draw.chance(probability * self.disease)

    def vary(self, spread: float) -> Tensor:
        """A factor around 1. Healthy eyes stay near the textbook."""
        return (spread * (0.25 + 0.75 * self.disease) * self.draw.normal()).exp()

    def wave(self, cycles: float) -> Tensor:
        return self.draw.smooth_noise((1, self.shape[1]), (1, self.shape[1] / cycles))

    def mottle(self, down: float, across: float) -> Tensor:
        """A field with blobs of this size, as a share of a typical retina's thickness."""
        unit = self.shape[0] / 4
        return self.draw.smooth_noise(self.shape, (max(down * unit, 1), max(across * unit, 1)))

    def bump(self, narrowest: float, widest: float) -> Tensor:
        distance = (self.across - self.draw.uniform()) / self.draw.log_uniform(narrowest, widest)
        return (1 - distance.square()).clamp(min=0) ** self.draw.uniform(0.7, 2.5)

    def below(self, boundary: Tensor) -> Tensor:
        return (self.row - boundary + 0.5).clamp(0, 1)

    def between(self, top: Tensor, bottom: Tensor) -> Tensor:
        return (self.below(top) - self.below(bottom)).clamp(min=0)

    def lay_out(self, pit: Tensor | float) -> None:
        draw, thickness, (height, width) = self.draw, self.thickness, self.shape
        x = 2 * self.across - 1
        tilt = draw.normal() * (0.03 + 0.17 * self.has(0.6)) * x
        bowl = draw.uniform(-0.3, 1) * (0.05 + 0.25 * self.has(0.5)) * (0.3 - x.square())
        ripple = self.has(0.3) * 0.025 * self.wave(4) + self.has(0.2) * 0.003 * self.wave(20)
        bend = width * (tilt + bowl + ripple)
        bend = bend * (0.42 * height / bend.abs().amax(2, keepdim=True)).clamp(max=1)
        membrane = height * (0.5 + self.disease * draw.uniform(-0.15, 0.2)) + 0.3 * thickness + bend

        off_centre = self.across - 0.5 - self.disease * draw.uniform(-0.4, 0.4)
        pit = (1 - self.has(0.6) * draw.uniform(0, 2).clamp(max=1)) * pit
        self.fovea = (-(off_centre / (0.075 * self.vary(0.3))).square()).exp() * pit
        to_disc = (self.across - draw.uniform(-0.1, 1.1)).abs() / draw.uniform(0.06, 0.18)
        has_disc = self.has(0.2)
        self.disc = ((1 - to_disc) * 8).clamp(0, 1) * has_disc
        oedema = self.has(0.35) * self.bump(0.15, 0.8) * draw.uniform(0.5, 4)

        depths = []
        for index, (share, _, thinning) in enumerate(_LAYERS.values()):
            depth = thickness * share * self.vary(0.22) * (1 + 0.07 * self.wave(5)) * (1 - thinning * self.fovea)
            if index == 0:
                depth = (
                    depth * self.vary(0.5) * (0.45 * self.wave(3)).exp()
                    + has_disc * thickness * draw.uniform(0.1, 0.7) * (-(to_disc - 0.8).square()).exp()
                )
            depths.append(depth * (1 + oedema * (index in (3, 4, 5))) * (1 - self.disc * (index > 0)))
        self.oedema = oedema

        drusen = self.has(0.35) * (self.wave(35) - draw.uniform(0, 1.3)).clamp(min=0) * draw.uniform(0.04, 0.2)
        self.detachment = thickness * (drusen + self.has(0.28) * self.bump(0.04, 0.3) * draw.log_uniform(0.12, 1.6))
        self.fluid = thickness * self.has(0.15) * self.bump(0.05, 0.3) * draw.uniform(0.1, 0.7)
        depths[_NUCLEAR] = (depths[_NUCLEAR] - 0.6 * thickness * drusen).clamp(min=0)
        depths[_SEGMENTS] = depths[_SEGMENTS] + self.fluid
        depths[-1] = depths[-1] + self.detachment
        heights = torch.cat([*depths, 0 * membrane], 1).flip(1).cumsum(1).flip(1)
        cup = thickness * draw.uniform(0, 1.8) * (1 - (to_disc / 0.7).square()).clamp(min=0).square() * has_disc
        self.boundaries = membrane - heights
        self.boundaries[:, :1] += cup - self.disc * thickness * 0.6

    def paint(self) -> Tensor:
        """The tissue's brightness, before noise."""
        draw, thickness, tops = self.draw, self.thickness, self.boundaries.split(1, 1)
        membrane, inner = tops[-1], self.vary(0.2)
        atrophy = self.has(0.2) * (2 * self.bump(0.03, 0.25)).clamp(max=1)
        scan = torch.zeros(draw.batch, *self.shape, device=draw.device)
        for index, (_, brightness, _) in enumerate(_LAYERS.values()):
            level = brightness * self.vary(0.12) * (1 + 0.06 * self.wave(10))
            if index <= _NUCLEAR:
                level = level * inner
            else:
                disrupted = atrophy + self.has(0.3) * (0.3 * self.wave(12) + self.oedema / 4).clamp(0, 1) * (index < 11)
                level = torch.lerp(level, 0.35 + 0 * level, 0.8 * disrupted.clamp(max=1))
            scan = scan + self.between(tops[index], tops[index + 1]) * level

        depth = (self.row - membrane) / thickness
        rim = depth / draw.log_uniform(0.2, 1.2) - 1 + 0.12 * self.wave(6) + 0.04 * self.mottle(0.2, 0.25)
        sclera = (rim * draw.log_uniform(5, 30)).sigmoid()
        # A choroid of wide, dark vessels over a bright sclera mimics a detachment, and must not be taken for one.
        is_dark = self.has(0.45)
        lumens = (self.mottle(0.13, 0.2) * 2 - draw.uniform(0, 2) + is_dark * draw.uniform(1, 3.5)).sigmoid()
        lumens = lumens * (depth * draw.uniform(6, 25)).clamp(0, 1) * (1 - sclera)
        choroid = 0.55 * self.vary(0.22) * (1 - draw.uniform(0.3, 0.8) * lumens + 0.06 * self.mottle(0.04, 0.06))
        choroid = choroid * (1 + sclera * (draw.uniform(-0.3, 0.4) + is_dark * draw.uniform(0, 0.6)))
        choroid = choroid * (1 + 0.5 * atrophy + 0.05 * self.wave(70))
        choroid = choroid * (1 + self.has(0.25) * (self.wave(60) - 0.7).clamp(min=0) * self.bump(0.1, 0.4) * 0.6)
        choroid = choroid * (1 - draw.uniform(0.1, 0.9) * (self.detachment / thickness * 2).clamp(max=1))
        scan = scan + self.below(membrane) * choroid * (-depth.clamp(min=0) / draw.log_uniform(0.5, 2.5)).exp()

        under_epithelium = self.between(membrane - self.detachment, membrane - 0.02 * thickness * draw.uniform())
        filling = draw.uniform(0.05, 0.6) * (1 + 0.2 * self.mottle(0.06, 0.2))
        filling = filling * (-(self.row - tops[-2]).clamp(min=0) / thickness * draw.uniform(0, 2)).exp()
        scan = torch.lerp(scan, filling, under_epithelium)
        pooled = self.between(tops[_SEGMENTS + 1] - self.fluid, tops[_SEGMENTS + 1])
        scan = torch.lerp(scan, filling * draw.chance(0.3), pooled)
        nerve = 0.7 * inner * (-(self.row - tops[0]).clamp(min=0) / thickness / draw.uniform(0.6, 1.6)).exp()
        nerve = nerve * self.below(tops[0]) * (1 - 0.4 * self.wave(40).clamp(0, 2) * self.below(tops[0] + 8))
        return torch.lerp(scan, nerve, self.disc)

    def add_lesions(self, scan: Tensor) -> tuple[Tensor, Tensor]:
        """Cysts, exudates and opacities in the vitreous, and the share of light that gets past them."""
        draw, thickness, tops = self.draw, self.thickness, self.boundaries.split(1, 1)
        cysts = (self.mottle(0.3, 0.16) * 6 + 2 * self.oedema - 3).sigmoid() * (self.oedema - 0.3).clamp(0, 1)
        scan = scan * (1 - 0.9 * cysts * self.between(tops[3], tops[6] - 0.05 * thickness))

        depth = torch.lerp(tops[4], tops[-1], (draw.uniform(0, 0.7) + 0.2 * self.wave(30)).clamp(-0.1, 0.85))
        exudate = self.has(0.2) * (2 * self.bump(0.1, 0.5)).clamp(max=1) * (self.wave(70) * 1.5 - 0.5).clamp(0, 1)
        radius = thickness * draw.uniform(0.03, 0.1) * exudate
        scan = torch.lerp(scan, draw.uniform(0.8, 1.1), self.between(depth - radius, depth + radius))
        clearance = 1 - draw.uniform(0.2, 0.8) * exudate * self.below(depth + radius)

        streaks = draw.uniform(0, 0.35) * self.wave(70).clamp(0, 2) * self.oedema.clamp(max=1)
        clearance = clearance * (1 - streaks * self.below(torch.lerp(tops[4], tops[6], draw.uniform())))
        pigment = (self.detachment / thickness * 6).clamp(max=1) * self.wave(45).clamp(0, 1.5) * draw.uniform(0, 0.5)
        clearance = clearance * (1 - pigment * self.below(tops[-2] + 0.06 * thickness))

        hyaloid = tops[0] - thickness * (draw.uniform(0, 0.7) + 0.3 * self.wave(3)).clamp(min=0)
        scan = scan + self.has(0.3) * draw.uniform(0.1, 0.6) * self.between(hyaloid - 0.02 * thickness, hyaloid)
        scan = scan + self.has(0.3) * 0.06 * self.mottle(0.6, 1.2).clamp(0, 2) * (1 - self.below(tops[0]))
        floater = self.has(0.25) * self.bump(0.008, 0.1) * draw.uniform(0.2, 0.8)
        edge = self.has(0.3) * ((self.across - draw.uniform(0.2, 0.8)).abs() * 1.6).clamp(max=1) ** 3
        return scan, clearance * (1 - floater) * (1 - 0.8 * edge) * (1 + 0.05 * self.wave(5))

    def leakage(self) -> Tensor:
        """From 0 to 1: where exudates gather."""
        return (self.has(0.7) * 3 * self.oedema + self.has(0.25) * 3 * self.bump(0.1, 0.5)).clamp(max=1)

    def vessel_opacity(self) -> Tensor:
        draw, clear = self.draw, torch.ones(1, device=self.draw.device)
        for _ in range(8):
            radius = (self.thickness * draw.log_uniform(0.02, 0.16)).clamp(min=1)
            strength = draw.uniform(0.15, 0.65) + draw.uniform(0, 2) * radius / self.thickness
            section = cross_section((self.column - self.shape[1] * draw.uniform()) / radius, draw.log_uniform(0.3, 2))
            clear = clear * (1 - section * strength * draw.chance(0.6))
        return 1 - clear

    def add_vessels(self, scan: Tensor, opacity: Tensor) -> tuple[Tensor, Tensor]:
        draw, tops = self.draw, self.boundaries.split(1, 1)
        radius = self.thickness * draw.uniform(0.06, 0.24) * opacity.sqrt()
        depth = draw.uniform(0, 0.17) + 0.04 * self.wave(20)
        centre = (tops[1] + self.thickness * depth).maximum(tops[0] + 0.7 * radius)
        wall = (draw.uniform(0.5, 0.8) + 0.08 * self.wave(25)) * (1 + 0.15 * self.mottle(0.05, 0.05))
        visible = self.between(centre - radius, centre + radius) * draw.uniform(0.3, 1)
        return torch.lerp(scan, wall, visible), centre + draw.uniform(0.04, 0.16) * self.thickness

    def image(self, scan: Tensor) -> Tensor:
        """As a device shows it: blurred, speckled, and over a noise floor."""
        draw = self.draw
        scan = soften(scan, self.thickness * draw.uniform(0.005, 0.018), draw.uniform(0.3, 1)).clamp(min=0)
        scan = (0.9 * scan) ** self.vary(0.2)
        noise = 0.06 * self.vary(0.55)
        speckle = 1 + noise * 1.5 * draw.grain(self.shape, 0.8) + noise * 0.5 * self.mottle(0.03, 0.05)
        floor = 0.08 * self.vary(0.6) + noise * draw.uniform(0.2, 1.3) * draw.grain(self.shape, 0.6)
        return torch.lerp(scan * speckle + floor, torch.hypot(scan * speckle, floor), draw.uniform()).clamp(0, 1)
