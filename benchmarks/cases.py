"""Real images with their labels, and seeded artifacts laid over them so that the truth is known."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu


@dataclass(frozen=True)
class Case:
    clean: np.ndarray
    damaged: np.ndarray
    mask: np.ndarray  # what a method is told is defective
    scored: np.ndarray  # where its result is compared with `clean`


def grey(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("L"))


def indexed(index: Path) -> Iterator[tuple[np.ndarray, dict]]:
    """Each image that a JSON index names, with its entry."""
    for name, entry in json.loads(index.read_text()).items():
        yield grey(index.parent / name), entry


def lines(ranges: list[list[int]], length: int, margin: int = 0) -> np.ndarray:
    """Inclusive ranges as one flag a line."""
    flags = np.zeros(length, bool)
    for first, last in ranges:
        flags[max(first - margin, 0) : last + margin + 1] = True
    return flags


def runs(flags: np.ndarray) -> list[slice]:
    return [found[0] for found in ndimage.find_objects(ndimage.label(flags)[0])]


def to_uint8(image: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def resized(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.array(Image.fromarray(image).resize(shape[::-1], Image.BICUBIC))


def exported(image: np.ndarray, zoom: float) -> np.ndarray:
    """Enlarged and saved as a JPEG, as clinical devices export."""
    file = io.BytesIO()
    Image.fromarray(resized(image, tuple(round(n * zoom) for n in image.shape))).save(file, "JPEG", quality=92)
    return np.array(Image.open(file))


def scaled_label(label: dict, zoom: float) -> dict:
    """The ranges of a label, for an image whose lines were resampled."""
    ranges = {
        kind: [[round(a * zoom), max(round((b + 1) * zoom) - 1, round(a * zoom))] for a, b in label.get(kind, [])]
        for kind in ("clear", "doubtful", "ignore")
    }
    return label | ranges | {"near": max(round(4 * zoom), 2)}


def _place(taken: np.ndarray, widths: np.ndarray, rng: np.random.Generator) -> list[slice]:
    """Bands of the given widths, ten lines clear of the border, of `taken` and of each other."""
    taken, bands = taken.copy(), []
    for width in widths:
        for start in rng.integers(10, len(taken) - width - 10, 200):
            if not taken[start - 10 : start + width + 10].any():
                bands.append(slice(start, start + width))
                taken[bands[-1]] = True
                break
    return bands


def _noise(shape: tuple[int, ...], sigma: object, rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.standard_normal(shape), sigma)
    return field / field.std()


def stripe_cases(data: Path, widths: range, seed: int, count: int = 4) -> Iterator[Case]:
    """Motion raises a speckled floor under each row, smears it and jitters it sideways.

    This is not the paper's AdBMA, so it shows whether a model has learnt more than one simulator.
    """
    rng = np.random.default_rng(seed)
    for clean, label in indexed(data / "octa/labels.json"):
        if label["axis"] != "rows":
            continue
        real = lines(label["clear"] + label["doubtful"], len(clean))
        damaged, mask = clean.astype(float), np.zeros(clean.shape, bool)
        smeared = ndimage.gaussian_filter(damaged, (0.8, 0.5))
        for band in _place(real, rng.choice(widths, count), rng):
            height, width = damaged[band].shape
            level = np.percentile(clean, rng.uniform(60, 92)) * rng.uniform(0.8, 1.1, (height, 1))
            drift = 1 + 0.08 * _noise((1, width), (0, 60), rng)
            speckle = 1 + rng.uniform(0.12, 0.3) * _noise((height, width), (0, 0.8), rng)
            floor = np.clip(level * drift * speckle, 0, None)
            blur = rng.uniform(0.2, 0.8)
            signal = (1 - blur) * damaged[band] + blur * smeared[band]
            signal = np.stack([ndimage.shift(row, rng.normal(0, 0.5), order=1, mode="nearest") for row in signal])
            damaged[band], mask[band] = np.cbrt(signal**3 + floor**3), True
        yield Case(clean, to_uint8(damaged), mask, mask)


def exported_stripe_cases(data: Path, seed: int) -> Iterator[Case]:
    """The same stripes, in an export of two to three times the scan's own size."""
    for zoom, case in zip(cycle((2, 2.5, 3)), stripe_cases(data, range(1, 12), seed)):
        mask = exported(case.mask * np.uint8(255), zoom) > 40
        yield Case(exported(case.clean, zoom), exported(case.damaged, zoom), mask, mask)


def dark_band_cases(data: Path, seed: int) -> Iterator[Case]:
    """The eyelid or lost focus takes most of the signal for 8 to 40 rows. The band starts at once, and may fade out."""
    rng = np.random.default_rng(seed)
    for clean, label in indexed(data / "octa/labels.json"):
        if label["axis"] != "rows":
            continue
        damaged, mask = clean.astype(float), np.zeros(clean.shape, bool)
        for band in _place(lines(label["clear"] + label["doubtful"], len(clean)), rng.integers(8, 41, 2), rng):
            height, width = damaged[band].shape
            fade = np.clip(np.arange(height, 0, -1)[:, None] / rng.uniform(1, 5), 0, 1)
            loss = np.clip(rng.uniform(0.5, 0.85) * fade * (1 + 0.1 * _noise((1, width), (0, 50), rng)), 0, 1)
            floor = np.percentile(clean, 5) + 4 * np.abs(_noise((height, width), 0.5, rng))
            damaged[band], mask[band] = (1 - loss) * damaged[band] + loss * floor, True
        if mask.any():
            yield Case(clean, to_uint8(damaged), mask, mask)


