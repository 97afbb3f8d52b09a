"""What repairing a stack involves whatever the artifact: masks, exact output and the common measures."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, Self, TypedDict, TypeVar

import numpy as np
import torch
from torch import Tensor

from .arrays import Spacing, Stack
from .learning.devices import cast, download, pick_device
from .learning.filters import limits
from .learning.model import Model
from .progress import Progress, silent
from .results import Result, joined
from .settings import Settings
from .stream import ALL, Slices, Stream
from .supplied import NOTHING, Supplied

R = TypeVar("R", bound=Result)
Measures = dict[str, Any]
"""One slice's entries in the record and the table, by column."""


@dataclass(frozen=True)
class Chunk(Generic[R]):
    """Some slices of a stack, before and after."""

    span: slice
    before: np.ndarray
    result: R


class Planes(TypedDict):
    """The arrays of a `Result`."""

    defects: np.ndarray
    restored: np.ndarray
    uncertainty: np.ndarray | None
    unrepaired: np.ndarray
    field: np.ndarray


class Task:
    """A chunk with its mask.

    Attributes:
        images: Its slices on the device, with NaN outside the field.
        mask: The pixels to restore: those marked within the field, except in slices that are blank or masked whole.
    """

    def __init__(self, slices: Slices, marked: Tensor) -> None:
        self.slices, self.span, self.images = slices, slices.span, slices.images
        self._least, self._greatest = limits(self.images)
        has_contrast = self._greatest > self._least
        self._field = ~self.images.isnan()
        self._defects = marked & self._field & has_contrast
        self._unrepaired = (self._defects == self._field).flatten(1).all(1) & has_contrast.flatten()
        self.mask = self._defects & ~self._unrepaired[:, None, None]

    def planes(self, restored: Tensor, uncertainty: Tensor | None) -> Planes:
        """Only the values under the mask travel back, so the others never pass through float32."""
        places = self.mask.flatten().nonzero()[:, 0]
        indices, owner = download(places), places // self.mask[0].numel()
        values = restored.flatten()[places].clamp(self._least.flatten()[owner], self._greatest.flatten()[owner])
        pixels, errors = self.slices.pixels.copy(), None
        pixels.reshape(-1)[indices] = cast(download(values), pixels.dtype)
        if uncertainty is not None:
            errors = np.zeros(pixels.shape, np.float32)
            errors.reshape(-1)[indices] = download(uncertainty.flatten()[places])
        return Planes(
            defects=download(self._defects.contiguous()),
            restored=pixels,
            uncertainty=errors,
            unrepaired=download(self._unrepaired),
            field=download(self._field),
        )


class Repair(ABC, Generic[R]):
    """One stack under repair. A slice comes out the same whether it is asked for alone or with others.

    Attributes:
        neighbours: How many slices on each side of a chunk `_restore` is shown.
    """

    neighbours = 0

    def __init__(self, stack: Stack, settings: Settings, model: Model, supplied: Supplied = NOTHING) -> None:
        self.stack, self.settings, self.model = stack, settings, model
        self.device = pick_device(settings.device)
        self._supply(supplied)

    def with_supplied(self, supplied: Supplied) -> Self:
        """This repair with other edits. It keeps the survey, which a new field makes out of date."""
        other = copy.copy(self)
        other._supply(supplied)
        return other

    @property
    @abstractmethod
    def axis(self) -> str:
        """Whether the defective lines are "rows" or "columns"."""

    @abstractmethod
    def survey(self, progress: Progress = silent) -> Any:
        """The first pass over the whole stack, made once. It keeps a few numbers for each line."""

    @abstractmethod
    def found(self) -> dict[str, Any]:
        """What was decided for the whole stack, for the record."""

    def field(self, span: slice = ALL) -> np.ndarray:
        """Where the slices in `span` hold scan data."""
        return np.concatenate(list(self.stream.map(lambda slices: download(~slices.images.isnan()), span)))

    def detect(self, span: slice = ALL, sensitivity: float | None = None) -> np.ndarray:
        """The detected mask of the slices in `span`, whatever mask was supplied."""
        chosen = self.settings.sensitivity if sensitivity is None else sensitivity
        return self._detected(span, chosen).cpu().numpy() & self.field(span)

    def snap(self, index: int, lines: np.ndarray) -> np.ndarray:
        """The mask that strokes on the flagged lines of one slice stand for."""
        return download(self._spread(slice(index, index + 1), torch.tensor(lines[None])).contiguous())[0]

    def chunks(self, span: slice = ALL, progress: Progress = silent) -> Iterator[Chunk[R]]:
        """The repair of the slices in `span`, a few at a time."""
        if self.supplied.mask is None:
            self.survey()
        return self.stream.map(self._repair_chunk, span, progress, self.neighbours)

    def repair(self, span: slice = ALL, progress: Progress = silent) -> R:
        """The repair of the slices in `span`, in memory."""
        count = len(range(self.stack.shape[0])[span])
        return joined((chunk.result for chunk in self.chunks(span, progress)), count)

    def measure(self, chunk: Chunk[R], spacing: Spacing) -> list[Measures]:
        """The table's columns for each slice of a chunk. `spacing` ends with that of the rows and columns."""
        return [
            {
                "status": one.damage.status,
                "repaired_share": one.damage.share,
                "widest_defect": one.damage.widest,
                "uncertainty": one.damage.uncertainty,
                "relative_uncertainty": one.damage.relative_uncertainty,
                "flag": "; ".join(one.flags),
                "concern": max(one.concerns.values()),
            }
            for one in chunk.result.slices
        ]

    @abstractmethod
    def _detected(self, span: slice, sensitivity: float) -> Tensor:
        """The mask of the defects that the survey found, on the device."""

    @abstractmethod
    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        """The mask of the flagged lines."""

    @abstractmethod
    def _restore(self, task: Task) -> R:
        """The result of one chunk, built on `task.planes`."""

    def _supply(self, supplied: Supplied) -> None:
        supplied.check_shape(self.stack.shape)
        self.supplied = supplied
        self.stream = Stream(self.stack, self.device, supplied.field)

    def _repair_chunk(self, slices: Slices) -> Chunk[R]:
        if self.supplied.mask is None:
            marked = self._detected(slices.span, self.settings.sensitivity)
        else:
            marked = self.stream.upload_mask(self.supplied.mask, slices.span)
        return Chunk(slices.span, slices.pixels, self._restore(Task(slices, marked)))
