"""Fine-tuning a model on the user's own unlabelled images."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..artifacts import artifact_of, load_model
from ..learning.devices import pick_device
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.pool import Pool, PoolImage
from ..settings import Settings
from .images import gather_slices
from .loop import OnStep, fit
from .trials import make_trials

_BLOCK = 32  # lines; every fifth block is held out
_WIDTHS, _TRIALS = (3, 6, 10, 16), 20
_RATE = 2e-4


@dataclass(frozen=True)
class Adaptation:
    """A fine-tuned model, with the PSNR in dB on held-out lines before and after.

    It has `improved` if the gain is over twice its standard error.
    """

    model: Model
    before: float
    after: float
    improved: bool

    @property
    def summary(self) -> str:
        verdict = "The new model is better." if self.improved else "That is no clear gain, so keep the current model."
        return f"PSNR on held-out lines: {self.before:.2f} dB before, {self.after:.2f} dB after. {verdict}"

    def save(self, path: str | Path) -> None:
        self.model.save(path)


def adapt(
    images: Sequence[Any], settings: Settings, *, seconds: float = 120, on_step: OnStep | None = None
) -> Adaptation:
    """Fine-tune the model that `settings` name. With `method="dictionary"`, relearn its dictionaries.

    Args:
        images: Images or stacks. Their real artifacts are detected and left out.
        settings: They choose the repair.
        seconds: The time to spend, scoring included.
        on_step: Called with the seconds used and the loss. It raises `Cancelled` to stop.
    """
    if not 0 < seconds < math.inf:
        raise ValueError(f"seconds must be a positive number, not {seconds}")
    started, device = time.monotonic(), pick_device(settings.device)
    model, course = copy.deepcopy(load_model(settings)), artifact_of(settings).course
    slices = gather_slices(images, settings, most_pixels=int(min(2**26, 2**18 * max(seconds, 8))))
    sources = course.prepare(slices, model)
    taught, held_out = zip(*(_split(source, course.line_axis) for source in sources), strict=True)
    trials = [trial for width in _WIDTHS for trial in make_trials(held_out, course, width, _TRIALS, width)]
    if len(trials) < 2:
        raise ValueError("the images have too few clear lines to hold some out")

    def scores() -> np.ndarray:
        return np.array([trial.psnr(course.repair(trial, settings, model).restored) for trial in trials])

    scoring = time.monotonic()
    before = scores()
    scoring = time.monotonic() - scoring
    draw = Draw(128 if device.type == "cuda" else 16, 0, device)
    shown = [image.masked_fill(_held_out(image, course.line_axis), torch.nan) for image in slices]
    part, lesson = course.adaptation(settings, model, Pool(taught, draw), shown, draw)
    used = time.monotonic() - started
    steps = fit(
        model.get_submodule(part),
        lesson,
        rate=_RATE,
        seconds=max(seconds - used - scoring, seconds / 10),
        on_step=on_step and (lambda spent, loss: on_step(used + spent, loss)),
    )
    model.training_notes.setdefault("adaptations", []).append({"part": part, "steps": steps, "images": len(slices)})

    gains = scores() - before
    is_clear = gains.mean() > 2 * gains.std(ddof=1) / math.sqrt(len(gains))
    return Adaptation(model, float(before.mean()), float((before + gains).mean()), bool(is_clear))


def _split(source: PoolImage, axis: int) -> tuple[PoolImage, PoolImage]:
    """The source with its held-out lines blanked, and with only those as centres."""
    is_held = _held_out(source.image, axis)
    taught = replace(source, image=source.image.masked_fill(is_held, torch.nan), centres=source.centres & ~is_held)
    return taught, replace(source, centres=source.centres & is_held)


def _held_out(image: torch.Tensor, axis: int) -> torch.Tensor:
    line = torch.arange(image.shape[axis], device=image.device)
    return (line // _BLOCK % 5 == 1).unsqueeze(1 - axis)
