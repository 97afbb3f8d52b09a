"""Writing and measuring an item's results, on a thread of their own while the next slices are repaired."""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from ..artifacts import artifact_of
from ..files import Scan
from ..files.hashes import PixelHash
from ..files.membrane import write_membrane
from ..files.record import SliceEntry
from ..files.tiff_writer import as_stored, open_tiff
from .report.previews import Previews

if TYPE_CHECKING:
    from ..repair import Chunk, Repair

# Measuring runs networks too. On a GPU, or for larger chunks, the repair waits so that the two do not vie for memory.
MOST_PIXELS_ALONGSIDE = 2**22


class ResultWriter(ExitStack):
    """Takes the chunks of a scan in order, and leaves a file for each kind of output in `stage`.

    Attributes:
        pixels: The hash of what was repaired.
    """

    def __init__(self, stage: Path, scan: Scan, repair: "Repair") -> None:
        super().__init__()
        self.slices: list[SliceEntry] = []
        self.pixels = PixelHash(repair.stack)
        self._stage, self._scan, self._repair = stage, scan, repair
        self._artifact = artifact_of(repair.settings)
        self._views = self._artifact.views if repair.stack.shape[0] > 1 else ()
        self._previews = Previews(self._artifact)
        self._tiffs: dict[str, BinaryIO] = {}
        self._by_column: dict[str, list[np.ndarray]] = defaultdict(list)
        self._files = self.enter_context(ExitStack())  # Entered first, so they close after the thread has stopped.
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._pending: Future[None] = self._thread.submit(lambda: None)

    def add(self, chunk: "Chunk") -> None:
        """Only one chunk waits at a time, which bounds the memory."""
        self._pending.result()
        self._pending = self._thread.submit(self._write, chunk)
        if self._repair.device.type != "cpu" or chunk.before.size > MOST_PIXELS_ALONGSIDE:
            self._pending.result()

    def finish(self) -> None:
        self._pending.result()
        for kind in self._artifact.lines:
            write_membrane(self._stage / kind, np.concatenate(self._by_column[kind]))
        spacing = self._scan.spacing[0], self._scan.spacing[-1]
        views = {kind: Scan(np.concatenate(self._by_column[kind]), spacing) for kind in self._views}
        for kind, view in views.items():
            with open_tiff(self._stage / kind, view, view.data.dtype) as tiff:
                tiff.write(as_stored(view.data).data)
        self._previews.save(self._stage / "previews", views)

    def _write(self, chunk: "Chunk") -> None:
        measures = self._repair.measure(chunk, self._scan.spacing)
        self.pixels.add(chunk.before)
        for kind in self._artifact.images:
            if (array := getattr(chunk.result, kind)) is not None:
                self._append(kind, as_stored(array))
        for kind in (*self._artifact.lines, *self._views):
            self._by_column[kind].append(getattr(chunk.result, kind))
        mask = "detected" if self._repair.supplied.mask is None else "edited"
        for before, result, columns in zip(chunk.before, chunk.result.slices, measures, strict=True):
            self._previews.offer(len(self.slices), columns["concern"], before, result)
            self.slices.append(SliceEntry(slice=len(self.slices), mask=mask, **_rounded(columns)))

    def _append(self, kind: str, stored: np.ndarray) -> None:
        if kind not in self._tiffs:
            tiff = open_tiff(self._stage / kind, self._scan, stored.dtype, rows=stored.shape[1])
            self._tiffs[kind] = self._files.enter_context(tiff)
        self._tiffs[kind].write(stored.data)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(one) for name, one in value.items()}
    if not isinstance(value, float | np.floating):
        return value
    return float(f"{value:.6g}") if np.isfinite(value) else None
