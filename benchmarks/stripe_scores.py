"""The stripe repair."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
from cases import (
    dark_band_cases,
    exported,
    exported_stripe_cases,
    grey,
    indexed,
    lines,
    runs,
    scaled_label,
    stripe_cases,
    to_uint8,
)
from judge import Verdict, calibration, check, detail, detection, dice, restoration, run
from scipy import ndimage

import napari_oct_repair as repair


def destripe(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return repair.correct_stripes(image, mask).restored


def labelled() -> Iterator[tuple[np.ndarray, dict]]:
    """Only bright stripes are labelled, so lines far darker than those around them count neither way."""
    for image, label in indexed(run.data / "octa/labels.json"):
        profile = image.mean(int(label["axis"] == "rows"))
        dark = runs(profile < 0.72 * ndimage.percentile_filter(profile, 70, 81))
        yield image, label | {"ignore": label.get("ignore", []) + [[band.start, band.stop - 1] for band in dark]}


@check
def cortex_mask() -> Verdict:
    """Real stripes: the authors' own mask, corrected, against their ground truth."""
    image, label = next(indexed(run.data / "octa/labels.json"))
    defective, truth = (grey(run.data / f"octa/cortex/{n}.png") > 0 for n in ("defective", "truth"))
    rows = lines(label["clear"], len(image))
    scored = rows.copy()
    scored[:32] = scored[-32:] = False  # as the authors score it
    released = label["released_dice"]
    print(f"  {'untreated':22} Dice {dice(defective[scored], truth[scored]):.3f}")
    print(f"  {'released CABR weights':22} Dice {released:.3f} (recorded)")
    mask = np.repeat(rows[:, None], image.shape[1], axis=1)
    given = dice(repair.correct_stripes(image, mask, vessels=defective).vessels[scored], truth[scored])
    return given >= released + 0.01, f"Dice {given:.3f} (target {released + 0.01:.2f})"


@check
def stripe_masks() -> Verdict:
    """Simulated stripes: the corrected mask against the vessel mask of the clean image."""
    scores, areas = [], []
    for case in stripe_cases(run.data, range(1, 12), run.seed):
        masks = [repair.correct_stripes(case.damaged, case.mask).vessels]
        for method in peers.STRIPES:
            filled = np.where(case.mask, to_uint8(method(case.damaged, case.mask)), case.damaged)
            masks.append(repair.vessel_mask(filled))
        truth = repair.vessel_mask(case.clean)[case.scored]
        scores.append([dice(mask[case.scored], truth) for mask in masks])
        areas.append((masks[0][case.scored].sum(), max(truth.sum(), 1)))
    ours, *rivals = np.mean(scores, axis=0)
    for method, score in zip(peers.STRIPES, rivals, strict=True):
        print(f"  {method.__name__:22} Dice {score:.3f}")
    ratio = (1 - ours) / max(1 - max(rivals), 1e-9)
    bias = np.divide(*np.sum(areas, axis=0)) - 1
    return (
        ratio <= 0.8 and abs(bias) <= 0.05,
        f"Dice {ours:.3f}: {ratio:.2f} of the best peer's error (target 0.8), density {bias:+.1%} (5%)",
    )


@check
def stripes() -> Verdict:
    return restoration(stripe_cases(run.data, range(1, 12), run.seed), peers.STRIPES, destripe, 2.1, 0.7)


@check
def wide_stripes() -> Verdict:
    return restoration(stripe_cases(run.data, range(12, 33), run.seed), peers.STRIPES, destripe, 2.0, 0.6)


@check
def exported_stripes() -> Verdict:
    def smoothed_row_matching(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(peers.row_matching(image, mask), 2)

    rivals = [peers.untreated, peers.telea, peers.row_matching, smoothed_row_matching]
    return restoration(exported_stripe_cases(run.data, run.seed), rivals, destripe, 2.0, 0.6)


@check
def stripe_detection() -> Verdict:
    """Real stripes as scanned, and again in an enlarged export."""
    detection(labelled(), peers.row_outliers, "row_outliers")
    enlarged = ((exported(image, 2.5), scaled_label(label, 2.5)) for image, label in labelled())
    found, false = zip(
        detection(labelled(), repair.detect_stripes, "ours"),
        detection(enlarged, repair.detect_stripes, "ours, exported"),
        strict=True,
    )
    return (
        min(found) >= 0.92 and max(false) <= 0.003,
        f"found {found[0]:.1%}, exported {found[1]:.1%} (target 92%), false {max(false):.2%} (0.3%)",
    )


@check
def dark_bands() -> Verdict:
    """One click, against peers that are told where the bands are."""

    def ours(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.where(mask, repair.correct_stripes(image).restored, image)

    rivals = [peers.untreated, peers.telea, peers.row_matching, peers.smoothed_row_matching]
    return restoration(dark_band_cases(run.data, run.seed), rivals, ours, 3.0, 0.7)


@check
def tilted_stripes() -> Verdict:
    """Real stripes, turned as registration turns them. What was found level must be found again, and little else."""
    rows = []
    scans = [(image, label, repair.detect_stripes(image)) for image, label in labelled() if label["clear"]]
    for degrees in (-3, -1.5, 0.5, 1, 2, 3):
        turn = partial(ndimage.rotate, angle=degrees, reshape=False, mode="reflect")
        counts = np.zeros(4)
        for image, label, level in scans:
            found, stripes = repair.detect_stripes(turn(image, order=1)), turn(level, order=0)
            excused = level | lines(label["clear"] + label["doubtful"] + label["ignore"], len(image))[:, None]
            clear = ~ndimage.binary_dilation(turn(excused, order=0), iterations=4)
            counts += found[stripes].sum(), stripes.sum(), found[clear].sum(), clear.sum()
        rows.append(counts[::2] / counts[1::2])
        print("  {:+4} degrees           found {:.1%}, flagged {:.2%} of clear pixels".format(degrees, *rows[-1]))
    found, false = np.min(rows, 0)[0], np.max(rows, 0)[1]
    return found >= 0.7 and false <= 0.005, f"found at least {found:.1%} (target 70%), false {false:.2%} (0.5%)"


@check
def real_stripes() -> Verdict:
    """One click on real stripes: as bright and as finely textured as the six clear rows on either side."""
    table = {name: [] for name in ("untreated", "detail=0", "ours")}
    for image, label in indexed(run.data / "octa/labels.json"):
        result = repair.correct_stripes(image)
        versions = image, repair.correct_stripes(image, detail=0).restored, result.restored
        is_clear = ~result.defects.any(1) & ~lines(label["clear"] + label["doubtful"], len(image))
        places = [(slice(a, b + 1), is_clear & lines([[a, b]], len(image), 6)) for a, b in label["clear"]]
        for figures, version in zip(table.values(), versions, strict=True):
            fine = np.abs(detail(version))
            figures += [
                (abs(version[band].mean() - version[beside].mean()), np.median(fine[band]) / np.median(fine[beside]))
                for band, beside in places
                if beside.any()
            ]
    for name, figures in table.items():
        steps, textures = np.transpose(figures)
        print(
            f"  {name:22} {len(steps)} stripes, step {np.median(steps):.1f} (most {steps.max():.1f}), "
            f"texture {np.median(textures):.2f} (least {textures.min():.2f})"
        )
    least = min(texture for _, texture in table["ours"])
    return least >= 0.6, f"least texture {least:.2f} (target 0.6)"


@check
def stripe_uncertainty() -> Verdict:
    return calibration(stripe_cases(run.data, range(1, 33), run.seed), repair.correct_stripes)
