"""NIfTI, whose (x, y, z) arrays become (z, y, x), as in ITK and Fiji."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ..scan import AS_STORED, Entry, Planes, plane_key
from .geometry import seconds, voxel_spacing
from .raw import RESCALED


def entries(path: Path) -> list[Entry]:
    header = path.with_suffix(".hdr")
    return [Entry(lambda: _planes(path), parts=(header,) if path.suffix.lower() == ".img" else ())]


def _planes(path: Path) -> Planes:
    image: Any = nibabel.load(path, mmap=False)
    stored = image.dataobj
    shape = stored.shape[::-1]
    is_rescaled = (stored.slope, stored.inter) != (1, 0)
    # A compressed file can only be read from its start.
    load: Callable[[], Any] = cache(lambda: np.asarray(stored) if path.suffix.lower() == ".gz" else stored)

    def read(index: int) -> np.ndarray:
        return load()[:, :, *plane_key(index, shape)[::-1]].T

    length_unit, time_unit = image.header.get_xyzt_units() if isinstance(image, nibabel.Nifti1Pair) else ("mm", "")
    zooms = [float(str(zoom)) for zoom in image.header.get_zooms()]  # The shortest decimal of each float32.
    spacing = voxel_spacing(zooms[2::-1], [length_unit] * len(zooms[:3]))
    return Planes(
        shape,
        np.float32 if is_rescaled else stored.dtype,
        read,
        spacing,
        intensity=RESCALED if is_rescaled else AS_STORED,
        interval=seconds(zooms[3], time_unit) if len(zooms) > 3 else None,
    )
