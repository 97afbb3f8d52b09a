"""Making any eye, on any device, out of a labelled B-scan at the anatomy network's scale."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw, soften
from ..learning.filters import bridge, levels, masked_mean
from .simulate import add_exudates, cast_shadow, cross_section

ABSENT = -1000.0  # a row outside every scan: there is no such boundary


@dataclass(frozen=True)
class Labelled:
    """Scans of shape (batch, depth, A-lines), with labels of shape (batch, 1, A-lines) that are NaN where unknown."""

    scans: Tensor
    surface: Tensor
    membrane: Tensor
    opacity: Tensor  # of the vessels
    lesion: Tensor  # 1 where oedema, exudates or blood are known to cast the shadows, and else 0

    @property
    def has_retina(self) -> Tensor:
        return (self.membrane > ABSENT / 2) & (self.surface > ABSENT / 2)

    def boundaries(self) -> tuple[Tensor, Tensor]:
        """The surface and the retina's thickness, in every A-line."""
        lines = torch.cat([self.surface, self.membrane - self.surface], 1).masked_fill(~self.has_retina, torch.nan)
        surface, thickness = bridge(lines).nan_to_num().split(1, 1)
        return surface, thickness.clamp(min=8)

    def without_retina(self, where: Tensor, scans: Tensor) -> "Labelled":
        """With `scans` in place of its own in the A-lines flagged by `where`."""
        surface, membrane = (line.masked_fill(where, ABSENT) for line in (self.surface, self.membrane))
        opacity, lesion = (line.masked_fill(where, 0) for line in (self.opacity, self.lesion))
        return Labelled(torch.where(where, scans, self.scans), surface, membrane, opacity, lesion)


def augment(crops: Labelled, shape: tuple[int, int], draw: Draw) -> Labelled:
    """Scans of `shape` from somewhat larger crops."""
    background = _background(crops, shape, draw)
    eye, slope = _bend(crops, shape, background, draw)
    eye = _thicken_nerve_fibres(_dim_outer_layers(eye, background, draw), draw)
    eye = _add_other_shadows(_add_vessels(eye, draw), draw)
    eye = _fade(eye, slope, background, draw)
    return _add_borders(_mix_in_other_images(_add_noise(eye, draw), background, draw), draw)


def _background(crops: Labelled, shape: tuple[int, int], draw: Draw) -> Tensor:
    """Noise like that of each crop's darker part."""
    scans = crops.scans
    dark, _ = levels(scans, ~scans.isnan())
    is_dark = scans < dark
    spread = masked_mean(scans.diff(dim=1).abs().nan_to_num(), is_dark[:, 1:])
    return (masked_mean(scans, is_dark) + spread * (0.5 + draw.grain(shape, 0.6))).clamp(min=0)


