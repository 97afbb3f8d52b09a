"""Writing and measuring an item's results, on a thread of their own while the next slices are repaired."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from ..artifacts import artifact_of
from ..files import Scan
from ..files.tiff_writer import as_stored, open_tiff
from .previews import Previews

if TYPE_CHECKING:
    from ..repair import Chunk, Measures, Repair


class ResultWriter(ExitStack):
    """Takes the chunks of a scan in order, and leaves a file for each kind of output in `stage`."""

    def __init__(self, stage: Path, scan: Scan, repair: "Repair") -> None:
        super().__init__()
        self.slices: list[Measures] = []
        self._stage, self._scan, self._repair = stage, scan, repair
        self._previews = Previews()
        self._tiffs: dict[str, BinaryIO] = {}
        self._files = self.enter_context(ExitStack())  # Entered first, so they close after the thread has stopped.
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._pending: Future[None] = self._thread.submit(lambda: None)

    def add(self, chunk: "Chunk") -> None:
        """Only one chunk waits at a time, which bounds the memory."""
        measures = self._repair.measure(chunk, self._scan.spacing)
        self._pending.result()
        self._pending = self._thread.submit(self._write, chunk, measures)

    def finish(self) -> None:
        self._pending.result()
        self._previews.save(self._stage / "previews")

    def _write(self, chunk: "Chunk", measures: "list[Measures]") -> None:
        for kind in artifact_of(self._repair.settings).images:
            if (array := getattr(chunk.result, kind)) is None:
                continue
            stored = as_stored(array)
            if kind not in self._tiffs:
                tiff = open_tiff(self._stage / kind, self._scan, stored.dtype, rows=stored.shape[1])
                self._tiffs[kind] = self._files.enter_context(tiff)
            self._tiffs[kind].write(stored.data)
        mask = "detected" if self._repair.supplied.mask is None else "edited"
        for before, result, columns in zip(chunk.before, chunk.result.slices, measures, strict=True):
            self._previews.offer(len(self.slices), columns["concern"], before, result)
            rounded = {name: _rounded(value) for name, value in columns.items()}
            self.slices.append({"slice": len(self.slices), "mask": mask, **rounded})


def _rounded(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(f"{value:.6g}") if np.isfinite(value) else None
