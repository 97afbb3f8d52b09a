"""The state of one run of the training loop, kept on disk so that an interrupted run goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from ..atomic import replacing


@dataclass(frozen=True)
class Checkpoint:
    """`generator` is the one that the run's batches are drawn from."""

    path: Path
    generator: torch.Generator

    def save(self, step: int, module: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> None:
        states = [module.state_dict(), *(optimiser.state_dict() for optimiser in optimisers)]
        with replacing(self.path) as partial:
            torch.save((step, self.generator.get_state(), states), partial)

    def restore(self, module: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> int:
        """Load the saved state, if there is one. Returns the steps already taken."""
        if not self.path.exists():
            return 0
        step, random_state, (weights, *states) = torch.load(self.path, "cpu", weights_only=True)  # runs no code
        self.generator.set_state(random_state)
        module.load_state_dict(weights)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        return step