def _bend(crops: Labelled, shape: tuple[int, int], background: Tensor, draw: Draw) -> tuple[Labelled, Tensor]:
    """Stretch the crops both ways, and bend them as steeply as a long eye. Some fold over at the top of the frame."""
    _, height, width = crops.scans.shape
    row, column = draw.grid(shape)
    x = 2 * column / shape[1] - 1
    steepness = torch.where(draw.chance(0.35), draw.uniform(0.4, 2.4), draw.uniform(0, 0.4))
    turn = ((x - draw.uniform(-2, 2)) * draw.log_uniform(0.4, 3)).tanh() * draw.normal().sign()
    dip = draw.chance(0.12) * draw.uniform(-1.5, 1.5) * (-((x - draw.uniform(-1, 1)) / 0.2).square()).exp()
    slope = steepness * turn + dip + draw.chance(0.15) * 0.25 * draw.smooth_noise((1, shape[1]), (1, 12))
    drop = slope.cumsum(2)

    across = (width - 1) / 2 + (column - (shape[1] - 1) / 2) * draw.log_uniform(0.4, 1) * (width - 1) / shape[1]
    crops = crops.without_retina(crops.scans.isnan().all(1, keepdim=True), crops.scans)
    lines = torch.cat([crops.surface, crops.membrane, crops.opacity, crops.lesion], 1)
    left, right = (lines.gather(2, (across.long() + side).expand_as(lines[..., : shape[1]])) for side in (0, 1))
    surface, membrane, opacity, lesion = torch.lerp(left, right, across.frac()).split(1, 1)
    is_absent = left[:, 1:2].minimum(right[:, 1:2]) < ABSENT / 2

    zoom, is_folded = draw.log_uniform(0.65, 1.6), draw.chance(0.1)
    middle = (drop + zoom * membrane).masked_fill(is_absent, torch.nan).nanmedian(2, keepdim=True).values
    place = shape[0] * torch.where(is_folded, draw.uniform(0.1, 0.35), draw.uniform(0.4, 0.8))
    drop = drop + place - middle.nan_to_num(height / 2)

    def seen_at(rows: Tensor) -> Tensor:
        down = (rows - drop) / zoom
        grid = torch.stack([across.expand_as(down) / (width - 1), down / (height - 1)], -1) * 2 - 1
        seen = F.grid_sample(crops.scans[:, None], grid, align_corners=True)[:, 0]
        return torch.where(seen.isnan() | (down < 0) | (down > height - 1), background, seen)

    scans = seen_at(row)
    scans = torch.where(is_folded, scans.maximum(torch.lerp(background, seen_at(-row), draw.uniform(0.6, 1))), scans)
    membrane = (membrane * zoom + drop).masked_fill(is_absent, ABSENT)
    surface = (surface * zoom + drop).masked_fill(left[:, :1].minimum(right[:, :1]) < ABSENT / 2, ABSENT)
    return Labelled(scans, surface, membrane, opacity, lesion), slope


def _dim_outer_layers(eye: Labelled, background: Tensor, draw: Draw) -> Labelled:
    """The focus and the beam's angle leave the outer retina dim over long stretches. No vessel is behind that."""
    row, column = draw.grid(eye.scans.shape)
    surface, thickness = eye.boundaries()
    depth = ((row - surface) / thickness / draw.uniform(0.4, 0.9)).clamp(0, 1)
    loss = draw.uniform(0.1, 0.5) + draw.uniform(0, 0.15) * draw.smooth_noise((1, len(column)), (1, 40))
    return replace(eye, scans=torch.lerp(eye.scans, background, draw.chance(0.35) * depth * loss.clamp(0, 0.65)))


def _thicken_nerve_fibres(eye: Labelled, draw: Draw) -> Labelled:
    """Lay the bundles that run around the disc on top of some retinas."""
    row, _ = draw.grid(eye.scans.shape)
    shape = eye.scans.shape[1], eye.scans.shape[2]
    surface, thickness = eye.boundaries()
    dark, span = levels(eye.scans, ~eye.scans.isnan())
    bundles = (0.6 + 0.4 * draw.smooth_noise((1, shape[1]), (1, 50))).clamp(min=0) * draw.uniform(0.15, 1.1)
    added = draw.chance(0.3) * eye.has_retina.any(2, keepdim=True) * bundles * thickness.median(2, keepdim=True).values
    layer = (row - surface + added).clamp(0, 1) * ((surface + 2 - row) / 2).clamp(0, 1) * added.clamp(max=1)
    # Their speckle can be as coarse and as bright as exudates are.
    fibres = span * draw.uniform(0.9, 2.3) * (1 + draw.uniform(0.03, 0.25) * draw.grain(shape, 0.9))
    return replace(eye, scans=torch.lerp(eye.scans, dark + fibres, layer), surface=eye.surface - added)


