"""Turn the model-labelled stretches of the training B-scans into the extra image that the anatomy trains on.

python benchmarks/stretches.py DATA stretches.tif
"""

import argparse
import json
from pathlib import Path

import numpy as np
import tifffile

from napari_oct_repair.files.read import in_natural_order
from napari_oct_repair.shadows.stretches import Stretch

LABELS = json.loads(Path(__file__).with_name("bscan_stretches.json").read_text())["scans"]


def training_files(data: Path) -> list[Path]:
    return in_natural_order(data.glob("bscan/train/*"))


def stretches(name: str, width: int) -> np.ndarray:
    """The label of each A-line of one scan."""
    place, row = 100 * (np.arange(width) + 0.5) / width, np.zeros(width, np.uint8)
    for kind in Stretch.LESION | Stretch.DISC | Stretch.DOUBTFUL | Stretch.RAISED:
        for first, last in LABELS.get(name, {}).get(kind.name.lower(), []):
            row[(place >= first) & (place <= last)] |= kind.value
    return row


def is_held_out(name: str) -> bool:
    return LABELS.get(name, {}).get("held_out", False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    names = [path.stem for path in training_files(args.data)]
    rows = np.stack([stretches(name, 100) for name in names])
    rows[[is_held_out(name) for name in names]] = Stretch.HELD_OUT
    tifffile.imwrite(args.output, rows)
