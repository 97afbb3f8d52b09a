"""What the checks share: the run's data and seed, and the measures."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cases import Case, lines, to_uint8
from scipy import ndimage
from skimage.metrics import structural_similarity

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]
Verdict = tuple[bool, str]
CHECKS: dict[str, Callable[[], Verdict]] = {}


@dataclass
class Run:
    data: Path = Path()
    seed: int = 0


run = Run()


def check(function: Callable[[], Verdict]) -> Callable[[], Verdict]:
    CHECKS[function.__name__] = function
    return function


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * (a & b).sum() / max(a.sum() + b.sum(), 1)


def detail(image: np.ndarray) -> np.ndarray:
    """Speckle and the finest structure."""
    return image - ndimage.gaussian_filter(image.astype(float), 1.5)


def likeness(result: np.ndarray, case: Case) -> tuple[float, float, float]:
    """PSNR, SSIM and texture: the result's fine detail as a share of the clean image's."""
    result = np.where(case.mask, result, case.damaged)
    error = np.square(result.astype(float) - case.clean)[case.scored].mean()
    similarity = structural_similarity(result, case.clean, full=True)[1][case.scored].mean()
    kept = detail(result)[case.scored].std() / detail(case.clean)[case.scored].std()
    return 10 * np.log10(255**2 / error), similarity, kept


def show(name: str, figures: np.ndarray) -> None:
    print("  {:22} PSNR {:5.2f}  SSIM {:.3f}  texture {:.2f}".format(name, *figures))


def restoration(cases: Iterable[Case], rivals: list[Method], ours: Method, gain: float, texture: float = 0) -> Verdict:
    """Ours must lead the best peer's PSNR by `gain` dB, match its SSIM and touch only the mask.

    PSNR favours blur, so it must also keep the share `texture` of the clean image's detail.
    """
    cases, table, touched = list(cases), {}, 0
    for name, method in [(m.__name__, m) for m in rivals] + [("ours", ours)]:
        scores = []
        for case in cases:
            result = to_uint8(method(case.damaged.copy(), case.mask.copy()))
            if name == "ours":
                touched += (result != case.damaged)[~case.mask].sum()
            scores.append(likeness(result, case))
        table[name] = np.mean(scores, axis=0)
        show(name, table[name])
    psnr, ssim, kept = table.pop("ours")
    best_psnr, best_ssim, _ = np.max(list(table.values()), axis=0)
    return (
        psnr - best_psnr >= gain and ssim >= best_ssim and kept >= texture and not touched,
        f"{psnr - best_psnr:+.2f} dB (target {gain:+}), SSIM {ssim - best_ssim:+.3f}, "
        f"texture {kept:.2f} ({texture}), {touched} pixels changed outside the mask",
    )


def calibration(cases: Iterable[Case], correct: Callable) -> Verdict:
    """The tenth of repaired pixels that are least certain must have twice the squared error of the rest."""
    errors, expected = [], []
    for case in cases:
        result = correct(case.damaged, case.mask)
        errors += list(np.square(result.restored.astype(float) - case.clean)[case.scored])
        expected += list(result.uncertainty[case.scored])
    errors, is_doubted = np.array(errors), expected > np.percentile(expected, 90)
    ratio = errors[is_doubted].mean() / errors[~is_doubted].mean()
    means = f"mean error {np.sqrt(errors).mean():.1f}, expected {np.mean(expected):.1f}"
    return ratio >= 2, f"{ratio:.2f} times (target 2); {means}"


def detection(labelled: Iterable[tuple[np.ndarray, dict]], detect: Callable, title: str) -> tuple[float, float]:
    """The shares of labelled bands found and of clear lines flagged. A band is found if half of it is flagged."""
    found, false = [], []
    for image, label in labelled:
        mask = detect(image)
        flagged = mask.mean(int(label["axis"] == "rows")) > 0.25 if "axis" in label else mask.any(0)
        excused = lines(
            label["clear"] + label["doubtful"] + label.get("ignore", []), len(flagged), label.get("near", 4)
        )
        found += [flagged[a : b + 1].mean() >= 0.5 for a, b in label["clear"]]
        false += list(flagged[~excused])
    print(f"  {title:22} found {np.mean(found):.1%} of {len(found)}, flagged {np.mean(false):.2%} of clear lines")
    return float(np.mean(found)), float(np.mean(false))