def _add_vessels(eye: Labelled, draw: Draw) -> Labelled:
    """Up to three vessels: fine ones, large ones with black shadows, and ones that run along the scan."""
    row, column = draw.grid(eye.scans.shape)
    surface, thickness = eye.boundaries()
    each = (3, 1)
    runs_along = draw.chance(0.08, each)
    half_width = torch.where(runs_along, draw.log_uniform(6, 36, each), draw.log_uniform(1, 14, each))
    radius = torch.where(runs_along, draw.uniform(2, 6, each), half_width * draw.uniform(0.8, 1.8, each))
    strength = (draw.uniform(0.1, 0.55, each) + draw.uniform(0.01, 0.09, each) * radius).clamp(max=0.98)
    across = (column - len(column) * draw.uniform(shape=each)) / half_width
    shadows = cross_section(across, draw.log_uniform(0.25, 1.5, each)) * strength * draw.chance(0.4, each)
    # Among lesions, only a large vessel can be told from them.
    has_room = ((shadows * eye.lesion).amax(2, keepdim=True) == 0) | ((radius > 7) & (strength > 0.6))
    opacity, nearest = (shadows * has_room * eye.has_retina).max(1, keepdim=True)

    def of_nearest(values: Tensor) -> Tensor:
        return values.expand_as(shadows).gather(1, nearest)

    radius = of_nearest(radius).minimum(0.22 * thickness)
    centre = (
        surface + radius * draw.uniform(0.4, 1.2) + of_nearest(draw.uniform(0, 0.22, each)) * thickness.clamp(max=60)
    )
    chord = radius * cross_section(of_nearest(across), torch.tensor(0.5)) * (opacity > 0)
    body = (chord - (row - centre).abs()).clamp(0, 1) * draw.uniform(0.2, 1.3).clamp(max=1)
    dark, span = levels(eye.scans, ~eye.scans.isnan())
    # Flowing blood is bright at the top and the bottom of a large vessel, and darker between.
    waist = draw.uniform(0, 0.6) * (radius / 6).clamp(max=1) * (1 - 2 * (row - centre).abs() / radius).clamp(min=0)
    blood = dark + span * draw.uniform(0.9, 1.9) * (1 - waist)
    scans = eye.scans + body * (blood - soften(eye.scans, torch.tensor(1.5), torch.tensor(1.5)))
    scans = cast_shadow(scans, opacity, centre + radius * draw.uniform(-0.2, 0.9), draw, zoom=0.4)
    unknown = eye.opacity.isnan() & (opacity < 0.3)
    opacity = 1 - (1 - opacity) * (1 - eye.opacity.nan_to_num())
    return replace(eye, scans=scans, opacity=opacity.masked_fill(unknown, torch.nan))


def _add_other_shadows(eye: Labelled, draw: Draw) -> Labelled:
    """Those of exudates, of floaters over the retina, and of pigment at its foot."""
    row, column = draw.grid(eye.scans.shape)
    surface, thickness = eye.boundaries()
    extent = draw.chance(0.2) * (draw.smooth_noise((1, len(column)), (1, 80)) + 0.7).clamp(0, 1) * eye.has_retina
    scans = add_exudates(eye.scans, surface, surface + thickness, extent, draw)
    across = (column - len(column) * draw.uniform()) / draw.log_uniform(1.5, 25)
    loss = draw.chance(0.3) * draw.uniform(0.15, 0.7) * cross_section(across, draw.log_uniform(0.4, 2.5))
    start = surface + thickness * torch.where(draw.chance(0.5), -0.5, draw.uniform(0.78, 1))
    dark, _ = levels(scans, ~scans.isnan())
    return replace(eye, scans=scans - loss * ((row - start) / 2).clamp(0, 1) * (scans - dark).clamp(min=0))


