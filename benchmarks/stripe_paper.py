"""Reproduce the CABR paper: its network and ablations, each trained on one equal budget, beside the shipped model.

    python benchmarks/stripe_paper.py DATA MODELS [--steps N] [--batch N]

Models that are already in the folder MODELS are not trained again.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from cases import Case, grey, stripe_cases
from data import cortex, training_angiograms

import napari_oct_repair as repair
from napari_oct_repair.artifacts import load_model
from napari_oct_repair.learning.course import Material, Recipe, Stage
from napari_oct_repair.stripes.mask_lessons import segmenter_lesson
from napari_oct_repair.training.images import gather_slices
from napari_oct_repair.training.train import train_parts

flux_mask = partial(repair.vessel_mask, vessel_method="flux")

VARIANTS = {
    "paper": {},
    "context-only": {"synthesis": "none", "gradient": "none"},
    "gauss-no-gradient": {"synthesis": "gauss", "gradient": "none"},
    "no-gradient": {"gradient": "none"},
    "signed-gradient": {"gradient": "signed"},
    "absolute-gradient": {"gradient": "absolute"},
    "plain-convolution": {"gated": False},
    "8-channels": {"channels": 8},
    "32-channels": {"channels": 32},
}


def train_variant(name: str, data: Path, path: Path, steps: int, batch: int) -> None:
    stage, settings = Stage(segmenter_lesson, steps, batch, 1e-3, muon=False), repair.StripeSettings()
    recipe = Recipe({"kind": "paper", "crop_length": 64, **VARIANTS[name]}, (stage,))
    material = Material(gather_slices(training_angiograms(data)[::8], settings), {})
    train_parts({"segmenter": recipe}, material, settings).save(path)


def graded_cases(data: Path) -> dict[str, list[Case]]:
    """Simulated stripes, split as in the paper by the share of rows that they take."""
    cases = [case for count in (1, 2, 3) for case in stripe_cases(data, range(1, 12), count, count)]
    grades = np.digitize([case.mask.mean() for case in cases], (0.02, 0.04))
    names = ("easy", "medium", "hard")
    return {name: [cases[i] for i in np.flatnonzero(grades == grade)] for grade, name in enumerate(names)}


def scores(data: Path, model: Path | None, correct: bool = True) -> list[float]:
    """Dice inside the stripes: on the real cortex, then on each grade of simulated ones."""

    def dice(image: np.ndarray, mask: np.ndarray, given: np.ndarray, truth: np.ndarray, scored: np.ndarray) -> float:
        found = repair.correct_stripes(image, mask, vessels=given, model=model).vessels if correct else given
        return 2 * (found & truth)[scored].sum() / (found[scored].sum() + truth[scored].sum())

    image, mask = cortex(data)
    scored = mask.copy()
    scored[:32] = scored[-32:] = False
    real = dice(image, mask, *(grey(data / f"octa/cortex/{name}.png") > 0 for name in ("defective", "truth")), scored)
    return [real] + [
        np.mean([dice(c.damaged, c.mask, flux_mask(c.damaged), flux_mask(c.clean), c.mask) for c in cases])
        for cases in graded_cases(data).values()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--batch", type=int, default=8)
    args = parser.parse_args()
    args.models.mkdir(exist_ok=True)

    def report(name: str, parameters: object, figures: list[float]) -> None:
        print(f"| {name} | {parameters} |", " | ".join(f"{figure:.3f}" for figure in figures), "|", flush=True)

    print("| Model | Parameters | Cortex | Easy | Medium | Hard |\n| --- | --- | --- | --- | --- | --- |")
    report("uncorrected", "", scores(args.data, None, correct=False))
    report("shipped", "", scores(args.data, None))
    for name in VARIANTS:
        if not (path := args.models / f"{name}.safetensors").exists():
            train_variant(name, args.data, path, args.steps, args.batch)
        network = load_model(repair.StripeSettings(model=path)).segmenter
        report(name, f"{sum(weight.numel() for weight in network.parameters()):,}", scores(args.data, path))
