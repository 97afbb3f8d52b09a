"""How long work reports its progress and is stopped."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with (done, total). It raises `Cancelled` to stop the work."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def silent(done: int, total: int) -> None:
    """Report nothing."""
