"""The one training loop."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..learning.course import Loss
from ..learning.devices import half_precision
from .checkpoint import Checkpoint

OnStep = Callable[[float, float], None]
"""Called now and then with the seconds used and the recent loss. It raises `Cancelled` to stop."""

_REPORT_SECONDS = 0.5
_SAVE_SECONDS = 60
_DECAY = 0.2  # Muon's steps never shrink, so with less the weights of a long run grow until it diverges


def fit(
    module: nn.Module,
    loss: Loss,
    *,
    rate: float,
    steps: float = float("inf"),
    seconds: float = float("inf"),
    muon: bool = True,
    checkpoint: Checkpoint | None = None,
    on_step: OnStep | None = None,
) -> int:
    """Train `module` on `loss(step)` until the steps or the seconds run out. Returns the steps taken.

    With `muon`, that optimiser moves the hidden convolutions, where it needs far fewer steps, and Adam the rest.
    """
    module.requires_grad_(True)
    hidden = [weight for weight in module.parameters() if muon and weight.ndim == 4 and min(weight.shape[:2]) >= 16]
    matrices = [_as_matrix(weight.detach()) for weight in hidden]
    others = [weight for weight in module.parameters() if not any(weight is known for known in hidden)]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(others, rate, (0.9, 0.99))]
    if hidden:
        optimisers.append(torch.optim.Muon(matrices, rate, weight_decay=_DECAY, adjust_lr_fn="match_rms_adamw"))
    device = others[0].device

    step = checkpoint.restore(module, optimisers) if checkpoint else 0
    started, reported, saved, recent = time.monotonic(), 0.0, 0.0, []
    while (done := max(step / steps, (time.monotonic() - started) / seconds)) < 1:
        with half_precision(device):
            cost = loss(step)
        module.zero_grad()
        cost.backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        for matrix, weight in zip(matrices, hidden, strict=True):
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1, (1 - done) / 0.7)
            optimiser.step()
        step += 1
        recent.append(cost.detach())
        used = time.monotonic() - started
        if checkpoint and (used > saved + _SAVE_SECONDS or step >= steps):
            checkpoint.save(step, module, optimisers)
            saved = used
        if on_step and used > reported + _REPORT_SECONDS:
            on_step(used, float(torch.stack(recent).mean()))
            reported, recent = used, []
    module.requires_grad_(False).zero_grad()
    return step


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row for each output."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1)
