"""Pictures of an item's worst slices, and of the whole stack from above, kept for the report."""

import heapq
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel, RootModel

from ...artifact import Artifact
from ...files import Scan
from ...files.record import read_document, write_document
from ...results import Result
from .pictures import LONGEST_SIDE, Picture, at_one_contrast, draw_line, fitted, with_lines_marked, with_outside_veiled

MOST_SLICES = 12
BEFORE, AFTER = "Before, with the defect lines marked at the edge", "After"


class ItemPictures(BaseModel):
    slices: dict[int, list[Picture]] = {}
    views: list[Picture] = []


class Previews:
    """Keeps the slices of most concern as they go by, already reduced."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact = artifact
        self._worst: list[tuple[float, int, _Preview]] = []

    def offer(self, index: int, concern: float, before: np.ndarray, result: Result) -> None:
        if len(self._worst) == MOST_SLICES:
            if (concern, -index) < self._worst[0][:2]:
                return
            heapq.heappop(self._worst)
        heapq.heappush(self._worst, (concern, -index, _Preview(self._artifact, before, result)))

    def save(self, path: Path, views: Mapping[str, Scan]) -> None:
        slices = {-index: preview.pictures() for _, index, preview in sorted(self._worst)}
        write_document(path, "pictures", ItemPictures(slices=slices, views=_from_above(views) if views else []))


def load_previews(path: Path) -> ItemPictures:
    """There are none if the file was lost. The first release kept a bare pair for each slice."""
    if pictures := read_document(path, "pictures", ItemPictures):
        return pictures
    pairs = read_document(path, "previews", RootModel[dict[int, tuple[str, str]]])
    return ItemPictures(
        slices={
            index: [Picture(caption=BEFORE, data=before), Picture(caption=AFTER, data=after)]
            for index, (before, after) in (pairs.root if pairs else {}).items()
        }
    )


class _Preview:
    """Copies of what one slice's pictures need, so that its chunk can be freed."""

    def __init__(self, artifact: Artifact, before: np.ndarray, result: Result) -> None:
        rows, columns = before.shape
        step = max(1, max(rows, columns) // (2 * LONGEST_SIDE))
        self._size = fitted(columns, rows, min(LONGEST_SIDE, max(rows, columns)))
        self._pair = [image[::step, ::step].astype(np.float32) for image in (before, result.restored)]
        self._field, self._damage = result.field[::step, ::step].copy(), result.damage
        self._masks = {kind: getattr(result, kind)[::step, ::step].copy() for kind in artifact.masks}
        self._lines = {kind: (getattr(result, kind) + 0.5) / rows for kind in artifact.lines}
        self._unsure = np.array(getattr(result, "unsure", np.zeros(columns, bool)))

    def pictures(self) -> list[Picture]:
        before, after = at_one_contrast(self._pair, self._field, self._size)
        before_caption, after_caption = BEFORE, AFTER
        if not self._field.all():
            before, after = (with_outside_veiled(picture, self._field) for picture in (before, after))
            before_caption += "; blue is no part of the scan"
        before = with_lines_marked(before, self._damage.lines, along_rows=self._damage.along_rows)
        for kind, heights in self._lines.items():
            draw_line(after, heights, self._unsure)
            after_caption += f", with the {kind}" if np.isfinite(heights).any() else f"; no {kind} was found"
            after_caption += ", red where it is unsure" * bool((self._unsure & np.isfinite(heights)).any())
        masks = [Picture.of(kind.capitalize(), Image.fromarray(mask)) for kind, mask in self._masks.items()]
        return [Picture.of(before_caption, before), Picture.of(after_caption, after), *masks]


def _from_above(views: Mapping[str, Scan]) -> list[Picture]:
    """In their true proportions if the spacing is known, and else square, as most volumes are."""
    planes, last = [view.data for view in views.values()], list(views.values())[-1]
    height, width = (count * (step or 0) for count, step in zip(last.data.shape, last.spacing, strict=True))
    size = fitted(width, height, LONGEST_SIDE) if width and height else (LONGEST_SIDE, LONGEST_SIDE)
    pictures = at_one_contrast(planes, np.isfinite(last.data), size)
    return [
        Picture.of("Before" if kind.endswith("_before") else AFTER, one)
        for kind, one in zip(views, pictures, strict=True)
    ]
