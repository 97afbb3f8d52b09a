"""The masks and membranes that a user has corrected. A run reads them and never writes them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..atomic import replacing
from .hashes import hash_files
from .membrane import read_membrane, write_membrane
from .read import read_image
from .scan import as_scan
from .tiff_writer import as_stored, tiff_options

EDITS = "edits"
# They are named as the outputs are, so an output that was corrected elsewhere can be dropped in as it is.
ENDINGS = {
    "defects": ("_defects.tif", "_defects.tiff", "_defects.png"),
    "vessels": ("_vessels.tif", "_vessels.tiff", "_vessels.png"),
    "membrane": ("_membrane.csv",),
}


@dataclass(frozen=True)
class Edits:
    """The edits of the item called `name`, kept in `folder`."""

    folder: Path
    name: str

    @property
    def exist(self) -> bool:
        return any(self._files(kind) for kind in ENDINGS)

    def save_mask(self, mask: Any) -> None:
        """Keep a defect mask of the scan's shape, in which non-zero means defect."""
        self._save_mask("defects", mask)

    def save_vessels(self, mask: Any) -> None:
        """Keep the user's own vessel mask, whose style the repair continues."""
        self._save_mask("vessels", mask)

    def save_membrane(self, membrane: np.ndarray) -> None:
        """Keep a membrane: one row for each column of each slice, and NaN where it is to be detected."""
        with replacing(self._paths("membrane")[0]) as partial:
            write_membrane(partial, np.reshape(membrane, (-1, np.shape(membrane)[-1])))

    def discard(self) -> None:
        """Leave this item to detection again."""
        for kind in ENDINGS:
            for path in self._files(kind):
                path.unlink()

    def mask(self, kind: str, shape: tuple[int, ...]) -> Any:
        """The "defects" or "vessels" of a (slices, rows, columns) stack, read lazily, or None."""
        if (path := self._file(kind)) is None:
            return None
        mask = read_image(path)
        if mask.stack.shape != shape:
            expected = shape[1:] if shape[0] == 1 else shape
            raise ValueError(f"the mask {path} has shape {mask.data.shape}, but the image has shape {expected}")
        return mask.stack

    def membrane(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """The (slices, columns) membrane of a stack, or None."""
        path = self._file("membrane")
        return None if path is None else read_membrane(path, (math.prod(shape[:-2]), shape[-1]))

    def hash(self, kind: str) -> str | None:
        path = self._file(kind)
        return None if path is None else hash_files([path])

    def _paths(self, kind: str) -> list[Path]:
        return [Path(self.folder, self.name + ending) for ending in ENDINGS[kind]]

    def _files(self, kind: str) -> list[Path]:
        return [path for path in self._paths(kind) if path.exists()]

    def _file(self, kind: str) -> Path | None:
        files = self._files(kind)
        if len(files) > 1:
            raise ValueError(f"both {files[0]} and {files[1].name} exist; keep one of them")
        return files[0] if files else None

    def _save_mask(self, kind: str, mask: Any) -> None:
        scan = as_scan(mask)
        slices = (as_stored(plane != 0) for plane in scan.stack)
        target, *other_forms = self._paths(kind)
        with replacing(target) as partial:
            options = tiff_options(as_scan(scan.data), np.dtype(np.uint8))
            tifffile.imwrite(partial, slices, compression="zlib", **options)
        for path in other_forms:
            path.unlink(missing_ok=True)
