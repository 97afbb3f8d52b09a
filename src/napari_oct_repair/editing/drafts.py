"""Edits that are not saved yet, kept on disk until they are, so that closing the viewer loses none."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..atomic import replacing
from ..files.hashes import hash_pixels
from ..files.scan import Scan, reading
from ..progress import Progress, silent
from ..settings import Settings
from .revision import Corrections
from .strokes import Strokes

VERSION = 1


@dataclass(frozen=True)
class Draft:
    """A file with strokes and membranes, and none of the image's pixels."""

    path: Path

    @classmethod
    def of(cls, scan: Scan, settings: Settings, folder: Path, progress: Progress = silent) -> "Draft":
        """The draft for these pixels and this kind of repair, whatever the scan is called and wherever it lies."""
        projection = settings.wanted_projection
        view = f"-along-{projection.axis}" if projection and len(scan.data.shape) == 3 else ""
        return cls(folder / f"{settings.artifact}-{hash_pixels(scan.stack, progress)}{view}.json")

    def read(self) -> Corrections:
        if not self.path.exists():
            return Corrections()
        with reading(self.path):
            stored = json.loads(self.path.read_text("utf-8"))
            if stored["version"] != VERSION:
                raise ValueError(f"its format version is {stored['version']}, but this release reads {VERSION}")
            mask, field = (
                {int(index): Strokes(base64.b64decode(text)) for index, text in stored[kind].items()}
                for kind in ("mask", "field")
            )
            membrane = {int(index): np.array(rows, np.float32) for index, rows in stored["membrane"].items()}
        return Corrections(mask, field, membrane)

    def write(self, corrections: Corrections) -> None:
        if not corrections:
            self.path.unlink(missing_ok=True)
            return
        stored = {"version": VERSION, "membrane": {i: rows.tolist() for i, rows in corrections.membrane.items()}}
        for kind, slices in (("mask", corrections.mask), ("field", corrections.field)):
            stored[kind] = {index: base64.b64encode(strokes.compressed).decode() for index, strokes in slices.items()}
        with replacing(self.path) as partial:
            partial.write_text(json.dumps(stored), "utf-8")
