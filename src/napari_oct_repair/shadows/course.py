"""How the shadow model is trained, adapted and checked."""

from collections.abc import Sequence

from torch import Tensor

from ..learning.course import Course, Loss, Recipe, Stage, gated
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.pool import Pool
from . import trials
from .anatomy_lessons import from_phantoms, from_scans
from .lessons import inpainter_lesson, inpainting, prepare, restorer_lesson, restoring, with_real_shadows
from .settings import ShadowSettings

_RECIPES = {
    "anatomy": Recipe(gated(16, 32, 48), (Stage(from_phantoms, 9000, 16), Stage(from_scans, 7000, 16, 1e-3))),
    "restorer": Recipe(gated(32, 48, 48, summary=48, shrink=4, layered=True), (Stage(restorer_lesson, 20000, 128),)),
    "inpainter": Recipe({"kind": "paper", "width": 32, "blocks": 6}, (Stage(inpainter_lesson, 2500, 8),)),
}


def _adaptation(
    settings: ShadowSettings, model: Model, pool: Pool, images: Sequence[Tensor], draw: Draw
) -> tuple[str, Loss]:
    if settings.method == "dictionary":
        return "inpainter", inpainting(model, pool, draw)
    return "restorer", with_real_shadows(restoring(model, pool, draw), model, images, draw)


COURSE = Course(
    presets={"shipped": _RECIPES},
    prepare=prepare,
    line_axis=1,
    adaptation=_adaptation,
    hide=trials.hide,
    repair=trials.repair,
    compare=trials.compare,
)
