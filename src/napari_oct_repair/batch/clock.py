"""How far a run has come, and how long it has left."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tqdm import tqdm

from ..files import Scan
from .item import Item
from .rows import Outcome

WAITING = "waiting for another run to leave the output folder"


@dataclass(frozen=True)
class BatchProgress:
    """A run's state. `seconds_left` is None until some work has been timed."""

    fraction: float
    seconds_left: float | None
    name: str
    items_done: int
    items_total: int

    def __str__(self) -> str:
        left = "" if self.seconds_left is None else f", {tqdm.format_interval(self.seconds_left)} left"
        return f"{self.items_done} of {self.items_total} done, {self.name}{left}"


class Clock:
    """Weighs items by their size. Those that were up to date or failed do not count towards the pace."""

    def __init__(self, items: list[Item], listener: Callable[[BatchProgress], None] | None) -> None:
        self._listener = listener
        self._weights = {item.name: _size(item) for item in items}
        self._count, self._total = len(items), sum(self._weights.values())
        self._shares: dict[str, float] = {}
        self._worked = self._skipped = 0.0
        self._name = items[0].name
        self._start = time.monotonic()

    def wait(self) -> None:
        """Say that the run cannot start yet."""
        if self._listener:
            self._listener(BatchProgress(0, None, WAITING, 0, self._count))

    def idle(self, done: int, total: int) -> None:
        """A `Progress` for work before the run, which can then be cancelled."""
        self.tick()

    def advance(self, name: str, share: float) -> None:
        if name in self._weights:
            self._name, self._shares[name] = name, max(share, self._shares.get(name, 0))
        self.tick()

    def finish(self, outcome: Outcome) -> None:
        self._shares.pop(outcome.item.name, None)
        weight = self._weights.pop(outcome.item.name)
        if outcome.reused or outcome.error:
            self._skipped += weight
        else:
            self._worked += weight
        self.tick()

    def tick(self) -> None:
        worked = self._worked + sum(self._weights[name] * share for name, share in self._shares.items())
        remaining = max(0, self._total - self._skipped - worked)
        is_timed = self._worked or max(self._shares.values(), default=0) > 0.1
        left = (time.monotonic() - self._start) * remaining / worked if is_timed else None
        done = self._count - len(self._weights)
        if self._listener:
            self._listener(BatchProgress(1 - remaining / self._total, left, self._name, done, self._count))


def _size(item: Item) -> int:
    if isinstance(item.source, Scan):
        return item.source.data.nbytes
    with suppress(OSError):
        return 1 + sum(path.stat().st_size for path in item.files)
    return 1
