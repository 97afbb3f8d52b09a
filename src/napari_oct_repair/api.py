"""The functions for scripts. An image is (rows, columns), and a stack is (slices, rows, columns).

Further keywords are the fields of `StripeSettings` or `ShadowSettings`. Inputs are never changed.
"""

from typing import Any

import numpy as np

from .arrays import as_mask, as_stack
from .artifacts import open_repair
from .progress import Progress, silent
from .projection import en_face_image
from .settings import Settings
from .shadows.result import ShadowResult
from .shadows.settings import ShadowSettings
from .stripes.result import StripeResult
from .stripes.settings import StripeSettings
from .supplied import Supplied


def detect_stripes(image: Any, *, field: Any = None, **settings: Any) -> np.ndarray:
    """A boolean mask of the rows or columns that bulk motion has spoilt."""
    call = _Call(image, StripeSettings(**settings), field=field)
    return call.shaped(call.repair.detect())


def vessel_mask(image: Any, *, field: Any = None, **settings: Any) -> np.ndarray:
    """A boolean mask of the vessels. It repairs nothing."""
    call = _Call(image, StripeSettings(**settings), field=field)
    return call.shaped(call.repair.vessel_mask())


def correct_stripes(
    image: Any,
    mask: Any = None,
    *,
    vessels: Any = None,
    field: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> StripeResult:
    """Repair the bulk-motion stripes of an angiogram, and its vessel mask.

    Args:
        image: An angiogram or a stack of them, in any range. NaN marks pixels without data.
        mask: Not zero where a pixel is defective. By default the stripes are detected.
        vessels: A vessel mask of your own. It comes back unchanged outside the defects.
        field: Not zero where there is scan data. By default it is found.
        progress: Called with the slices done and their total.
        **settings: Fields of `StripeSettings`.
    """
    return _Call(_kept(image), StripeSettings(**settings), mask=mask, vessels=vessels, field=field).result(progress)


def find_membrane(image: Any, *, field: Any = None, **settings: Any) -> np.ndarray:
    """Bruch's membrane: one float row for each column. It is interpolated across the disc, and NaN in a blank frame."""
    call = _Call(image, ShadowSettings(**settings), field=field)
    return call.shaped(call.repair.membrane)


def detect_shadows(image: Any, *, membrane: Any = None, field: Any = None, **settings: Any) -> np.ndarray:
    """A boolean mask of the vessel shadows, each from under its vessel down."""
    call = _Call(image, ShadowSettings(**settings), membrane=membrane, field=field)
    return call.shaped(call.repair.detect())


def correct_shadows(
    image: Any,
    mask: Any = None,
    *,
    membrane: Any = None,
    field: Any = None,
    progress: Progress = silent,
    **settings: Any,
) -> ShadowResult:
    """Repair the vessel shadows of a B-scan.

    Args:
        image: A B-scan with depth down the rows, or a stack of them, in any range.
        mask: Not zero where a pixel is defective. By default the shadows are detected.
        membrane: Your own Bruch's membrane, one row for each column. It is detected where it is NaN.
        field: Not zero where there is scan data. By default it is found.
        progress: Called with the slices done and their total.
        **settings: Fields of `ShadowSettings`, such as `method="dictionary"`.
    """
    return _Call(_kept(image), ShadowSettings(**settings), mask=mask, membrane=membrane, field=field).result(progress)


def _kept(image: Any) -> Any:
    """Parts of a result are worked out when first asked for, and by then the caller may have reused the array."""
    return np.array(image) if type(image) is np.ndarray and image.flags.writeable else image


class _Call:
    """A script's image or stack under repair, with answers in the shape that it came in."""

    def __init__(self, image: Any, settings: Settings, membrane: Any = None, **masks: Any) -> None:
        image = en_face_image(image, settings.wanted_projection)
        stack, shape = as_stack(image), np.shape(image)
        names = {"mask": "mask", "vessels": "vessel mask", "field": "field"}
        given: dict[str, Any] = {
            key: as_mask(mask, shape, names[key]).reshape(stack.shape)
            for key, mask in masks.items()
            if mask is not None
        }
        self._is_stack = len(shape) == 3
        self.repair: Any = open_repair(stack, settings, Supplied(membrane=membrane, **given))

    def shaped(self, slices: Any) -> Any:
        return slices if self._is_stack else slices[0]

    def result(self, progress: Progress) -> Any:
        result = self.repair.repair(progress=progress)
        if result.unrepaired.all():
            raise ValueError("the mask covers the whole image, so nothing is left to repair from")
        return result if self._is_stack else result.slices[0]
