"""What the detector of eye jumps learns from: clear rows, cut apart and put together again in or out of place."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..learning.draw import Draw
from ..learning.filters import dilate, masked_mean
from .jumps import NEAR, WIDEST_GAP, JumpDetector, steps_to_next

_PIECE = 32  # rows that hold one cut
_TRAVEL = 32  # rows of each image that are kept in hand, for the gaze to move over


def jump_loss(detector: JumpDetector, clean: Tensor, draw: Draw) -> Tensor:
    image, has_jumped, is_certain = jumpy_example(clean, draw)
    cost = F.binary_cross_entropy_with_logits(detector(image), has_jumped.float(), reduction="none")
    return _PIECE * masked_mean(cost, is_certain).mean()


def jumpy_example(clean: Tensor, draw: Draw) -> tuple[Tensor, Tensor, Tensor]:
    """The image with NaN in its gaps, the rows after which the eye jumped, and those of which that is known."""
    rows, columns = clean.shape[1] - _TRAVEL, clean.shape[2]
    row, column = draw.grid((rows, columns))
    each = (1, rows // _PIECE)
    cut = (_PIECE * torch.arange(each[1], device=draw.device) + draw.uniform(3, _PIECE - WIDEST_GAP, each)).floor()
    gap = (draw.uniform(0, 1, each).square() * WIDEST_GAP + 1).floor() * draw.chance(0.75, each)
    is_jump = draw.chance(0.3, each)
    is_drift = ~is_jump & draw.chance(0.3, each)

    far = draw.log_uniform(2 * NEAR, columns / 3, each) * torch.where(draw.chance(0.5, each), 1, -1)
    sideways = is_jump * far + is_drift * draw.uniform(-NEAR, NEAR, each)
    down = is_jump * draw.chance(0.6, each) * draw.uniform(-12, 12, each) + is_drift * draw.normal(each)
    is_past, is_gap = row > cut, ((row > cut) & (row <= cut + gap)).any(-1)
    # The eye starts to move a row or two before its stripe shows, and settles as late.
    tremor = dilate(is_gap, 2)[..., None] * draw.chance(0.4) * draw.uniform(0, 2) * draw.normal((rows, 1))
    source_rows = row + (_TRAVEL / 2 + (down * is_past).sum(-1, keepdim=True)).clamp(0, _TRAVEL)
    source_columns = column + (sideways * is_past).sum(-1, keepdim=True) + tremor
    image = clean.gather(1, source_rows.round().long().expand(-1, -1, columns))
    image = image.gather(2, source_columns.round().long() % columns)
    image = image + draw.chance(0.3) * draw.uniform(0, 0.15) * draw.grain((rows, columns))

    # Where a real stripe was blanked, nobody knows whether the eye jumped.
    is_blank = image.isnan().all(-1)
    is_certain = ~steps_to_next(~is_blank & ~is_gap).isnan() & ~dilate(is_blank, 2)
    return image.masked_fill(is_gap[..., None], torch.nan), ((row == cut) & is_jump).any(-1), is_certain
