"""Gathering the user's images for training or checking."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..arrays import as_stack
from ..learning.devices import pick_device
from ..learning.filters import limits
from ..projection import en_face_image
from ..settings import Settings
from ..stream import Stream


def gather_slices(images: Sequence[Any], settings: Settings, most_pixels: int = 2**28) -> list[Tensor]:
    """Slices from 0 to 1 with NaN outside their fields, without blank ones. Of more than `most_pixels`, a sample."""
    if hasattr(images, "shape"):
        images = [images]
    stacks = [as_stack(en_face_image(image, settings.wanted_projection)) for image in images]
    everything = [(stack, index) for stack in stacks for index in range(stack.shape[0])]
    stride = math.ceil(sum(math.prod(stack.shape) for stack in stacks) / most_pixels)
    slices = []
    for stack, index in everything[:: max(stride, 1)]:
        [image] = Stream(stack, pick_device(settings.device)).map(lambda one: one.images, slice(index, index + 1))
        least, greatest = limits(image)
        if greatest > least:
            slices.append(((image - least) / (greatest - least))[0])
    if not slices:
        raise ValueError("there are no images, or all are blank")
    return slices
