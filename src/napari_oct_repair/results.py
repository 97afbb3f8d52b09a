"""What a repair returns. Arrays have the input's shape unless a field says otherwise.

In the result of a stack, every array and list has an entry for each slice, and any other value holds for them all.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .damage import Concerns, Damage, assess
from .deferred import Deferred


@dataclass(frozen=True, kw_only=True)
class Result:
    """What both repairs return. It can be pickled.

    Attributes:
        defects: True where a pixel was marked for repair.
        restored: The repaired image, in the input's dtype. It equals the input outside `defects`.
        uncertainty: The expected error of each repaired pixel in the image's units, and 0 elsewhere.
            None for a method that cannot tell.
        unrepaired: One flag for each slice: true if it was masked whole, and so came back unchanged.
        field: True where there is scan data. Margins, captions and no-data values lie outside it.
        axis: "rows" or "columns": the lines along which the defects run.
    """

    defects: np.ndarray
    restored: np.ndarray
    uncertainty: np.ndarray | None
    unrepaired: np.ndarray
    field: np.ndarray
    axis: str
    _findings: Deferred[Any] = dataclasses.field(repr=False)  # for each slice, the concerns of its own repair

    @property
    def flags(self) -> Any:
        """Why an image deserves a look: a tuple of reasons, gravest first. A stack has a list of them."""
        return [_flags(one) for one in self.concerns] if self._is_stack else _flags(self.concerns)

    @cached_property
    def concerns(self) -> Any:
        """For an image, a level for each possible reason; above 1 it earns a flag. A stack has a list of them."""
        if self._is_stack:
            return [one.concerns for one in self.slices]
        return self.damage.concerns | self._judge()

    @cached_property
    def slices(self) -> list[Any]:
        """The result of each slice of a stack."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return [
            replace(self, **{name: _entry(value, index) for name, value in values.items()})
            for index in range(len(self.restored))
        ]

    @cached_property
    def damage(self) -> Damage:
        """Of a single image."""
        planes = self.restored, self.defects, self.uncertainty, self.field
        return assess(*planes, along_rows=self._runs_along_rows(), unrepaired=bool(self.unrepaired))

    @property
    def _is_stack(self) -> bool:
        return self.restored.ndim == 3

    def _runs_along_rows(self) -> bool:
        return self.axis == "rows"

    def _judge(self) -> Concerns:
        """The concerns of a single image that are particular to its artifact."""
        return self._findings.value


R = TypeVar("R", bound=Result)


def joined(results: Iterable[R], count: int) -> R:
    """One result for `count` slices from those of consecutive chunks, which are let go as they are copied."""
    arrays: dict[str, Any] = {}
    others: dict[str, list[Any]] = {}
    done = 0
    for result in results:
        if len(result.restored) == count:
            return result
        for field in fields(result):
            value = getattr(result, field.name)
            if not isinstance(value, np.ndarray):
                others.setdefault(field.name, []).append(value)
                continue
            if field.name not in arrays:
                arrays[field.name] = np.empty((count, *value.shape[1:]), value.dtype)
            arrays[field.name][done : done + len(value)] = value
        done += len(result.restored)
    return replace(result, **(arrays | {name: _join(values) for name, values in others.items()}))


def _join(values: list[Any]) -> Any:
    if isinstance(values[0], Deferred):
        return Deferred(lambda: _join([deferred.value for deferred in values]))
    if isinstance(values[0], np.ndarray):
        return np.concatenate(values)
    if isinstance(values[0], list):
        return [entry for entries in values for entry in entries]
    return values[0]


def _entry(value: Any, index: int) -> Any:
    if isinstance(value, Deferred):
        return Deferred(lambda: _entry(value.value, index))
    return value[index] if isinstance(value, np.ndarray | list) else value


def _flags(concerns: Concerns) -> tuple[str, ...]:
    return tuple(sorted((reason for reason, level in concerns.items() if level > 1), key=lambda one: -concerns[one]))
