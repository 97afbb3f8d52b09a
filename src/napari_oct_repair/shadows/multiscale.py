"""Multi-scale dictionary inpainting (Tang et al.). Bands are (batch, A-lines, depth)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..learning.edsr import EDSR
from ..learning.filters import bridge, levels, masked_mean, nearest_true, sample
from ..learning.sparse import ATOMS, encode, learn_dictionary

PATCH = 8
FACTOR = 4
BAND_HEIGHT = 64
_NARROW = 4  # the widest shadow that leaves a patch enough clear pixels at full size
_TILE_PIXELS = 2**19  # patches take 64 times the memory of their image


class MultiScaleInpainter(nn.Module):
    """Narrow shadows are inpainted by one dictionary. Wide ones are shrunk, inpainted by a second, enlarged by
    EDSR and regularised by the first.

    Attributes:
        use_edsr, regularise: Switches that show what each step adds.
    """

    fine: Tensor
    coarse: Tensor
    use_edsr = regularise = True

    def __init__(self, width: int = 32, blocks: int = 6) -> None:
        super().__init__()
        self.register_buffer("fine", torch.zeros(ATOMS, PATCH**2))
        self.register_buffer("coarse", torch.zeros(ATOMS, PATCH**2))
        self.edsr = EDSR(FACTOR, width, blocks)

    def restore(self, bands: Tensor, defects: Tensor, membrane: Tensor) -> Tensor:
        """Flatten each band to a fraction of a pixel, inpaint it and unflatten it."""
        # The membrane cannot be seen under the mask, so it is carried across from the sides.
        across = bridge(membrane.masked_fill(defects.any(-1), torch.nan))
        membrane = torch.where(across.isnan(), membrane, across).nan_to_num()
        return level(self(level(bands.masked_fill(defects, torch.nan), membrane)), -membrane)

    def forward(self, bands: Tensor) -> Tensor:
        """Fill the NaN in flattened bands."""
        dark, span = levels(bands, ~bands.isnan())
        bands = (bands - dark) / span
        before, after = nearest_true(~bands.isnan().mT)
        is_wide = (after - before - 1 > _NARROW).mT
        if is_wide.any():
            merged = torch.where(is_wide, self._enlarged(bands), bands)
            bands = torch.where(is_wide, _approximate(merged, self.fine, is_wide), bands) if self.regularise else merged
        return dark + span * _inpaint(bands, self.fine)

    def learn_dictionaries(self, bands: Tensor, rounds: int = 80) -> None:
        """Learn both dictionaries from flattened, shadow-free bands."""
        dark, span = levels(bands, ~bands.isnan())
        scaled = (bands - dark) / span
        self.fine = learn_dictionary(tissue_patches(scaled), rounds)
        self.coarse = learn_dictionary(tissue_patches(_shrink(scaled)), rounds)

    def loss(self, clean: Tensor, mask: Tensor) -> Tensor:
        """EDSR learns from what it will be given: small bands with their gaps inpainted."""
        dark, span = levels(clean, ~clean.isnan() & ~mask)
        scaled = (clean - dark) / span.clamp(min=1e-3)
        error = self._enlarged(scaled.masked_fill(mask, torch.nan)) - scaled.nan_to_num()
        return (masked_mean(error.square(), mask & ~clean.isnan()) + 1e-3).log().mean()

    def _enlarged(self, bands: Tensor) -> Tensor:
        small = _shrink(bands)
        with torch.autocast(bands.device.type, enabled=False):
            filled = _inpaint(small, self.coarse)
        return self.edsr(filled, small.isnan()) if self.use_edsr else self.edsr.bicubic(filled)


def level(bands: Tensor, membrane: Tensor) -> Tensor:
    """Shift each A-line so that `membrane`, (batch, A-lines), comes to lie at its depth in the middle one."""
    drop = membrane - membrane[:, membrane.shape[1] // 2, None]
    return sample(bands, torch.arange(bands.shape[2], device=bands.device) + drop[..., None], 2, cubic=True)


def tissue_patches(scaled: Tensor) -> Tensor:
    """Whole patches that are brighter than the background."""
    patches = scaled.unfold(1, PATCH, 2).unfold(2, PATCH, 4).reshape(-1, PATCH**2)
    tissue = patches[patches.mean(1) > 0.25]
    if len(tissue) < ATOMS:
        raise ValueError("the scans hold too little shadow-free tissue to learn a dictionary from")
    return tissue


def _shrink(bands: Tensor) -> Tensor:
    return bands.unflatten(1, (-1, FACTOR)).nanmean(2)


def _inpaint(bands: Tensor, dictionary: Tensor) -> Tensor:
    """Fill the NaN. A gap too wide for one pass closes from its sides inward."""
    while (missing := bands.isnan()).any():
        bands = torch.where(missing, _approximate(bands, dictionary, missing), bands)
        if bands.isnan().sum() == missing.sum():
            return bands.nan_to_num()
    return bands


def _approximate(bands: Tensor, dictionary: Tensor, wanted: Tensor) -> Tensor:
    """The weighted mean of the sparse codes of all patches that touch `wanted`; NaN where none has enough to go on."""
    size = max(_TILE_PIXELS // bands[0].numel(), 1)
    if len(bands) > size:
        pairs = zip(bands.split(size), wanted.split(size), strict=True)
        return torch.cat([_approximate(tile, dictionary, flags) for tile, flags in pairs])
    if bands[0].numel() > _TILE_PIXELS and bands.shape[1] > 8 * PATCH:  # in halves that overlap by a patch's reach
        middle, reach = bands.shape[1] // 2, PATCH - 1
        first = _approximate(bands[:, : middle + reach], dictionary, wanted[:, : middle + reach])
        second = _approximate(bands[:, middle - reach :], dictionary, wanted[:, middle - reach :])
        return torch.cat([first[:, :middle], second[:, reach:]], 1)
    clear = F.avg_pool2d((~bands.isnan()).float(), PATCH, 1)
    is_used = (F.max_pool2d(wanted.float(), PATCH, 1) > 0) & (clear >= 1 / PATCH)
    if not is_used.any():
        return torch.full_like(bands, torch.nan)
    patches = bands.unfold(1, PATCH, 1).unfold(2, PATCH, 1)[is_used].flatten(1)
    known = ~patches.isnan()
    # Patches with more clear pixels, and with some on both sides of the gap, know better.
    spans_gap = known[:, :PATCH].any(1) & known[:, -PATCH:].any(1)
    trust = torch.zeros_like(clear).masked_scatter(is_used, clear[is_used].square() * (1 + 7 * spans_gap))
    decoded = bands.new_zeros(*clear.shape, PATCH**2)
    decoded[is_used] = encode(patches.nan_to_num(), dictionary, known).decode(dictionary) * trust[is_used, None]
    total = F.fold(decoded.flatten(1, 2).mT, bands.shape[1:], PATCH)[:, 0]
    return total / F.avg_pool2d(F.pad(trust, [PATCH - 1] * 4), PATCH, 1, divisor_override=1)
