"""Whose an edit is: the pixels and the repair that it was made for."""

from pathlib import Path

from pydantic import BaseModel

from ..files import Scan, read_image
from ..files.hashes import sample_hash
from ..files.record import Record
from ..files.scan import AS_STORED
from .item import Item

KEY_DIGITS = 20


class Owner(BaseModel, frozen=True):
    """An image under one repair, and where its scan was last seen.

    Attributes:
        pixels: The hash of the image, after any projection. A record of the first release has none, and is then
            matched by `sample_hash`, which is of three slices.
        file_hash: It also matches such a record, where we convert the intensities and that release may have done so
            otherwise. Stored values that differ were turned or reordered, so its edits would no longer fit.
    """

    artifact: str
    pixels: str | None
    sample_hash: str
    file_hash: str | None = None
    path: str | None
    series: int | None

    @classmethod
    def of(cls, item: Item, scan: Scan, artifact: str, pixels: str, file_hash: str | None = None) -> "Owner":
        sample = sample_hash(scan.stack)
        return cls(
            artifact=artifact,
            pixels=pixels,
            sample_hash=sample,
            file_hash=None if scan.intensity == AS_STORED else file_hash,
            path=item.path,
            series=item.series,
        )

    @classmethod
    def recorded(cls, record: Record) -> "Owner":
        return cls(
            artifact=record.artifact,
            pixels=record.hashes.pixels,
            sample_hash=record.input.sample_hash,
            file_hash=record.hashes.input,
            path=record.input.path,
            series=record.input.series,
        )

    @property
    def keys(self) -> list[str]:
        """The names under which its edits may be filed. The first is the one in use."""
        return [f"{self.artifact}-{digits[:KEY_DIGITS]}" for digits in (self.pixels, self.sample_hash) if digits]

    @property
    def place(self) -> tuple[str | None, int]:
        return self.path, self.series or 0

    def is_same(self, other: "Owner | None") -> bool:
        if other is None or other.artifact != self.artifact:
            return False
        if self.pixels and other.pixels:
            return self.pixels == other.pixels
        is_same_file = (self.file_hash, self.series or 0) == (other.file_hash, other.series or 0)
        return is_same_file or self.sample_hash == other.sample_hash

    def has_left(self) -> bool:
        """Whether its file is gone, or holds another scan now. Of a layer this cannot be known."""
        if self.path is None:
            return False
        try:
            return sample_hash(read_image(Path(self.path), series=self.series).stack) != self.sample_hash
        except ValueError:
            return True
