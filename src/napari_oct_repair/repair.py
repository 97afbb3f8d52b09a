"""What repairing a stack involves whatever the artifact: chunks, masks, previews and exact output."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .arrays import Stack, as_mask
from .learning.bands import band_extents
from .learning.devices import cast, download, pick_device, pixel_budget, upload
from .learning.filters import limits
from .models import load_model
from .progress import Progress, silent
from .results import Result
from .settings import Settings

Region = tuple[slice, slice]
Arrays = dict[str, np.ndarray]
WHOLE: Region = (slice(None), slice(None))


class Repair(ABC):
    """One stack under repair. It reads a chunk of slices at a time, so the stack may be larger than memory."""

    def __init__(self, stack: Stack, settings: Settings) -> None:
        self.stack, self.settings = stack, settings
        self.device = pick_device(settings.device)
        self.model = load_model(settings)
        self.chunk_size = max(pixel_budget(self.device) // (stack.shape[1] * stack.shape[2]), 1)

    @property
    @abstractmethod
    def axis(self) -> str:
        """Whether the defective lines are "rows" or "columns"."""

    @abstractmethod
    def survey(self, progress: Progress = silent) -> Any:
        """The first pass over the whole stack, made once. After it, `detect` and `snap` read no pixels."""

    @abstractmethod
    def repair(self, span: slice, mask: Any = None, vessels: Any = None, progress: Progress = silent) -> Result:
        """Repair the slices in `span`. `mask` and `vessels` cover just those; no mask means detect."""

    def detect(self, span: slice, sensitivity: float | None = None) -> np.ndarray:
        """The mask of the slices in `span`."""
        flags = self._flag(span, self.settings.sensitivity if sensitivity is None else sensitivity)
        return download(self._spread(span, torch.from_numpy(flags)).contiguous())

    def snap(self, index: int, lines: np.ndarray) -> np.ndarray:
        """The mask that strokes on the flagged lines of one slice stand for."""
        return download(self._spread(slice(index, index + 1), torch.tensor(lines[None])).contiguous())[0]

    def preview(self, index: int, mask: Any, changed: np.ndarray, vessels: Any = None) -> tuple[Region, Arrays]:
        """Repair only what an edit of the `changed` pixels of one slice affects.

        Returns that region, and the results in it by their names in `Result`.
        """
        mask = as_mask(mask, self.stack.shape[1:])
        along = self._line_direction(mask, changed)
        marked, edited = mask.any(along), np.flatnonzero(changed.any(along))
        if not len(edited):
            edited = np.arange(len(marked))
        kept = _with_bands(slice(edited[0], edited[-1] + 1), marked, self._reach)
        cropped = _with_bands(kept, marked, self._reach)

        def region(lines: slice) -> Region:
            return (lines, slice(None)) if along == 1 else (slice(None), lines)

        vessels = None if vessels is None else np.asarray(vessels)[None]
        arrays = self._run(slice(index, index + 1), mask[None], vessels, silent, region(cropped))
        inner = region(slice(kept.start - cropped.start, kept.stop - cropped.start))
        del arrays["defects"], arrays["unrepaired"]
        return region(kept), {name: array[0][inner] for name, array in arrays.items()}

    @property
    @abstractmethod
    def _reach(self) -> int:
        """Lines over which a change beyond a band can affect the results."""

    @abstractmethod
    def _line_direction(self, *masks: np.ndarray) -> int:
        """The axis of one slice along which the lines of these masks run."""

    @abstractmethod
    def _flag(self, span: slice, sensitivity: float) -> np.ndarray:
        """(slices, lines): which lines are defective."""

    @abstractmethod
    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        """The mask of the flagged lines."""

    @abstractmethod
    def _restore(
        self, span: slice, region: Region, slices: Tensor, mask: Tensor, vessels: Tensor | None
    ) -> dict[str, Tensor]:
        """Gives "restored" in the region of the whole `slices`, and "uncertainty" and "vessels" if there are any."""

    def _chunks(self, span: slice, progress: Progress) -> Iterator[tuple[slice, np.ndarray, Tensor]]:
        """Each chunk's slices, its stored pixels, and those on the device."""
        first, stop, _ = span.indices(self.stack.shape[0])
        for start in range(first, stop, self.chunk_size):
            part = slice(start, min(start + self.chunk_size, stop))
            pixels = np.asarray(self.stack[part])
            yield part, pixels, upload(pixels, self.device)
            progress(part.stop - first, stop - first)

    @torch.inference_mode()
    def _run(self, span: slice, mask: Any, vessels: Any, progress: Progress, region: Region = WHOLE) -> Arrays:
        first, stop, _ = span.indices(self.stack.shape[0])
        shape, inside = (stop - first, *self.stack.shape[1:]), (slice(None), *region)
        mask = None if mask is None else as_mask(mask, shape)[inside]
        vessels = None if vessels is None else as_mask(vessels, shape, "vessel mask")[inside]
        shape = np.broadcast_to(0, shape)[inside].shape
        out: Arrays = {
            "restored": np.empty(shape, self.stack.dtype),
            "defects": np.empty(shape, bool),
            "unrepaired": np.empty(shape[0], bool),
        }
        for part, pixels, slices in self._chunks(span, progress):
            here = slice(part.start - first, part.stop - first)
            least, greatest = limits(slices)
            images = slices[inside]
            if mask is None:
                flags = torch.from_numpy(self._flag(part, self.settings.sensitivity))
                marked = self._spread(part, flags.to(self.device))
            else:
                marked = torch.from_numpy(mask[here]).to(self.device)
            missing = images.isnan()
            defects = marked & ~missing & (greatest > least)
            unrepaired = (defects | missing).flatten(1).all(1) & (greatest > least).flatten()
            active = defects & ~unrepaired[:, None, None]
            given = None if vessels is None else torch.from_numpy(vessels[here]).to(self.device)
            results = self._restore(part, region, slices, active, given)

            # Only repaired pixels travel back, so the others never pass through float32.
            places = active.flatten().nonzero()[:, 0]
            indices, values = download(places), results["restored"].flatten()[places]
            owner = places // images[0].numel()
            values = values.clamp(least.flatten()[owner], greatest.flatten()[owner])
            out["restored"][here] = pixels[inside]
            out["restored"][here].reshape(-1)[indices] = cast(download(values), pixels.dtype)
            out["unrepaired"][here] = download(unrepaired)
            torch.from_numpy(out["defects"][here]).copy_(defects)
            if "uncertainty" in results:
                errors = download(results["uncertainty"].flatten()[places])
                _output(out, "uncertainty", np.float32)[here].reshape(-1)[indices] = errors
            if "vessels" in results:
                torch.from_numpy(_output(out, "vessels", bool)[here]).copy_(results["vessels"])
        return out


def _output(arrays: Arrays, name: str, dtype: type) -> np.ndarray:
    if name not in arrays:
        arrays[name] = np.zeros(arrays["restored"].shape, dtype)
    return arrays[name]


def _with_bands(lines: slice, marked: np.ndarray, reach: int) -> slice:
    """Widen `lines` by `reach`, and then to take in whole every band that they touch."""
    _, starts, stops = band_extents(marked[None])
    start, stop = lines.start - reach, lines.stop + reach
    touched = (starts < stop) & (stops > start)
    start, stop = starts[touched].min(initial=start), stops[touched].max(initial=stop)
    return slice(max(int(start), 0), min(int(stop), len(marked)))
