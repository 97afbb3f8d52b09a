"""The functions for scripts. An image is (rows, columns), and a stack is (slices, rows, columns).

Further keywords are the fields of `StripeSettings` or `ShadowSettings`. Inputs are never changed.
"""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from .arrays import as_mask, as_stack
from .learning.devices import describe
from .progress import Progress, silent
from .projection import project_as_set
from .repair import Repair
from .results import Result, ShadowResult, StripeResult
from .settings import Settings, ShadowSettings, StripeSettings
from .shadows.correct import ShadowRepair
from .stripes.correct import StripeRepair

R = TypeVar("R", bound=Result)
_ALL = slice(None)


def detect_stripes(image: Any, **settings: Any) -> np.ndarray:
    """A boolean mask of the rows or columns that bulk motion has spoilt."""
    image, chosen = _en_face(image, settings)
    return _detect(StripeRepair(as_stack(image), chosen), image)


def vessel_mask(image: Any, **settings: Any) -> np.ndarray:
    """A boolean mask of the vessels, by optimally oriented flux. It repairs nothing."""
    image, chosen = _en_face(image, settings)
    repair = StripeRepair(as_stack(image), chosen)
    return repair.vessel_mask(_ALL).reshape(np.shape(image))


def correct_stripes(
    image: Any, mask: Any = None, *, vessels: Any = None, progress: Progress = silent, **settings: Any
) -> StripeResult:
    """Repair the bulk-motion stripes of an angiogram, and its vessel mask.

    Args:
        image: An angiogram or a stack of them, in any range. NaN marks pixels without data.
        mask: Not zero where a pixel is defective. By default the stripes are detected.
        vessels: A vessel mask of your own. It comes back unchanged outside the defects.
        progress: Called with the slices done and their total.
        **settings: Fields of `StripeSettings`.
    """
    image, chosen = _en_face(image, settings)
    repair = StripeRepair(as_stack(image), chosen)
    if vessels is not None:
        vessels = as_mask(vessels, np.shape(image), "vessel mask").reshape(repair.stack.shape)
    return _like(image, repair.repair(_ALL, _stack_mask(mask, image), vessels, progress))


def find_membrane(image: Any, **settings: Any) -> np.ndarray:
    """Bruch's membrane: one float row for each column. It is interpolated across the disc, and NaN in a blank frame."""
    membrane = ShadowRepair(as_stack(image), ShadowSettings(**settings)).membrane
    return membrane[0] if len(np.shape(image)) == 2 else membrane


def detect_shadows(image: Any, *, membrane: Any = None, **settings: Any) -> np.ndarray:
    """A boolean mask of the vessel shadows, each from under its vessel down."""
    return _detect(ShadowRepair(as_stack(image), ShadowSettings(**settings), membrane), image)


def correct_shadows(
    image: Any, mask: Any = None, *, membrane: Any = None, progress: Progress = silent, **settings: Any
) -> ShadowResult:
    """Repair the vessel shadows of a B-scan.

    Args:
        image: A B-scan with depth down the rows, or a stack of them, in any range.
        mask: Not zero where a pixel is defective. By default the shadows are detected.
        membrane: Your own Bruch's membrane, one row for each column. It is detected where it is NaN.
        progress: Called with the slices done and their total.
        **settings: Fields of `ShadowSettings`, such as `method="dictionary"`.
    """
    stack = as_stack(image)
    if mask is not None and isinstance(stack, np.ndarray):
        stack = stack.copy()  # the membrane is found when asked for, and the caller may have reused the array
    repair = ShadowRepair(stack, ShadowSettings(**settings), membrane)
    result = repair.repair(_ALL, _stack_mask(mask, image), None, progress)
    shaped = _like(image, result)
    if shaped is result:
        return result
    return replace(
        shaped,
        _find_membrane=lambda: result.membrane[0],
        _flatten=lambda restored: result._flatten(restored[None])[0],
    )


def open_repair(image: Any, settings: Settings, *, membrane: Any = None) -> Repair:
    """A repair that works through `image` piece by piece. It applies no projection."""
    if isinstance(settings, ShadowSettings):
        return ShadowRepair(as_stack(image), settings, membrane)
    return StripeRepair(as_stack(image), settings)


def warm_up(settings: Settings) -> str:
    """Load the model and run it once, so that the first real repair is quick. Returns the device's name."""
    image = np.random.default_rng(0).random((64, 64), np.float32)
    mask = np.zeros((1, 64, 64), bool)
    mask[:, 30:34, 30:34] = True
    repair = open_repair(image, settings)
    repair.survey()
    repair.repair(_ALL, mask)
    return describe(repair.device)


def _en_face(image: Any, keywords: dict[str, Any]) -> tuple[Any, StripeSettings]:
    settings = StripeSettings(**keywords)
    return project_as_set(image, settings), settings


def _detect(repair: Repair, image: Any) -> np.ndarray:
    mask = repair.detect(_ALL)
    if np.dtype(repair.stack.dtype).kind == "f":
        for index, plane in enumerate(mask):
            plane &= np.isfinite(np.asarray(repair.stack[index : index + 1])[0])
    return mask.reshape(np.shape(image))


def _stack_mask(mask: Any, image: Any) -> np.ndarray | None:
    if mask is None:
        return None
    mask = as_mask(mask, np.shape(image))
    return mask.reshape(-1, *mask.shape[-2:])


def _like(image: Any, result: R) -> R:
    """A stack's result in the shape of `image`."""
    if result.unrepaired.all():
        raise ValueError("the mask covers the whole image, so nothing is left to repair from")
    if len(np.shape(image)) == 3:
        return result
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return replace(result, **{name: value[0] for name, value in values.items() if isinstance(value, np.ndarray)})
