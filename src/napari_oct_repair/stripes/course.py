"""How the stripe model is trained, adapted and checked."""

from collections.abc import Sequence

from torch import Tensor

from ..learning.course import Course, Loss, Recipe, Stage, gated
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.pool import Pool
from . import trials
from .lessons import detector_lesson, prepare, restorer_lesson, restoring
from .mask_lessons import MASK_RECIPES, PAPER_RECIPES
from .settings import StripeSettings

_RECIPES = {
    "detector": Recipe(gated(16, 32, 32), (Stage(detector_lesson, 5000, 64),)),
    "restorer": Recipe(gated(32, 48, 48, summary=48), (Stage(restorer_lesson, 20000, 256),)),
}


def _adaptation(
    settings: StripeSettings, model: Model, pool: Pool, images: Sequence[Tensor], draw: Draw
) -> tuple[str, Loss]:
    return "restorer", restoring(model, pool, draw)


COURSE = Course(
    presets={"shipped": _RECIPES | MASK_RECIPES, "paper": PAPER_RECIPES},
    prepare=prepare,
    line_axis=0,
    adaptation=_adaptation,
    hide=trials.hide,
    repair=trials.repair,
    compare=trials.compare,
)
