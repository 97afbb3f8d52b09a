"""The settings of the stripe repair."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from ..projection import Projection
from ..settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class StripeSettings(Settings):
    """How to repair angiograms."""

    artifact: ClassVar[str] = "stripes"

    axis: Literal["auto", "rows", "columns"] = setting(
        "auto", "Whether stripes run along rows or columns. 'auto' decides from the image."
    )
    detail: float = setting(
        1.0,
        "How far to raise a repaired stripe's own fine detail toward that of the clear lines beside it. "
        "0 gives the least error, but leaves strong stripes smooth.",
        bounds=(0, 1),
    )
    narrowest_vessel: float = setting(3.0, "Width of the finest vessels to mask, in pixels.", bounds=(1, 100))
    widest_vessel: float = setting(40.0, "Width of the largest vessels to mask, in pixels.", bounds=(1, 100))
    threshold: float | None = setting(
        None,
        "Least vessel contrast, in the image's units. If unset it is estimated once for each stack. "
        "Set it to compare densities across a study.",
        bounds=(0, math.inf),
    )
    projection: Literal["none", "max", "mean"] = setting(
        "none", "Project a raw OCTA volume to an en-face image before the repair."
    )
    projection_axis: int = setting(1, "The volume's axis to project: 1 is depth in a stack of B-scans.", bounds=(0, 2))
    slab_start: int = setting(0, "First index of the projected slab.", bounds=(0, math.inf))
    slab_stop: int | None = setting(None, "Index after the slab's last. If unset, the end.", bounds=(1, math.inf))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.narrowest_vessel > self.widest_vessel:
            raise ValueError(f"narrowest_vessel ({self.narrowest_vessel}) exceeds widest_vessel ({self.widest_vessel})")

    @property
    def wanted_projection(self) -> Projection | None:
        if self.projection == "none":
            return None
        return Projection(self.projection, self.projection_axis, self.slab_start, self.slab_stop)
