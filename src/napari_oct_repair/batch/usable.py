"""The images of some inputs, for checking or adapting a model on them."""

from collections.abc import Callable
from typing import Any

from ..arrays import as_stack
from ..files.projected import projected
from ..settings import Settings
from .discovery import discover


def read_usable(
    inputs: Any, settings: Settings, *, stack: bool = False, on_failure: Callable[[str], None]
) -> list[Any]:
    """Each input as a batch would repair it: projected if the settings say so. A bad one is reported and left out."""
    images = []
    for item in discover(inputs, stack=stack):
        try:
            as_stack(image := projected(item.open(), settings).data)
            images.append(image)
        except ValueError as error:
            on_failure(f"{item.name}: {error}")
    return images
