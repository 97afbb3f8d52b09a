"""The training images in a data folder, as docs/training.md lays it out."""

import argparse
from pathlib import Path

import numpy as np
import tifffile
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Save the cortex image with NaN in its striped rows, for training.")
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    tifffile.imwrite(args.output, cortex_clear_rows(args.data))
