"""The verdict on one scan: why it deserves a look, and which of its pixels hold no signal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..damage import UNUSABLE, Concerns
from ..learning.devices import download
from ..learning.filters import limits
from ..learning.model import Model
from ..lines import runs, turned
from .restore import Parts, mask_tilts
from .settings import StripeSettings
from .survey import Reading, flag_bands

_MOST_MOTION = 0.12  # of the lines
_SURE_OF_A_JUMP = 0.8
_SURELY_FOREIGN = 0.9
_LIKELY = 0.5
_SUSPICIOUS = 0.8  # a sensitivity


class Verdict(NamedTuple):
    concerns: Concerns
    lost: Tensor


def judge(
    model: Model, scan: Tensor, parts: Parts, settings: StripeSettings, read: Callable[[str], Reading]
) -> Verdict:
    """Of a batch of one scan, with its defects. `read` gives its reading along a direction."""
    lost = torch.zeros_like(scan, dtype=torch.bool)
    least, greatest = limits(scan)
    if not greatest > least:
        return Verdict({}, lost)
    foreign, weak = (float(logit.sigmoid()) for logit in model.grader(scan))
    concerns = {"no angiogram": foreign / _LIKELY, "low signal": weak / _LIKELY}
    for axis, part in (parts or {"rows" if settings.axis == "auto" else settings.axis: lost.clone()}).items():
        lines = _judge_lines(model, turned(scan, axis), turned(part, axis), read(axis), settings.trusted_width)
        concerns |= {reason: max(level, concerns.get(reason, 0)) for reason, level in lines.concerns.items()}
        lost |= turned(lines.lost, axis)
    if foreign > _SURELY_FOREIGN:  # then the other reasons mean nothing, and nor would any measure
        return Verdict(dict.fromkeys(concerns, 0.0) | {"no angiogram": UNUSABLE}, lost)
    return Verdict({reason: min(level, UNUSABLE - 1) for reason, level in concerns.items()}, lost)


def _judge_lines(model: Model, scan: Tensor, mask: Tensor, reading: Reading, trusted_width: int) -> Verdict:
    """Lines are rows here."""
    [tilt] = mask_tilts(mask)
    is_dark, is_lost = (mask & _spread(scores > _LIKELY, reading, scan) for scores in (reading.dark, reading.lost))
    straight = tilt.straighten(mask)
    masked, dark = _masked_lines(straight), _masked_lines(tilt.straighten(is_dark))
    # A band that is too doubtful to brighten still deserves a look.
    _, starts, stops = runs(flag_bands(reading.dark, _SUSPICIOUS)[None])
    widths = {"wide stripe": 0, "long dark band": int((stops - starts).max(initial=0))}
    for start, stop in zip(*runs(masked[None])[1:], strict=True):
        reason = "long dark band" if dark[start:stop].mean() > 0.5 else "wide stripe"
        widths[reason] = max(widths[reason], int(stop - start))

    area = max(int((~scan.isnan()).sum()), 1)
    lost_share = int(is_lost.sum()) / area
    concerns = {reason: width / trusted_width for reason, width in widths.items()} | {
        "heavy motion": int((mask & ~is_dark).sum()) / area / _MOST_MOTION,
        "lines without signal": 1 + UNUSABLE * lost_share if lost_share else 0.0,
        "eye jump": _jump_level(model, tilt.straighten(scan).masked_fill(straight, torch.nan)),
    }
    return Verdict(concerns, is_lost)


def _spread(flags: np.ndarray, reading: Reading, like: Tensor) -> Tensor:
    return reading.tilt.mask(torch.from_numpy(flags).to(like.device), like.shape[2])


def _masked_lines(mask: Tensor) -> np.ndarray:
    """Those with a fair part of the fullest line's pixels, which leaves out the ragged edge of a tilted stripe."""
    counts = download(mask[0].sum(-1))
    return counts > counts.max() / 4


def _jump_level(model: Model, clear: Tensor) -> float:
    """The likeliest jump's level, or the sum of those that earn a flag."""
    levels = model.jumps(clear).sigmoid() / _SURE_OF_A_JUMP
    return float(levels[levels > 1].sum().maximum(levels.max()))
