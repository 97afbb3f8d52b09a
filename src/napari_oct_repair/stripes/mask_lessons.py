"""What the parts that make the vessel mask learn from."""

from torch import Tensor

from ..learning.course import Loss, Material, Recipe, Stage, gated
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.model import Model
from ..vessels.lessons import VesselLesson
from .lessons import HEIGHTS, clear_rows


def vessel_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    """It takes the extras "maps", binary images of whole networks, and "labels", the large vessels of each image."""
    labels = material.extras.get("labels", [])
    images = [download(image) for image in material.images] if labels else []
    if [image.shape for image in images] != [label.shape for label in labels]:
        raise ValueError("the labels must be one mask for each image, of its shape and in the same order")
    return VesselLesson(model.vessels, list(zip(images, labels, strict=True)), material.extras.get("maps", []), draw)


def segmenter_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = clear_rows(model, material, draw)

    def loss(step: int) -> Tensor:
        shape = model.segmenter.least_height or HEIGHTS[step % len(HEIGHTS)], model.segmenter.crop_length
        return model.segmenter.loss(pool.crops(shape, draw)[0], model.restorer, draw)

    return loss


MASK_RECIPES = {
    "vessels": Recipe(gated(16, 24, 32), (Stage(vessel_lesson, 15000, 6, 3e-3),)),
    "segmenter": Recipe(gated(16, 16, 16, summary=16), (Stage(segmenter_lesson, 16000, 32, 3e-3),)),
}
PAPER_RECIPES = {"segmenter": Recipe({"kind": "paper"}, (Stage(segmenter_lesson, 12000, 48, 1e-4, muon=False),))}
