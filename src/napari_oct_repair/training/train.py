"""Training a model from scratch."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor

from ..learning.devices import pick_device
from ..learning.draw import Draw
from ..models import Model, load_model
from ..settings import Settings
from . import anatomy_lessons, shadow_lessons, stripe_lessons
from .images import gather_slices
from .loop import OnStep, fit
from .pool import Source
from .presets import PRESETS, Recipe

LESSONS: dict[str, Any] = {"stripes": stripe_lessons, "shadows": shadow_lessons}


def train(
    images: Sequence[Any],
    settings: Settings,
    *,
    preset: str = "shipped",
    parts: Sequence[str] | None = None,
    steps: float = 1.0,
    seed: int = 0,
    on_step: OnStep | None = None,
) -> Model:
    """Train a model from random weights, on unlabelled images. Call `save` on the result.

    Args:
        images: Images or stacks.
        settings: They choose the repair and the device. Parts that are not trained come from their model.
        preset: "shipped", or "paper" for the published CABR network as the stripe model's segmenter.
        parts: The parts to train; by default, all of the preset's.
        steps: A factor on the preset's steps.
    """
    recipes = PRESETS.get(preset, {}).get(settings.artifact)
    if recipes is None:
        raise ValueError(f"there is no preset {preset!r} for {settings.artifact}")
    if unknown := set(parts or ()) - set(recipes):
        raise ValueError(f"the preset has the parts {list(recipes)}, and not {sorted(unknown)}")
    chosen = {name: recipe for name, recipe in recipes.items() if not parts or name in parts}
    if not steps > 0:
        raise ValueError(f"the factor on the steps must be positive, not {steps}")
    scaled = {
        name: Recipe(recipe.design, tuple(replace(s, steps=math.ceil(s.steps * steps)) for s in recipe.stages))
        for name, recipe in chosen.items()
    }
    return follow(scaled, images, settings, seed, on_step)


def follow(
    recipes: dict[str, Recipe], images: Sequence[Any], settings: Settings, seed: int = 0, on_step: OnStep | None = None
) -> Model:
    """The model of `settings`, with each part in `recipes` trained anew."""
    device, model = pick_device(settings.device), copy.deepcopy(load_model(settings))
    slices = gather_slices(images, settings, device)
    for name, recipe in recipes.items():
        torch.manual_seed(seed)
        model.renew(name, recipe.design)
        model.place(device).requires_grad_(False)
        for number, stage in enumerate(recipe.stages):
            lesson = _lesson(name, stage.real, model, slices, Draw(stage.batch, seed + number, device))
            fit(model.get_submodule(name), lesson, rate=stage.rate, steps=stage.steps, muon=stage.muon, on_step=on_step)
        model.training_notes[name] = {"stages": [*map(asdict, recipe.stages)], "seed": seed, "images": len(slices)}
    return model


def _lesson(name: str, real: bool, model: Model, slices: list[Tensor], draw: Draw) -> Callable[[int], Tensor]:
    if name == "anatomy":
        return anatomy_lessons.from_scans(model, slices, draw) if real else anatomy_lessons.from_phantoms(model, draw)
    lessons = LESSONS[model.artifact]
    lesson = lessons.lesson(name, model, lessons.broaden(_balance(lessons.prepare(slices, model)), draw), draw)
    return shadow_lessons.with_real_shadows(lesson, model, slices, draw) if real else lesson


def _balance(sources: list[Source]) -> list[Source]:
    """Images of one size come from one device, as a rule. Rare devices count for more."""
    counts = Counter(max(source.image.shape) // 128 for source in sources)
    return [replace(source, weight=counts[max(source.image.shape) // 128] ** -0.5) for source in sources]
