"""All that the rest of the package needs to know of an artifact. Reading it does not load torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from .settings import Settings

if TYPE_CHECKING:
    from .learning.course import Course
    from .learning.model import Parts
    from .repair import Repair


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """The description that an artifact's package gives of itself.

    Attributes:
        package: Where its modules `correct`, `parts` and `course` are.
        purpose: One sentence, for the command line's help.
        images: The attributes of its result that are saved as TIFFs.
        masks: Those among them that the report shows beside each slice.
        lines: Those with a row for each column, which are saved as tables.
        views: Those with a value for each column, which make a picture of a whole stack from above.
        editable: The fields of `Supplied` that it reads.
        columns: Its own columns of the table, with their types.
        citation: The paper that its repair builds on.
    """

    package: str
    settings: type[Settings]
    purpose: str
    images: tuple[str, ...]
    masks: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    editable: tuple[str, ...]
    columns: Mapping[str, type]
    citation: str

    @property
    def name(self) -> str:
        return self.settings.artifact

    @property
    def repair(self) -> "type[Repair]":
        return import_module(f"{self.package}.correct").REPAIR

    @property
    def parts(self) -> "Parts":
        return import_module(f"{self.package}.parts").PARTS

    @property
    def course(self) -> "Course":
        return import_module(f"{self.package}.course").COURSE
