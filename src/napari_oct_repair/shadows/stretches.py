"""Labels for stretches of the training scans, where the anatomy network's own reading cannot be trusted."""

from enum import IntFlag

import numpy as np
import torch
from torch import Tensor

from ..learning.course import Material


class Stretch(IntFlag):
    """The labels of the extra image "stretches", which has a row for each scan and spans its width."""

    LESION = 1  # the shadows here are those of lesions
    DISC = 2  # there is no membrane
    DOUBTFUL = 4  # a vessel's shadow may be here, which the network misses
    RAISED = 8  # a detachment or a scar lifts the pigment epithelium off the membrane
    HELD_OUT = 16  # the scan is kept for scoring


def lines_in(kinds: Stretch, labels: np.ndarray, scan: Tensor) -> Tensor:
    """Which A-lines of a scan have any of these labels."""
    width = scan.shape[-1]
    return torch.from_numpy(labels[np.arange(width) * len(labels) // width] & int(kinds) > 0).to(scan.device)


def labelled_scans(material: Material) -> list[tuple[Tensor, np.ndarray]]:
    """The scans that are not held out, each with its row of labels."""
    [rows] = material.extras.get("stretches", [np.zeros((len(material.images), 1), int)])
    if len(rows) != len(material.images):
        raise ValueError(f"the stretches have {len(rows)} rows, but need one for each of {len(material.images)} scans")
    return [(scan, row) for scan, row in zip(material.images, rows, strict=True) if not (row & Stretch.HELD_OUT).any()]
