"""The shadow repair, and the membrane."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle

import numpy as np
import peers
from cases import (
    GRIDS,
    grey,
    indexed,
    lines,
    membrane_cases,
    resized,
    runs,
    scaled_label,
    shadow_cases,
    steep_cases,
    tissue,
)
from judge import Verdict, calibration, check, detail, detection, restoration, run
from scipy import ndimage
from stretches import Stretch, is_held_out, stretches, training_files

import napari_oct_repair as repair


def deshadow(image: np.ndarray, mask: np.ndarray, **options: str) -> np.ndarray:
    return repair.correct_shadows(image, mask, **options).restored


@check
def dictionary() -> Verdict:
    ours = partial(deshadow, method="dictionary")
    return restoration(shadow_cases(run.data, True, run.seed), peers.SHADOWS[:-1], ours, 0.2)


@check
def erased_shadows() -> Verdict:
    return restoration(shadow_cases(run.data, True, run.seed), peers.SHADOWS[:-1], deshadow, 0.4)


@check
def dimmed_shadows() -> Verdict:
    return restoration(shadow_cases(run.data, False, run.seed), peers.SHADOWS, deshadow, 7.0, 0.7)


@check
def shadow_detection() -> Verdict:
    """Real shadows as scanned, and again on other devices' grids."""
    scans = list(indexed(run.data / "bscan/labels.json"))
    regridded = [
        (resized(image, grid), scaled_label(label, grid[1] / image.shape[1]))
        for (image, label), grid in zip(scans, cycle(GRIDS))
    ]
    detection(scans, peers.column_dips, "column_dips")
    found, false = zip(
        detection(scans, repair.detect_shadows, "ours"),
        detection(regridded, repair.detect_shadows, "ours, other grids"),
        strict=True,
    )
    return (
        found[0] >= 0.95 and found[1] >= 0.9 and max(false) <= 0.01,
        f"found {found[0]:.1%} (target 95%), on other grids {found[1]:.1%} (90%), false {max(false):.2%} (1%)",
    )


def follows(cases: Iterable[tuple[np.ndarray, np.ndarray]], find: Callable, title: str, within: int) -> list[float]:
    """The mean and least share of A-lines near the drawn membrane after each scan's offset, and the median offset."""
    shares, offsets = [], []
    for image, drawn in cases:
        error = np.nan_to_num(find(image) - drawn, nan=1e3)[np.isfinite(drawn)]
        offset = np.clip(np.median(error), -8, 8)
        shares.append(np.mean(np.abs(error - offset) <= within))
        offsets.append(abs(offset))
    print(f"  {title:22} within {within} rows {np.mean(shares):.1%}, worst scan {min(shares):.1%}")
    return [np.mean(shares), min(shares), np.median(offsets)]


@check
def membrane() -> Verdict:
    follows(membrane_cases(run.data, run.seed), peers.paper_membrane, "paper_membrane", 3)
    mean, worst, offset = follows(membrane_cases(run.data, run.seed), repair.find_membrane, "ours", 3)
    return (
        mean >= 0.95 and worst >= 0.8 and offset <= 5,
        f"{mean:.1%} (target 95%), worst scan {worst:.1%} (80%), offset {offset:.1f} rows (5)",
    )


@check
def membrane_any_eye() -> Verdict:
    """Steep eyes, and other devices' grids."""
    grids = cycle(GRIDS)

    def on_other_grid(image: np.ndarray) -> np.ndarray:
        (rows, columns), (height, width) = (grid := next(grids)), image.shape
        found = (repair.find_membrane(resized(image, grid)) + 0.5) * height / rows - 0.5
        return np.interp((np.arange(width) + 0.5) * columns / width - 0.5, np.arange(columns), found)

    drawn = [(image, np.array(rows, float)) for image, rows in indexed(run.data / "bscan/surfaces.json")]
    steep = follows(steep_cases(run.data, run.seed), repair.find_membrane, "steep", 4)
    other = follows(drawn, on_other_grid, "other grids", 4)
    return (
        min(steep[0], other[0]) >= 0.95 and min(steep[1], other[1]) >= 0.85,
        f"steep {steep[0]:.1%}, other grids {other[0]:.1%} (target 95%), worst {min(steep[1], other[1]):.1%} (85%)",
    )


