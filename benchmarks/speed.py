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
from napari_oct_repair.artifacts import artifact_of, load_model, open_repair
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.learning.filters import levels
from napari_oct_repair.learning.pool import Pool
from napari_oct_repair.learning.sparse import ATOMS, encode, learn_dictionary
from napari_oct_repair.shadows.multiscale import PATCH, tissue_patches
from napari_oct_repair.stripes.paper import PaperSegmenter
from napari_oct_repair.supplied import Supplied
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram
from napari_oct_repair.training.images import gather_slices
from napari_oct_repair.training.loop import fit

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
    yield race("Shadow repair, defects given", "Biharmonic inpainting", ours, peers.biharmonic, shadows, "3x")

    network = PaperSegmenter()

    @torch.no_grad()
    def by_the_paper(image: np.ndarray, mask: np.ndarray) -> None:
        vessels = repair.vessel_mask(image, vessel_method="flux", **CPU)
        planes = [np.pad(plane, ((32, 32), (0, 0)), "reflect") for plane in (image, mask, vessels)]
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
    yield race("Vessel mask", "`sato` at three scales", ours, theirs, angiograms, "4x")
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


def strokes() -> Iterator[Row]:
    """What the widgets compute after a stroke: the slice in view, with its edited mask."""
    for settings, example in (
        (repair.StripeSettings(device="cpu"), striped_angiogram(0, (1000, 500))),
        (repair.ShadowSettings(device="cpu"), shadowed_bscan(0, (500, 1000))),
    ):
        times = []
        for count in (500, 1):
            stack, mask = (np.broadcast_to(one, (count, *one.shape)) for one in (example.damaged, example.mask))
            opened = open_repair(stack, settings, Supplied(mask=mask))
            times.append(seconds(partial(opened.repair, slice(1)), [()] * 21))
        yield f"A stroke in 500 slices of 1,000 x 500, {settings.artifact}", "In one slice", *times, "no slower"


def scaling() -> Iterator[Row]:
    def one_click(correct: Callable, image: np.ndarray) -> object:
        return correct(image, **CPU).flags

    angiogram, bscan = striped_angiogram(1, (512, 512)).damaged, shadowed_bscan(1, (496, 512)).damaged
    wide = np.pad(bscan, ((0, 0), (0, 4096 - 512)), "symmetric")
    for work, against, correct, usual, (down, across) in (
        ("Ten times the pixels, stripes", "512 x 512", repair.correct_stripes, angiogram, (2, 5)),
        ("40,960 A-lines, shadows", "4,096", repair.correct_shadows, wide, (1, 10)),
    ):
        large = np.pad(usual, ((0, (down - 1) * len(usual)), (0, (across - 1) * usual.shape[1])), "symmetric")
        times = (seconds(one_click, [(correct, image)] * 3) for image in (large, usual))
        yield work, against, *times, "at most 11x the time"


def training(data: Path) -> Iterator[Row]:
    for settings, images in (
        (repair.StripeSettings(device="cpu"), [cortex(data)[0]]),
        (repair.ShadowSettings(device="cpu"), training_scans(data)[:2]),
    ):
        model, course, draw = copy.deepcopy(load_model(settings)), artifact_of(settings).course, Draw(16)
        slices = gather_slices(images, settings)
        _, lesson = course.adaptation(settings, model, Pool(course.prepare(slices, model), draw), slices, draw)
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
    groups = [partial(group, args.data) for group in (repairs, detectors, sparse_coding, training)]
    for group in groups + [strokes, scaling] + ([] if args.skip_batches else [throughput.rows]):
        for work, against, ours, theirs, target in group():
            ratio = f"{theirs / ours:.1f}x as fast" if target.endswith("x") else f"{ours / theirs:.2f}x the time"
            print(
                f"| {work} | {against} | {ours * 1e3:,.1f} ms | {theirs * 1e3:,.1f} ms | {ratio} | {target} |",
                flush=True,
            )
