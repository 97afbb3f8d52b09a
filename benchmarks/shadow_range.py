"""Score the shadow repair beyond its usual case: under another law of shadowing, on other grids and in steep eyes.

python benchmarks/shadow_range.py DATA [--model FILE]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np
import peers
from cases import Case, resized, runs, shadow_cases, to_uint8
from judge import likeness

from napari_oct_repair import correct_shadows

DECIBELS = 35


def beer_lambert(cases: list[Case], density: tuple[float, float], is_logarithmic: bool) -> Iterator[Case]:
    """The same places, under round vessels of an optical density in that range. The detector's noise is not dimmed."""
    rng = np.random.default_rng(0)
    for case in cases:
        shown = case.clean / 255
        linear = 10 ** (DECIBELS / 10 * shown) if is_logarithmic else shown**4
        vitreous = linear[(linear <= np.percentile(linear, 25))]
        depth = np.zeros(shown.shape)
        for band in runs(case.mask.any(0)):
            chord = np.sqrt(1 - np.linspace(-1, 1, band.stop - band.start + 2)[1:-1] ** 2)
            depth[:, band] = rng.uniform(*density) * chord * (case.mask[:, band].cumsum(0) / 15).clip(0, 1)
        passed = np.exp(-depth)
        linear = passed * linear + (1 - passed) * rng.choice(vitreous, shown.shape)
        damaged = 255 * (10 / DECIBELS * np.log10(linear) if is_logarithmic else linear**0.25)
        yield Case(case.clean, np.where(case.mask, to_uint8(damaged), case.clean), case.mask, case.scored)


def reshaped(cases: list[Case], change: Callable[[np.ndarray], np.ndarray]) -> Iterator[Case]:
    for case in cases:
        clean, damaged, mask, scored = (
            change(plane * np.uint8(255 if plane.dtype == bool else 1)) for plane in astuple(case)
        )
        yield Case(clean, np.where(mask > 40, damaged, clean), mask > 40, scored > 127)


def steep(image: np.ndarray) -> np.ndarray:
    """Two rows an A-line, down and up in turn."""
    drop = 2 * np.abs(np.arange(image.shape[1]) % 256 - 128)
    return np.take_along_axis(image, (np.arange(len(image) + 256)[:, None] - drop).clip(0, len(image) - 1), 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    usual, wide = (list(shadow_cases(args.data, False, 1, widths))[::2] for widths in (range(7, 25), range(25, 50)))
    kinds = {
        "Dimmed as displayed": usual,
        "Beer-Lambert, fourth root": beer_lambert(usual, (1, 4), False),
        "Beer-Lambert, logarithm": beer_lambert(usual, (1, 4), True),
        "25 to 49 A-lines, nearly black": beer_lambert(wide, (5, 9), False),
        "1,024 rows by 256 A-lines": reshaped(usual, partial(resized, shape=(1024, 256))),
        "Two rows an A-line": reshaped(usual, steep),
    }
    print("| Shadow | PSNR (dB) | Best peer | Brightness left over |\n| --- | --- | --- | --- |")
    for name, cases in kinds.items():
        scores, shortfalls = [], []
        for case in cases:
            ours = correct_shadows(case.damaged, case.mask, model=args.model).restored
            others = [to_uint8(peer(case.damaged, case.mask)) for peer in (peers.along_layers, peers.column_gain)]
            scores.append([likeness(np.where(case.mask, one, case.clean), case)[0] for one in (ours, *others)])
            shortfalls.append(ours[case.scored].mean() / case.clean[case.scored].mean() - 1)
        psnr, *rivals = np.mean(scores, 0)
        print(f"| {name} | {psnr:.2f} | {max(rivals):.2f} | {np.mean(shortfalls):+.1%} |", flush=True)
