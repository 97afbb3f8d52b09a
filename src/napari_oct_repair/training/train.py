"""Training a model from scratch."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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

LESSONS: dict[str, Any] = {"stripes": stripe_lessons, "shadows": shadow_lessons}


@dataclass(frozen=True)
class Recipe:
    """How one part is built and trained."""

    steps: int
    batch: int
    rate: float = 2e-3
    design: dict[str, Any] = field(default_factory=lambda: {"kind": "gated"})
    muon: bool = True


def _gated(*widths: int, depth: int = 1, **more: Any) -> dict[str, Any]:
    return {"kind": "gated", "widths": widths, "depth": depth, **more}


PRESETS: dict[str, dict[str, dict[str, Recipe]]] = {
    "shipped": {
        "stripes": {
            "detector": Recipe(4000, 64, design=_gated(16, 32, 32)),
            "restorer": Recipe(20000, 256, design=_gated(32, 48, 48, summary=48)),
            "segmenter": Recipe(6000, 128, design=_gated(16, 16, 16, depth=0)),
        },
        "shadows": {
            "anatomy": Recipe(8000, 32, design=_gated(16, 32, 48)),
            "restorer": Recipe(20000, 128, design=_gated(32, 48, 48, summary=48, shrink=4, layered=True)),
            "inpainter": Recipe(3000, 64, design={"kind": "paper", "width": 32, "blocks": 6}),
        },
    },
    "paper": {"stripes": {"segmenter": Recipe(12000, 48, 1e-4, {"kind": "paper"}, muon=False)}},
}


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
    scaled = {name: replace(recipe, steps=max(round(recipe.steps * steps), 1)) for name, recipe in chosen.items()}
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
        draw = Draw(recipe.batch, seed, device)
        stages = _stages(name, model, slices, draw)
        for stage in stages:
            steps = recipe.steps / len(stages)
            fit(model.get_submodule(name), stage(), rate=recipe.rate, steps=steps, muon=recipe.muon, on_step=on_step)
        notes = {"steps": recipe.steps, "batch": recipe.batch, "rate": recipe.rate, "seed": seed}
        model.training_notes[name] = notes | {"images": len(slices)}
    return model


def _stages(name: str, model: Model, slices: list[Tensor], draw: Draw) -> list[Callable[[], Callable[[int], Tensor]]]:
    """Each stage's lesson is made when it starts, since it may rest on the stage before."""
    if name == "anatomy":
        return [
            lambda: anatomy_lessons.from_phantoms(model, draw),
            lambda: anatomy_lessons.from_scans(model, slices, draw),
        ]
    lessons = LESSONS[model.artifact]
    return [lambda: lessons.lesson(name, model, lessons.broaden(_balance(lessons.prepare(slices, model)), draw), draw)]


def _balance(sources: list[Source]) -> list[Source]:
    """Images of one size come from one device, as a rule. Rare devices count for more."""
    counts = Counter(max(source.image.shape) // 128 for source in sources)
    return [replace(source, weight=counts[max(source.image.shape) // 128] ** -0.5) for source in sources]
