"""The settings of the shadow repair."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ShadowSettings(Settings):
    """How to repair B-scans."""

    artifact: ClassVar[str] = "shadows"

    method: Literal["network", "dictionary"] = setting(
        "network",
        "'network' brightens the dimmed tissue. 'dictionary' discards it and inpaints from the sides.",
        rare=False,
    )
