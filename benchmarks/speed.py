"""Time each part beside its peer, in one run.

python benchmarks/speed.py DATA [--skip-batches]
"""

import argparse
import copy
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import spams
import throughput
import torch
from cases import indexed, runs, shadow_cases, stripe_cases
from data import cortex, training_scans
from skimage.filters import sato
from throughput import Row

import napari_oct_repair as repair
from napari_oct_repair.artifacts import load_model, open_repair
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.learning.filters import levels
from napari_oct_repair.learning.sparse import ATOMS, encode, learn_dictionary
from napari_oct_repair.repair import Repair
from napari_oct_repair.settings import Settings
from napari_oct_repair.shadows.multiscale import PATCH, tissue_patches
from napari_oct_repair.stripes.paper import PaperSegmenter
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram
from napari_oct_repair.training.images import gather_slices
from napari_oct_repair.training.loop import fit
from napari_oct_repair.training.train import LESSONS

CPU = {"device": "cpu"}


def seconds(work: Callable, inputs: Sequence[tuple] = ((),) * 7) -> float:
    """The median time over `inputs`, after one run to warm up."""
    work(*inputs[0])
    laps = []
    for arguments in inputs:
        start = time.perf_counter()
        work(*arguments)
        laps.append(time.perf_counter() - start)
    return float(np.median(laps))


def race(work: str, against: str, ours: Callable, theirs: Callable, inputs: Sequence[tuple], target: str) -> Row:
    return work, against, seconds(ours, inputs), seconds(theirs, inputs), target


def repairs(data: Path) -> Iterator[Row]:
    stripes = [(case.damaged, case.mask) for case in stripe_cases(data, range(1, 12), 0)][:8]
    ours, theirs = partial(repair.correct_stripes, **CPU), partial(peers.then_sato, peers.telea)
    yield race("Restored OCTA and its vessel mask, defects given", "Telea, then `sato`", ours, theirs, stripes, "4x")
    shadows = [(case.damaged, case.mask) for case in shadow_cases(data, False, 0)][:8]
    ours = partial(repair.correct_shadows, **CPU)
    yield race("Shadow repair, defects given", "Biharmonic inpainting", ours, peers.biharmonic, shadows, "2x")

    network = PaperSegmenter()

    @torch.no_grad()
    def by_the_paper(image: np.ndarray, mask: np.ndarray) -> None:
        planes = [
            np.pad(plane, ((32, 32), (0, 0)), "reflect") for plane in (image, mask, repair.vessel_mask(image, **CPU))
        ]
        for stripe in runs(mask.any(1)):
            middle = (stripe.start + stripe.stop) // 2
            damaged, *masks = (torch.from_numpy(plane[None, middle : middle + 64]) for plane in planes)
            network(damaged.float(), *masks)

    ours, against = partial(repair.correct_stripes, **CPU), "The paper's network on 64 rows for each stripe"
    yield race("Stripe repair of the cortex image", against, ours, by_the_paper, [cortex(data)] * 7, "4x")


def detectors(data: Path) -> Iterator[Row]:
    angiograms = [(image,) for image, _ in indexed(data / "octa/labels.json")][:8]
    theirs = partial(sato, sigmas=(1.5, 3, 6), black_ridges=False)
    ours = partial(repair.vessel_mask, **CPU)
    yield race("Vessel mask", "`sato` at the same scales", ours, theirs, angiograms, "4x")
    scans = [(image,) for image, _ in indexed(data / "bscan/labels.json")]
    ours = partial(repair.detect_shadows, **CPU)
    yield race("Membrane and shadow detection", "The paper's LOESS rule", ours, peers.paper_membrane, scans, "2x")


def sparse_coding(data: Path) -> Iterator[Row]:
    scans = [torch.tensor(scan, dtype=torch.float32).T[None] for scan in training_scans(data)[::2]]
    scales = [levels(scan, scan >= 0) for scan in scans]
    patches = torch.cat(
        [tissue_patches((scan - dark) / span) for scan, (dark, span) in zip(scans, scales, strict=True)]
    )
    patches = patches[torch.randperm(len(patches), generator=torch.Generator().manual_seed(0))]
    patches = patches - patches.mean(1, keepdim=True)
    taught, held_out = patches[:330_000], patches[330_000:430_000]

    def error(dictionary: torch.Tensor) -> float:
        return float((encode(held_out, dictionary).decode(dictionary) - held_out).square().mean())

    # The masks of patches that slide over a band's edge: 1 to 7 A-lines are missing on one side.
    missing = torch.arange(len(held_out))[:, None] % 7 + 1
    known = (torch.arange(PATCH) >= missing).repeat_interleave(PATCH, 1)
    known[::2] = known[::2].flip(1)
    masked = (held_out - (held_out * known).sum(1, keepdim=True) / known.sum(1, keepdim=True)) * known
    fine = load_model(repair.ShadowSettings(device="cpu")).inpainter.fine
    ours = partial(encode, masked, fine, known)
    theirs = partial(spams.ompMask, masked.numpy().T, fine.numpy().T, known.numpy().T, L=2, eps=1e-6, lambda1=0.0)
    decoded = ours().decode(fine), torch.from_numpy(theirs().T @ fine.numpy())
    residuals = [float(((fit - masked) * known).square().mean()) for fit in decoded]
    against = f"SPAMS `ompMask` (residual {residuals[1]:.5f}; ours {residuals[0]:.5f})"
    yield "Masked two-atom OMP, 100,000 patches", against, seconds(ours), seconds(theirs), "5x"

    ours = partial(learn_dictionary, taught)
    target = error(ours())
    # SPAMS gets the fewest iterations that bring it to our error.
    for iterations in (50, 100, 200, 400, 600, 800, 1200, 1600):
        theirs = partial(spams.trainDL, taught.numpy().T, K=ATOMS, mode=3, lambda1=2, iter=iterations, verbose=False)
        if (reached := error(torch.from_numpy(theirs().T.copy()))) <= target:
            break
    against = f"SPAMS `trainDL` (held-out error {reached:.5f}; ours {target:.5f})"
    yield race("Dictionary learning, 330,000 patches", against, ours, theirs, [()] * 3, "2x")


