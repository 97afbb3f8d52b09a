"""The settings of the stripe repair."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from ..projection import Projection
from ..settings import Settings, setting

FLUX_SETTINGS = ("narrowest_vessel", "widest_vessel", "threshold")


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
    trusted_width: int = setting(
        12,
        "Stripes and dark bands of more scan lines than this are flagged. Check on my data finds it for your images.",
        bounds=(1, 1000),
    )
    vessel_method: Literal["network", "flux"] = setting(
        "network",
        "'network' tells vessels from noise, and needs no setting. 'flux' is the CABR paper's contrast filter. "
        "Giving any of its three settings chooses it.",
    )
    narrowest_vessel: float = setting(3.0, "For flux: width of the finest vessels, in pixels.", bounds=(1, 100))
    widest_vessel: float = setting(40.0, "For flux: width of the largest vessels, in pixels.", bounds=(1, 100))
    threshold: float | None = setting(
        None,
        "For flux: least vessel contrast, in the image's units. If unset it is estimated once for each stack. "
        "Set it to compare densities across a study.",
        bounds=(0, math.inf),
    )
    scan_width: float | None = setting(
        None, "The scan's width in mm without any frame, for measuring files that give no spacing.", bounds=(0.01, 1000)
    )
    scan_height: float | None = setting(
        None, "The scan's height in mm. Give it with the width if the pixels are not square.", bounds=(0.01, 1000)
    )
    pixel_size: float | None = setting(None, "Micrometres a pixel, in place of the scan's width.", bounds=(0.01, 1000))
    etdrs: bool = setting(False, "Also measure the ETDRS rings of 1, 3 and 6 mm around the avascular zone.")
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
        if self.scan_width is not None and self.pixel_size is not None:
            raise ValueError("give either scan_width or pixel_size, not both")
        if self.scan_height is not None and self.scan_width is None:
            raise ValueError("scan_height needs scan_width too")
        if any(getattr(self, name) != getattr(StripeSettings, name) for name in FLUX_SETTINGS):
            object.__setattr__(self, "vessel_method", "flux")

    @property
    def wanted_projection(self) -> Projection | None:
        if self.projection == "none":
            return None
        return Projection(self.projection, self.projection_axis, self.slab_start, self.slab_stop)
