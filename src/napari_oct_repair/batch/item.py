"""What a run works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import Scan, Series


@dataclass(frozen=True)
class Item:
    """One input, and the name of its outputs within the output folder, such as "left/scan"."""

    name: str
    source: Series | Scan

    @property
    def path(self) -> str | None:
        return None if self.source.path is None else str(self.source.path.absolute())

    @property
    def series(self) -> int | None:
        return self.source.index if isinstance(self.source, Series) else self.source.series

    @property
    def place(self) -> tuple[str | None, int]:
        return self.path, self.series or 0

    @property
    def files(self) -> Sequence[Path]:
        """What it is read from. A layer has none."""
        return self.source.files if isinstance(self.source, Series) else ()

    def open(self) -> Scan:
        return self.source.read() if isinstance(self.source, Series) else self.source
