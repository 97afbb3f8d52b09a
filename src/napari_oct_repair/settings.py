"""How a setting is declared, once. The widgets, the command line and the records follow from these fields."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args, get_origin

from .projection import Projection

Device = Literal["auto", "cpu", "cuda", "mps"]


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def setting(default: object, help: str, *, bounds: tuple[float, float] | None = None, rare: bool = True) -> Any:
    return field(default=default, metadata={"help": help, "bounds": bounds, "rare": rare})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What both repairs share."""

    artifact: ClassVar[str]

    sensitivity: float = setting(0.5, "Higher values detect fainter artifacts.", bounds=(0, 1), rare=False)
    device: Device = setting("auto", "Where to compute. 'auto' takes the best of CUDA, MPS and the CPU.")
    model: Path | None = setting(None, "A model file to use in place of the shipped one.")

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, bounds = getattr(self, declared.name), declared.metadata["bounds"]
            if get_origin(declared.type) is Literal and value not in get_args(declared.type):
                raise ValueError(f"{declared.name} must be one of {get_args(declared.type)}, not {value!r}")
            is_unset = value is None and declared.default is None
            if bounds and not is_unset and not (isinstance(value, Real) and bounds[0] <= float(value) <= bounds[1]):
                raise ValueError(f"{declared.name} must be a number from {bounds[0]} to {bounds[1]}, not {value!r}")
            if declared.type is bool and not isinstance(value, bool):
                raise ValueError(f"{declared.name} must be true or false, not {value!r}")
            if declared.type in (int, int | None) and not is_unset and not _is_whole(value):
                raise ValueError(f"{declared.name} must be a whole number, not {value!r}")
        if self.model is not None:
            object.__setattr__(self, "model", Path(self.model))

    @property
    def wanted_projection(self) -> Projection | None:
        """How to flatten a volume before the repair, if at all."""
        return None