def full_repair(opened: Repair, mask: np.ndarray) -> np.ndarray:
    """What the Repair button computes, once the artifacts are detected."""
    result = opened.repair(slice(None), mask[None])
    return result.enhanced if isinstance(result, repair.StripeResult) else result.flattened


def previews() -> Iterator[Row]:
    for settings, example in (
        (repair.StripeSettings(device="cpu"), striped_angiogram(0, (1000, 500))),
        (repair.ShadowSettings(device="cpu"), shadowed_bscan(0, (500, 1000))),
    ):
        along = int(settings.artifact == "stripes")
        stroke = np.zeros_like(example.mask)
        np.moveaxis(stroke, along, 1)[runs(example.mask.any(along))[4]] = True
        single = open_repair(example.damaged, settings)
        stacked = open_repair(np.broadcast_to(example.damaged, (500, *stroke.shape)), settings)
        one, many = (seconds(partial(r.preview, 0, example.mask, stroke), [()] * 61) for r in (single, stacked))
        full = seconds(partial(full_repair, single, example.mask))
        yield f"Preview of a stroke, {settings.artifact}", "A full repair of 1000 x 500", one, full, "5x"
        yield f"The same in 500 slices, {settings.artifact}", "In one slice", many, one, "no slower"


def scaling() -> Iterator[Row]:
    def detect_and_repair(image: np.ndarray, mask: np.ndarray, settings: Settings) -> None:
        opened = open_repair(image, settings)
        opened.detect(slice(None))
        full_repair(opened, mask)

    for settings, example in (
        (repair.StripeSettings(device="cpu"), striped_angiogram(1, (512, 512))),
        (repair.ShadowSettings(device="cpu"), shadowed_bscan(1, (496, 512))),
    ):
        inputs = ([np.tile(plane, tiles) for plane in (example.damaged, example.mask)] for tiles in ((2, 5), (1, 1)))
        large, usual = (seconds(partial(detect_and_repair, *planes, settings)) for planes in inputs)
        yield f"Ten times the pixels, {settings.artifact}", "The usual size", large, usual, "at most 11x the time"


def training(data: Path) -> Iterator[Row]:
    for settings, images in (
        (repair.StripeSettings(device="cpu"), [cortex(data)[0]]),
        (repair.ShadowSettings(device="cpu"), training_scans(data)[:2]),
    ):
        model, lessons = copy.deepcopy(load_model(settings)), LESSONS[settings.artifact]
        sources = lessons.prepare(gather_slices(images, settings, torch.device("cpu")), model)
        lesson = lessons.lesson("restorer", model, sources, Draw(16))
        steps = seconds(partial(fit, model.restorer, lesson, rate=1e-4, steps=13), [()] * 3)
        with patch.object(model.restorer, "loss"):
            crops = 13 * seconds(lesson, [(step,) for step in range(13)])
        yield f"Simulating 13 batches of 16, {settings.artifact}", "Training on them", crops, steps, "a small share"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--skip-batches", action="store_true", help="leave out the rows that take minutes")
    args = parser.parse_args()
    print("| Work | Against | Ours | Theirs | Ratio | Target |\n| --- | --- | --- | --- | --- | --- |")
    groups = [partial(group, args.data) for group in (repairs, detectors, sparse_coding, training)] + [
        previews,
        scaling,
    ]
    for group in groups + ([] if args.skip_batches else [throughput.rows]):
        for work, against, ours, theirs, target in group():
            ratio = f"{theirs / ours:.1f}x as fast" if target.endswith("x") else f"{ours / theirs:.2f}x the time"
            print(
                f"| {work} | {against} | {ours * 1e3:,.1f} ms | {theirs * 1e3:,.1f} ms | {ratio} | {target} |",
                flush=True,
            )
