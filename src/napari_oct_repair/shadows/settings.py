"""The settings of the shadow repair."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from ..settings import Settings, setting
from .enface import Slab

_DEPTHS = (-4096, 4096)


@dataclass(frozen=True, kw_only=True)
class ShadowSettings(Settings):
    """How to repair B-scans."""

    artifact: ClassVar[str] = "shadows"

    method: Literal["network", "dictionary"] = setting(
        "network",
        "'network' brightens the dimmed tissue. 'dictionary' discards it and inpaints from the sides.",
        rare=False,
    )
    slab_boundary: Literal["membrane", "surface"] = setting("membrane", "The boundary that the en-face view follows.")
    slab_top: int = setting(
        -11, "The en-face view's first row, below that boundary. Above it is negative.", bounds=_DEPTHS
    )
    slab_bottom: int = setting(
        0, "Its last row. For the choroid, take about 5 to 40 below the membrane.", bounds=_DEPTHS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.slab_top > self.slab_bottom:
            raise ValueError(f"slab_top ({self.slab_top}) is below slab_bottom ({self.slab_bottom})")

    @property
    def slab(self) -> Slab:
        return Slab(self.slab_boundary, self.slab_top, self.slab_bottom)