def tissue(image: np.ndarray) -> np.ndarray:
    """The retina and choroid: in each column, from the first to the last bright row."""
    smooth = ndimage.gaussian_filter(np.where(image == 255, 0.0, image), 3)
    bright = smooth > threshold_otsu(smooth)
    return np.maximum.accumulate(bright) & np.maximum.accumulate(bright[::-1])[::-1]


def membrane_cases(data: Path, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each scan with its drawn membrane (NaN where none), then again tilted and bent.

    The gap that tilting opens is black or white, as in a registered export.
    """
    rng = np.random.default_rng(seed)
    for image, rows in indexed(data / "bscan/surfaces.json"):
        drawn = np.array(rows, float)
        yield image, drawn
        height, width = image.shape
        across = np.linspace(-1, 1, width)
        drop = width * (rng.uniform(-0.25, 0.25) * across + rng.uniform(-0.12, 0.12) * across**2)
        drop = np.rint(drop - drop.min()).astype(int)
        tilted = np.full((height + drop.max(), width), rng.choice([0, 255]), np.uint8)
        tilted[np.arange(height)[:, None] + drop, np.arange(width)] = image
        yield tilted, drawn + drop


def steep_cases(data: Path, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each scan bent as a long eye shows it: up to 2.5 rows an A-line, fading toward the top, where it leaves."""
    rng = np.random.default_rng(seed)
    for image, rows in indexed(data / "bscan/surfaces.json"):
        drawn, (height, width) = np.array(rows, float), image.shape
        retina, column = tissue(image), np.arange(width)
        outside = image[~retina & (image < 255)]
        vitreous = outside[outside <= np.percentile(outside, 80)]
        slope = rng.uniform(1.2, 2.5) * np.tanh((rng.uniform(0.35, 0.65) - column / width) * rng.uniform(3, 8))
        level = np.interp(column, column[np.isfinite(drawn)], drawn[np.isfinite(drawn)])
        drop = np.cumsum(slope) - np.polyval(np.polyfit(column, level, 2), column)
        drop += 800 - (level + drop).max()
        source = np.arange(992)[:, None] - drop
        bent = ndimage.map_coordinates(image.astype(float), np.broadcast_arrays(source, column), order=1)
        kept = (1 - 0.18 * np.abs(slope)) * ((source > 0) & (source < height - 1) & (bent < 255))
        bent = kept * bent + (1 - kept) * rng.choice(vitreous, bent.shape)
        yield to_uint8(bent), np.where(drawn + drop > 80, drawn + drop, np.nan)


GRIDS = ((1024, 200), (1536, 512), (300, 1536), (885, 256))  # rows and A-lines of other devices


def _shadow_hosts(data: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Scans, each with the columns to avoid: known shadows, the disc and blank borders."""
    for image, label in indexed(data / "bscan/labels.json"):
        yield image, lines([band for bands in label.values() for band in bands], image.shape[1])
    for image, membrane in indexed(data / "bscan/surfaces.json"):
        yield image, np.array([row is None for row in membrane])


def shadow_cases(data: Path, erased: bool, seed: int, widths: range = range(7, 25)) -> Iterator[Case]:
    """Four shadows a scan: black bars as in the paper, or dimmed from a vessel down."""
    rng = np.random.default_rng(seed)
    for clean, avoid in _shadow_hosts(data):
        retina, depth = tissue(clean), np.arange(len(clean))[:, None]
        background = np.percentile(clean, 10)
        damaged, mask = clean.astype(float), np.zeros(clean.shape, bool)
        for band in _place(avoid | ~retina.any(0), rng.integers(widths.start, widths.stop, 4), rng):
            if erased:
                damaged[:, band], mask[:, band] = 0, True
                continue
            across = np.linspace(-1, 1, band.stop - band.start + 2)[1:-1]
            start = retina[:, band].argmax(0) + rng.integers(8, 20)
            onset = np.clip((depth - start) / rng.uniform(5, 20), 0, 1)
            refill = np.exp(-np.clip(depth - start, 0, None) / rng.uniform(150, 600))
            loss = rng.uniform(0.35, 0.85) * (1 - across**2) ** rng.uniform(0.3, 1) * onset * refill
            noise = rng.uniform(4, 9) * loss * _noise(loss.shape, 0.6, rng)
            damaged[:, band] += noise - loss * (damaged[:, band] - background)
            mask[:, band] = depth > start
        if mask.any():
            yield Case(clean, to_uint8(damaged), mask, mask & retina)
