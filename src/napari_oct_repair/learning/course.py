"""The terms in which an artifact says how its model is trained, adapted and checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ..results import Result
from .draw import Draw
from .model import Design, Model
from .pool import Pool, PoolImage
from .trial import Likeness, Trial

Loss = Callable[[int], Tensor]
"""The loss on a new batch, given the step's number."""


@dataclass(frozen=True)
class Material:
    """What there is to learn from.

    Attributes:
        images: Unlabelled slices from 0 to 1 on the training device, with NaN outside their fields.
        extras: Further sets of images by name, such as labels, as stored and in their files' order.
    """

    images: Sequence[Tensor]
    extras: Mapping[str, Sequence[np.ndarray]]

    def extra(self, name: str) -> Sequence[np.ndarray]:
        if not self.extras.get(name):
            raise ValueError(f"this part also needs the images called {name!r}: give them with --extra {name} PATH")
        return self.extras[name]


@dataclass(frozen=True)
class Stage:
    """One run of the training loop. Its lesson may use the parts, and the stages, that come before it."""

    lesson: Callable[[Model, Material, Draw], Loss]
    steps: int
    batch: int
    rate: float = 2e-3
    muon: bool = True


@dataclass(frozen=True)
class Recipe:
    design: Design
    stages: tuple[Stage, ...]


def gated(*widths: int, depth: int = 1, **more: Any) -> Design:
    """The design of a part that is built on the gated U-Net."""
    return {"kind": "gated", "widths": widths, "depth": depth, **more}


@dataclass(frozen=True, kw_only=True)
class Course:
    """One artifact's training.

    Attributes:
        presets: By name, a recipe for each part, in the order that they train in.
        prepare: Makes images fit to learn from, by blanking their real artifacts.
        line_axis: The axis of a prepared image that counts its lines.
        adaptation: The part to fine-tune for some settings, and its loss. It gets the pool of prepared images, and the
            images as they were; the lines held out are blank in both.
        hide: Lays an artifact of some middle and width over some lines of a prepared image.
        repair: Repairs a trial.
        compare: Scores that repair and a classical baseline, by their names.
    """

    presets: Mapping[str, Mapping[str, Recipe]]
    prepare: Callable[[Sequence[Tensor], Model], list[PoolImage]]
    line_axis: int
    adaptation: Callable[[Any, Model, Pool, Sequence[Tensor], Draw], tuple[str, Loss]]
    hide: Callable[[PoolImage, slice, float, int, Draw], Trial]
    repair: Callable[[Trial, Any, Model], Result]
    compare: Callable[[Trial, Any, Model], dict[str, Likeness]]
