"""The artifacts that can be repaired, and the way from some settings to their repair."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import as_stack
from .artifact import Artifact
from .settings import Settings
from .shadows.artifact import SHADOWS
from .stripes.artifact import STRIPES
from .supplied import NOTHING, Supplied

if TYPE_CHECKING:
    from .learning.model import Model
    from .repair import Repair

ARTIFACTS = {artifact.name: artifact for artifact in (STRIPES, SHADOWS)}


def artifact_of(settings: Settings) -> Artifact:
    return ARTIFACTS[settings.artifact]


def load_model(settings: Settings) -> "Model":
    """The model that `settings` name, on their device. It is shared, so copy it before training it."""
    from .learning.model import read_model

    return read_model(settings, artifact_of(settings).parts)


def open_repair(image: Any, settings: Settings, supplied: Supplied = NOTHING, model: "Model | None" = None) -> "Repair":
    """A repair that works through `image` piece by piece. It applies no projection."""
    stack = as_stack(image)
    return artifact_of(settings).repair(stack, settings, model or load_model(settings), supplied)


def warm_up(settings: Settings) -> str:
    """Load the model and run it once, so that the first real repair is quick. Returns the device's name."""
    from .learning.devices import describe

    image = np.random.default_rng(0).random((64, 64), np.float32)
    mask = np.zeros((1, 64, 64), bool)
    mask[:, 30:34, 30:34] = True
    repair = open_repair(image, settings, Supplied(mask=mask))
    repair.survey()
    repair.repair()
    return describe(repair.device)
