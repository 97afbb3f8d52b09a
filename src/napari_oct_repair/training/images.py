"""Gathering the user's images for training or checking."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import as_stack
from ..learning.devices import upload
from ..learning.filters import limits
from ..projection import project_as_set
from ..settings import Settings


def gather_slices(
    images: Sequence[Any], settings: Settings, device: torch.device, most_pixels: int = 2**26
) -> list[Tensor]:
    """Slices scaled from 0 to 1, without blank ones. Of more than `most_pixels`, an even sample."""
    if hasattr(images, "shape"):
        images = [images]
    stacks = [as_stack(project_as_set(image, settings)) for image in images]
    everything = [(stack, index) for stack in stacks for index in range(stack.shape[0])]
    stride = math.ceil(sum(math.prod(stack.shape) for stack in stacks) / most_pixels)
    slices = []
    for stack, index in everything[:: max(stride, 1)]:
        image = upload(np.asarray(stack[index : index + 1]), device)
        least, greatest = limits(image)
        if greatest > least:
            slices.append(((image - least) / (greatest - least))[0])
    if not slices:
        raise ValueError("there are no images, or all are blank")
    return slices