@check
def real_shadows() -> Verdict:
    """One click on real shadows: as bright as the tissue beside, with their own detail and no glow above."""
    before, after, glow, kept = [], [], [], []
    for image, label in indexed(run.data / "bscan/labels.json"):
        restored, retina = repair.correct_shadows(image).restored, tissue(image)
        depth = np.cumsum(retina, 0) / np.maximum(retina.sum(0), 1)
        top, lower = retina & (depth < 0.1), retina & (depth > 0.5)
        for band in runs(lines(label["clear"], image.shape[1])):
            shadow = np.zeros(image.shape, bool)
            shadow[:, band] = True
            wider = np.broadcast_to(lines([[band.start, band.stop - 1]], image.shape[1], 3), image.shape)
            beside, where = peers.along_layers(restored, wider), shadow & lower
            if where.any():
                before.append(abs(image[where].mean() / beside[where].mean() - 1))
                after.append(abs(restored[where].mean() / beside[where].mean() - 1))
                glow.append(np.abs(restored.astype(float) - image)[shadow & top].mean())
                kept.append(np.corrcoef(detail(restored)[where], detail(image)[where])[0, 1])
    ratio = np.mean(after) / np.mean(before)
    return (
        ratio <= 0.15 and np.mean(glow) <= 3 and np.mean(kept) >= 0.7,
        f"{ratio:.2f} of the contrast left (target 0.15), retinal surface changed by {np.mean(glow):.1f} levels (3), "
        f"own detail kept {np.mean(kept):.2f} (0.7)",
    )


@check
def volume_shadows() -> Verdict:
    """One click on a real volume, seen from above: the vessel tree goes, and the dark lesions stay."""
    folder, shown = run.data / "bscan/volume", run.data / "bscan/volume_en_face"
    volume = np.stack([grey(path) for path in sorted(folder.glob("*.png"), key=lambda path: int(path.stem))])
    slab = np.array(json.loads((shown / "membrane.json").read_text()))[:, None] - np.arange(1, 15)[:, None]
    vessels, lesions = (grey(shown / f"{name}.png") > 0 for name in ("vessels", "lesions"))
    clear = 1.0 * ~ndimage.binary_dilation(vessels | lesions, np.ones((3, 7)))

    def darkness(scans: np.ndarray) -> np.ndarray:
        view = np.take_along_axis(scans, slab, 1).mean(1)
        return 1 - view * ndimage.gaussian_filter(clear, (3, 10)) / ndimage.gaussian_filter(view * clear, (3, 10))

    before, after = darkness(volume), darkness(repair.correct_shadows(volume).restored)
    left, kept = after[vessels].mean() / before[vessels].mean(), after[lesions].mean() / before[lesions].mean()
    still_dark = np.mean(after[vessels & (before > 0.15)] > 0.15)
    return (
        abs(left) <= 0.2 and still_dark <= 0.08 and kept >= 0.9,
        f"{left:.2f} of the vessels' contrast left (target 0.2), {still_dark:.0%} of their pixels still dark (8%), "
        f"lesions keep {kept:.2f} (0.9)",
    )


@check
def shadow_uncertainty() -> Verdict:
    return calibration(shadow_cases(run.data, False, run.seed), repair.correct_shadows)


@check
def lesion_shadows() -> Verdict:
    """Model-labelled stretches of oedema, exudates and blood in diseased scans that the anatomy has not learnt from."""
    inside, outside = [], []
    for path in (path for path in training_files(run.data) if is_held_out(path.stem)):
        masked = repair.detect_shadows(grey(path)).any(0)
        labels = stretches(path.stem, len(masked))
        inside += list(masked[labels & Stretch.LESION > 0])
        outside += list(masked[labels == 0])
    share = np.mean(inside)
    return share <= 0.03, f"{share:.1%} of their A-lines masked (at most 3%), and {np.mean(outside):.1%} of the others"
