"""Repairing a stack a few slices at a time, fewer if the device runs out of memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ..files.record import TIFF_ENDINGS
from ..results import Result, StripeResult

if TYPE_CHECKING:
    from ..repair import Repair
    from ..stripes.correct import StripeRepair

T = TypeVar("T")


@dataclass(frozen=True)
class Chunk:
    """Some slices before and after. `outputs` holds the arrays that become TIFFs, by kind."""

    before: np.ndarray
    vessels_before: np.ndarray | None
    result: Result
    outputs: dict[str, np.ndarray]


def repaired_chunks(repair: "Repair", mask: Any, vessels: Any) -> Iterator[Chunk]:
    """The whole stack in order. `mask` and `vessels` are the user's stacks, or None."""
    done = 0
    while done < repair.stack.shape[0]:
        chunk = shrinking(repair, partial(_next_chunk, repair, done, mask, vessels))
        done += len(chunk.before)
        yield chunk


def shrinking(repair: "Repair", work: Callable[[], T]) -> T:
    """Do the work, halving the repair's chunks for as long as the device runs out of memory."""
    while True:
        try:
            return work()
        except RuntimeError as error:  # MPS has no exception of its own for this.
            if "out of memory" not in str(error) or repair.chunk_size == 1:
                raise
        repair.chunk_size //= 2


def _next_chunk(repair: "Repair", start: int, mask: Any, vessels: Any) -> Chunk:
    span = slice(start, min(start + repair.chunk_size, repair.stack.shape[0]))
    before = np.asarray(repair.stack[span])
    vessels = None if vessels is None else vessels[span] != 0
    result = repair.repair(span, None if mask is None else mask[span], vessels)
    if isinstance(result, StripeResult) and vessels is None:
        vessels = cast("StripeRepair", repair).vessel_mask(span) if result.defects.any() else result.vessels
    outputs = {kind: array for kind in TIFF_ENDINGS if (array := getattr(result, kind, None)) is not None}
    return Chunk(before, vessels, result, outputs)