def _fade(eye: Labelled, slope: Tensor, background: Tensor, draw: Draw) -> Labelled:
    """A slanted retina sends less light back, and the pupil cuts off one side of some scans."""
    _, column = draw.grid(eye.scans.shape)
    inward = (column / len(column) - draw.uniform()) * draw.normal().sign()
    pupil = torch.where(draw.chance(0.12), (inward * draw.log_uniform(3, 30) + 2).sigmoid(), 1)
    kept = pupil / (1 + draw.uniform(0, 0.5) * slope.square())
    faded = replace(eye, scans=torch.lerp(background, eye.scans, kept))
    return faded.without_retina(kept < 0.08, faded.scans)


def _add_noise(eye: Labelled, draw: Draw) -> Labelled:
    """From the smoothness of an averaged or enlarged scan to the speckle of a single one, on any tone curve."""
    shape = eye.scans.shape[1], eye.scans.shape[2]
    is_blurred = draw.chance(0.25)
    scans = soften(eye.scans, is_blurred * draw.uniform(0, 0.8), is_blurred * draw.uniform(0, 1.2))
    dark, span = levels(scans, ~scans.isnan())
    noise = draw.chance(0.45) * draw.uniform(0, 0.22) * torch.lerp(span, scans - dark, draw.uniform())
    scans = (scans + noise * draw.grain(shape, 0.7)).clamp(min=0)
    gamma = torch.where(draw.chance(0.2), draw.log_uniform(0.5, 2), 1)
    return replace(eye, scans=scans**gamma)


def _mix_in_other_images(eye: Labelled, background: Tensor, draw: Draw) -> Labelled:
    """Blinks, scans that are upside down, and pictures of vessels and blotches. None of them has a membrane."""
    shape = eye.scans.shape[1], eye.scans.shape[2]
    size = draw.log_uniform(1, 14)
    field = soften(draw.normal(shape), size, size * draw.log_uniform(0.5, 4))
    field = field / field.std((1, 2), keepdim=True)
    pattern = torch.where(draw.chance(0.7), (-(field * draw.log_uniform(1.5, 8)).square()).exp(), field.sigmoid())
    picture = background + pattern * draw.uniform(0.1, 0.7) * (1 + draw.uniform(0, 0.4) * draw.grain(shape))
    kind = draw.uniform()
    other = torch.where(kind < 0.4, eye.scans.flip(1), torch.where(kind < 0.8, picture, background))
    return eye.without_retina(draw.chance(0.08), other)


def _add_borders(eye: Labelled, draw: Draw) -> Labelled:
    """Wedges, blacked-out A-lines and dark edges."""
    _, height, width = eye.scans.shape
    row, column = draw.grid((height, width))
    surface, thickness = eye.boundaries()
    slope = draw.uniform(-0.3, 0.3) * (column - width / 2)
    top = (slope + draw.uniform(-30, 40)).minimum(surface.amin(2, keepdim=True) - 5)
    bottom = (slope + height + draw.uniform(-40, 30)).maximum(surface + thickness + 15)
    wedge = draw.chance(0.35) & ((row < top) | (row > bottom))
    filling = torch.where(draw.chance(0.7), torch.nan, draw.chance(0.5).float())
    is_bar = (column - width * draw.uniform(shape=(2, 1))).abs() < draw.uniform(1, 8, (2, 1))
    bars = draw.chance(0.15) & is_bar.any(1, keepdim=True)
    scans = torch.where(bars, torch.where(draw.chance(0.6), torch.nan, 0.0), torch.where(wedge, filling, eye.scans))
    inset = torch.where(draw.chance(0.5), column, width - 1 - column)
    is_edge = draw.chance(0.3) & (inset < draw.log_uniform(0.5, 12))
    scans = torch.where(is_edge, torch.where(draw.chance(0.5), scans * draw.uniform(0, 0.7), filling), scans)
    is_in_frame = (eye.membrane > 0) & (eye.membrane < height) | eye.membrane.isnan()
    opacity = eye.opacity.masked_fill(bars, torch.nan).masked_fill(is_edge | ~is_in_frame, 0)
    return replace(eye, scans=scans, opacity=opacity)
