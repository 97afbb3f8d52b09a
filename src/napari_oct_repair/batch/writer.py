"""Writing and measuring an item's results, on a thread of their own while the next slices are repaired."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..files import Scan
from ..files.tiff_writer import as_stored, open_tiff
from ..lines import prefers_columns
from .chunks import Chunk
from .measures import Measures, Slice, measure
from .previews import Previews


class ResultWriter(ExitStack):
    """Takes the chunks of a scan in order, and leaves a file for each kind of output in `stage`."""

    def __init__(self, stage: Path, scan: Scan, axis: str, is_edited: bool) -> None:
        super().__init__()
        self.slices: list[Measures] = []
        self._stage, self._scan, self._axis, self._is_edited = stage, scan, axis, is_edited
        self._previews = Previews()
        self._tiffs: dict[str, BinaryIO] = {}
        self._files = self.enter_context(ExitStack())  # Entered first, so they close after the thread has stopped.
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._pending: Future[None] = self._thread.submit(lambda: None)

    def add(self, chunk: Chunk) -> None:
        """Only one chunk waits at a time, which bounds the memory."""
        self._pending.result()
        self._pending = self._thread.submit(self._write, chunk)

    def finish(self) -> None:
        self._pending.result()
        self._previews.save(self._stage / "previews")

    def _write(self, chunk: Chunk) -> None:
        for kind, array in chunk.outputs.items():
            stored = as_stored(array)
            if kind not in self._tiffs:
                tiff = open_tiff(self._stage / kind, self._scan, stored.dtype, rows=stored.shape[1])
                self._tiffs[kind] = self._files.enter_context(tiff)
            self._tiffs[kind].write(stored.data)
        result, before = chunk.result, chunk.vessels_before
        for position, defects in enumerate(result.defects):
            one = Slice(
                chunk.before[position],
                result.restored[position],
                defects,
                None if result.uncertainty is None else result.uncertainty[position],
                None if before is None else (before[position], chunk.outputs["vessels"][position]),
                self._runs_along_rows(defects),
                bool(result.unrepaired[position]),
            )
            index, measures = len(self.slices), measure(one, self._scan.spacing)
            self.slices.append({"slice": index, "mask": "edited" if self._is_edited else "detected", **measures})
            self._previews.offer(index, measures["concern"], one)

    def _runs_along_rows(self, defects: np.ndarray) -> bool:
        return not prefers_columns(defects) if self._axis == "auto" else self._axis == "rows"
