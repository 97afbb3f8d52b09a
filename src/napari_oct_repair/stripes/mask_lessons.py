"""What the parts that make the vessel mask learn from."""

from torch import Tensor

from ..learning.course import Loss, Material, Recipe, Stage, gated
from ..learning.draw import Draw
from ..learning.model import Model
from .lessons import HEIGHTS, clear_rows


def segmenter_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = clear_rows(model, material, draw)

    def loss(step: int) -> Tensor:
        shape = model.segmenter.least_height or HEIGHTS[step % len(HEIGHTS)], model.segmenter.crop_length
        return model.segmenter.loss(pool.crops(shape, draw)[0], model.restorer, draw)

    return loss


MASK_RECIPES = {"segmenter": Recipe(gated(16, 16, 16, summary=16), (Stage(segmenter_lesson, 16000, 32, 3e-3),))}
PAPER_RECIPES = {"segmenter": Recipe({"kind": "paper"}, (Stage(segmenter_lesson, 12000, 48, 1e-4, muon=False),))}
