"""Every setting, declared once. The widgets, the command line and the records follow from these fields."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args, get_origin

Artifact = Literal["stripes", "shadows"]
Axis = Literal["auto", "rows", "columns"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Method = Literal["network", "dictionary"]
Projection = Literal["none", "max", "mean"]


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _setting(default: object, help: str, *, bounds: tuple[float, float] | None = None, rare: bool = True) -> Any:
    return field(default=default, metadata={"help": help, "bounds": bounds, "rare": rare})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What both repairs share."""

    artifact: ClassVar[Artifact]

    sensitivity: float = _setting(0.5, "Higher values detect fainter artifacts.", bounds=(0, 1), rare=False)
    device: Device = _setting("auto", "Where to compute. 'auto' takes the best of CUDA, MPS and the CPU.")
    model: Path | None = _setting(None, "A model file to use in place of the shipped one.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, bounds = getattr(self, setting.name), setting.metadata["bounds"]
            if get_origin(setting.type) is Literal and value not in get_args(setting.type):
                raise ValueError(f"{setting.name} must be one of {get_args(setting.type)}, not {value!r}")
            is_unset = value is None and setting.default is None
            if bounds and not is_unset and not (isinstance(value, Real) and bounds[0] <= float(value) <= bounds[1]):
                raise ValueError(f"{setting.name} must be a number from {bounds[0]} to {bounds[1]}, not {value!r}")
            if setting.type in (int, int | None) and not is_unset and not _is_whole(value):
                raise ValueError(f"{setting.name} must be a whole number, not {value!r}")
        if self.model is not None:
            object.__setattr__(self, "model", Path(self.model))


@dataclass(frozen=True, kw_only=True)
class StripeSettings(Settings):
    """How to repair angiograms."""

    artifact: ClassVar[Artifact] = "stripes"

    axis: Axis = _setting("auto", "Whether stripes run along rows or columns. 'auto' decides from the image.")
    detail: float = _setting(
        1.0,
        "How far to raise a repaired stripe's own fine detail toward that of the clear lines beside it. "
        "0 gives the least error, but leaves strong stripes smooth.",
        bounds=(0, 1),
    )
    narrowest_vessel: float = _setting(3.0, "Width of the finest vessels to mask, in pixels.", bounds=(1, 100))
    widest_vessel: float = _setting(40.0, "Width of the largest vessels to mask, in pixels.", bounds=(1, 100))
    threshold: float | None = _setting(
        None,
        "Least vessel contrast, in the image's units. If unset it is estimated once for each stack. "
        "Set it to compare densities across a study.",
        bounds=(0, math.inf),
    )
    projection: Projection = _setting("none", "Project a raw OCTA volume to an en-face image before the repair.")
    projection_axis: int = _setting(1, "The volume's axis to project: 1 is depth in a stack of B-scans.", bounds=(0, 2))
    slab_start: int = _setting(0, "First index of the projected slab.", bounds=(0, math.inf))
    slab_stop: int | None = _setting(None, "Index after the slab's last. If unset, the end.", bounds=(1, math.inf))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.narrowest_vessel > self.widest_vessel:
            raise ValueError(f"narrowest_vessel ({self.narrowest_vessel}) exceeds widest_vessel ({self.widest_vessel})")


@dataclass(frozen=True, kw_only=True)
class ShadowSettings(Settings):
    """How to repair B-scans."""

    artifact: ClassVar[Artifact] = "shadows"

    method: Method = _setting(
        "network",
        "'network' brightens the dimmed tissue. 'dictionary' discards it and inpaints from the sides.",
        rare=False,
    )


SETTINGS: dict[Artifact, type[Settings]] = {"stripes": StripeSettings, "shadows": ShadowSettings}
