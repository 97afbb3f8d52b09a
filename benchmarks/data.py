"""The training images in a data folder, as docs/training.md lays it out."""

from pathlib import Path

import numpy as np
from cases import grey, indexed, lines


def training_angiograms(data: Path) -> list[np.ndarray]:
    return [*map(grey, sorted(data.glob("octa/train/*"))), cortex_clear_rows(data)]


def training_scans(data: Path) -> list[np.ndarray]:
    return [*map(grey, sorted(data.glob("bscan/train/*")))]


def cortex(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The cortex image, and the mask of the rows that its authors marked as striped."""
    image, label = next(indexed(data / "octa/labels.json"))
    return image, np.repeat(lines(label["clear"], len(image))[:, None], image.shape[1], 1)


def cortex_clear_rows(data: Path) -> np.ndarray:
    image, mask = cortex(data)
    return np.where(mask, np.nan, image).astype(np.float32)
