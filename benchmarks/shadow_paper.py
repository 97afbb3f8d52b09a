"""Reproduce the shadow paper's comparison: black bars of each width, inpainted by each method.

python benchmarks/shadow_paper.py DATA
"""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
from cases import Case, runs, shadow_cases, to_uint8
from judge import likeness
from scipy import ndimage
from shadow_scores import deshadow

from napari_oct_repair.shadows.multiscale import MultiScaleInpainter

WIDTHS = (7, 8, 12, 16, 20, 24)


def interpolation(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    clear, columns = np.flatnonzero(~mask.any(0)), np.arange(image.shape[1])
    return np.array([np.interp(columns, clear, row[clear]) for row in image])


def total_variation(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The least total variation that keeps the clear pixels, by Chambolle and Pock's primal-dual steps."""
    result = interpolation(image, mask).astype(np.float32)
    for band in runs(mask.any(0)):
        near = np.s_[:, band.start - 2 : band.stop + 2]
        current, free = result[near], mask[near]
        ahead, dual = current, np.zeros((2, *free.shape), np.float32)
        for _ in range(300):
            dual += 0.05 * np.stack([np.diff(ahead, axis=a, append=ahead.take([-1], a)) for a in (0, 1)])
            dual /= np.maximum(np.hypot(*dual), 1)
            step = 2.5 * free * sum(np.diff(dual[a], axis=a, prepend=0) for a in (0, 1))
            current, ahead = current + step, current + 2 * step
        result[near] = current
    return result


def dictionary(image: np.ndarray, mask: np.ndarray, **switches: bool) -> np.ndarray:
    with patch.multiple(MultiScaleInpainter, **({"use_edsr": True} | switches)):
        return deshadow(image, mask, method="dictionary")


def speckle_contrast(image: np.ndarray, case: Case) -> float:
    """The local spread over the local mean, along the A-line, in the scored pixels."""
    mean = ndimage.uniform_filter1d(image.astype(float), 5, axis=0)
    return (image - mean)[case.scored].std() / mean[case.scored].mean()


METHODS = {
    "Linear interpolation": interpolation,
    "Total variation": total_variation,
    "Biharmonic": peers.biharmonic,
    "Telea": peers.telea,
    "Along the layers": peers.along_layers,
    "Dictionary: bicubic, no regulariser": partial(dictionary, use_edsr=False, regularise=False),
    "Dictionary: bicubic, regulariser": partial(dictionary, use_edsr=False),
    "Dictionary: EDSR, no regulariser": partial(dictionary, regularise=False),
    "Dictionary: EDSR, regulariser": dictionary,
    "Network": deshadow,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    groups = [list(shadow_cases(data, True, 0, range(width, width + 1))) for width in WIDTHS]
    print("| Method |", " | ".join(map(str, WIDTHS)), "| Speckle contrast |\n|" + " --- |" * (len(WIDTHS) + 2))
    for name, method in METHODS.items():
        cells, contrasts = [], []
        for cases in groups:
            results = [(to_uint8(method(case.damaged, case.mask)), case) for case in cases]
            cells.append("{:.2f} / {:.3f}".format(*np.mean([likeness(*pair) for pair in results], 0)))
            contrasts += [
                speckle_contrast(result, case) / speckle_contrast(case.clean, case) for result, case in results
            ]
        print(f"| {name} |", " | ".join(cells), f"| {np.mean(contrasts):.2f} |", flush=True)
