"""How the stripe model is trained, adapted and checked."""

from collections.abc import Sequence

from torch import Tensor

from ..learning.course import Course, Loss, Recipe, Stage, gated
from ..learning.draw import Draw
from ..learning.model import Design, Model
from ..learning.pool import Pool
from . import trials
from .lessons import detector_lesson, dimming_lesson, grader_lesson, jump_lesson, prepare, restorer_lesson, restoring
from .mask_lessons import MASK_RECIPES, PAPER_RECIPES
from .settings import StripeSettings


def _by_rows(local: int, *dilations: int) -> Design:
    return {"kind": "rows", "local": local, "pooled": 32, "dilations": dilations}


_RECIPES = {
    "detector": Recipe(_by_rows(16, 1, 2, 4, 8, 16, 1), (Stage(detector_lesson, 7000, 12, 3e-3),)),
    "dimming": Recipe(_by_rows(16, 1, 2, 4, 8, 16, 32, 8, 1), (Stage(dimming_lesson, 3000, 12, 3e-3),)),
    "jumps": Recipe(_by_rows(24, 1, 4), (Stage(jump_lesson, 1500, 16, 3e-3),)),
    "grader": Recipe({"kind": "pooled", "widths": (16, 24, 32, 32)}, (Stage(grader_lesson, 2000, 12, 3e-3),)),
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
