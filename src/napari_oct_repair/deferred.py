"""A value that costs time, and that many callers never ask for."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """Computed on first use, which frees all that it was computed from. It pickles as its value."""

    _value: T

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute

    @classmethod
    def of(cls, value: T) -> "Deferred[T]":
        return cls(lambda: value)

    @property
    def value(self) -> T:
        if (compute := self._compute) is not None:
            self._value, self._compute = compute(), None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.of, (self.value,)
