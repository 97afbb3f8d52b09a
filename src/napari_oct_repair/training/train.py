"""Training a model from scratch."""

import copy
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..artifacts import artifact_of, load_model
from ..learning.course import Material, Recipe, Stage
from ..learning.devices import describe, pick_device
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.model_file import model_hash
from ..settings import Settings
from .checkpoint import Checkpoint
from .images import gather_slices
from .loop import OnStep, fit
from .provenance import hash_material, source_commit


def train(
    images: Sequence[Any],
    settings: Settings,
    *,
    preset: str = "shipped",
    parts: Sequence[str] | None = None,
    steps: float = 1.0,
    seed: int = 0,
    extras: Mapping[str, Sequence[Any]] | None = None,
    warm_start: bool = False,
    checkpoints: str | Path | None = None,
    on_step: OnStep | None = None,
) -> Model:
    """Train a model from random weights. Call `save` on the result.

    Args:
        images: Unlabelled images or stacks.
        settings: They choose the repair and the device. Parts that are not trained come from their model.
        preset: "shipped", or "paper" for the published CABR network as the stripe model's segmenter.
        parts: The parts to train; by default, all of the preset's.
        steps: A factor on the preset's steps.
        extras: Further sets of images that some parts need, by name.
        warm_start: Start each part from the weights of the settings' model, and run only its last stage.
        checkpoints: A folder in which to keep the state every minute. The same call then goes on from there.
    """
    recipes = artifact_of(settings).course.presets.get(preset)
    if recipes is None:
        raise ValueError(f"there is no preset {preset!r} for {settings.artifact}")
    if unknown := set(parts or ()) - set(recipes):
        raise ValueError(f"the preset has the parts {list(recipes)}, and not {sorted(unknown)}")
    if not 0 < steps < math.inf:
        raise ValueError(f"the factor on the steps must be positive, not {steps}")
    chosen = {name: _scaled(recipe, steps) for name, recipe in recipes.items() if not parts or name in parts}
    arrays = {name: [np.asarray(image) for image in group] for name, group in (extras or {}).items()}
    material = Material(gather_slices(images, settings), arrays)
    return train_parts(
        chosen, material, settings, seed=seed, warm_start=warm_start, checkpoints=checkpoints, on_step=on_step
    )


def train_parts(
    recipes: Mapping[str, Recipe],
    material: Material,
    settings: Settings,
    *,
    seed: int = 0,
    warm_start: bool = False,
    checkpoints: str | Path | None = None,
    on_step: OnStep | None = None,
) -> Model:
    """A model whose parts in `recipes` are trained anew. No model file is read if those are all of its parts."""
    artifact, device = artifact_of(settings), pick_device(settings.device)
    builds_on_a_model = warm_start or recipes.keys() != artifact.parts.keys()
    model = copy.deepcopy(load_model(settings)) if builds_on_a_model else Model(artifact.name, artifact.parts)
    origin = {"seed": seed, "images": len(material.images), "data": hash_material(material)}
    commit, written = source_commit(), []
    history: list[object] = [origin, device.type, builds_on_a_model and model_hash(settings), warm_start]
    for name, recipe in recipes.items():
        torch.manual_seed(seed)
        earlier = {"continues": model.training_notes.get(name)} if warm_start else {}
        if not warm_start:
            model.renew(name, recipe.design)
        model.place(device).requires_grad_(False)
        first = len(recipe.stages) - 1 if warm_start else 0
        stages = recipe.stages[first:]
        for number, stage in enumerate(stages, first):
            draw, checkpoint = Draw(stage.batch, seed + number, device), None
            history += [name, recipe.design, _described(stage)]
            if checkpoints is not None:  # named after all that leads to it, so that no other run takes it up
                written.append(Path(checkpoints, f".{hashlib.sha256(repr(history).encode()).hexdigest()}.checkpoint"))
                checkpoint = Checkpoint(written[-1], draw.generator)
            loss = stage.lesson(model, material, draw)
            options: dict[str, Any] = {"rate": stage.rate, "steps": stage.steps, "muon": stage.muon}
            fit(model.get_submodule(name), loss, checkpoint=checkpoint, on_step=on_step, **options)
        notes = {"stages": [_described(stage) for stage in stages], "commit": commit, "device": describe(device)}
        model.training_notes[name] = notes | origin | earlier
    for path in written:
        path.unlink()
    return model


def _scaled(recipe: Recipe, factor: float) -> Recipe:
    return replace(recipe, stages=tuple(replace(one, steps=math.ceil(one.steps * factor)) for one in recipe.stages))


def _described(stage: Stage) -> dict[str, Any]:
    return vars(stage) | {"lesson": stage.lesson.__name__}
