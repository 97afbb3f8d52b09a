"""Each A-line in a few numbers: its brightness in slabs that follow the retina, so that slices can be compared."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Depths run from the surface (0) to the membrane (1).
_VITREOUS = (-0.5, -0.15)
_INNER_RETINA = (0.05, 0.4)  # where the vessels lie
_SHADED = (0.65, 0.82, 1.0, 1.3)  # the outer nuclear layer, the bright outer bands, and the inner choroid
SLABS = 4
INNER, SHADED = 0, slice(1, SLABS)
NUCLEAR, BRIGHT = 1, 2


def profiles(scans: Tensor, surface: Tensor, membrane: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of each slab over that of the vitreous, (scans, slabs, A-lines), and the vitreous, (scans, 1, 1)."""
    depths = torch.tensor([*_VITREOUS, *_INNER_RETINA, *_SHADED]).to(scans.device)[:, None]
    rows = torch.lerp(surface[:, None], membrane[:, None], depths).nan_to_num().ceil().clamp(0, scans.shape[1]).long()
    first = min(int(rows.min()), scans.shape[1] - 1)
    scans, rows = scans[:, first : int(rows.max()) + 1], rows - first  # most of a frame lies outside the slabs
    middle = scans[:, ::8, ::8].nanmean((1, 2), keepdim=True)  # keeps the running sums exact enough
    sums, counts = (
        F.pad(plane.cumsum(1), (0, 0, 1, 0)).gather(1, rows).diff(dim=1)
        for plane in ((scans - middle).nan_to_num(), (~scans.isnan()).float())
    )
    means = (middle + sums / counts).masked_fill(counts == 0, torch.nan)
    vitreous = means[:, :1].nanmedian(2, keepdim=True).values
    return torch.cat([means[:, 2:3], means[:, 4:]], 1) - vitreous, vitreous
