"""What the parts that make the vessel mask learn from."""

from functools import partial

import torch
from torch import Tensor

from ..learning.course import Loss, Material, Recipe, Stage, gated
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.model import Model
from ..learning.restorer import Restorer
from ..vessels.lessons import VesselLesson
from .lessons import HEIGHTS, clear_rows
from .simulate import striped_band

_STRIPE_BANDS = (16, 24, 24, 32, 32, 40, 56)  # heights, of a stripe with its context


def vessel_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    """It takes the extras "maps", binary images of whole networks, and "labels", the large vessels of each image."""
    labels = material.extras.get("labels", [])
    images = [download(image) for image in material.images] if labels else []
    if [image.shape for image in images] != [label.shape for label in labels]:
        raise ValueError("the labels must be one mask for each image, of its shape and in the same order")
    spoil = partial(_with_repaired_stripe, restorer=model.restorer)
    maps = material.extras.get("maps", [])
    return VesselLesson(model.vessels, list(zip(images, labels, strict=True)), maps, spoil, draw)


def segmenter_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = clear_rows(model, material, draw)

    def loss(step: int) -> Tensor:
        shape = model.segmenter.least_height or HEIGHTS[step % len(HEIGHTS)], model.segmenter.crop_length
        return model.segmenter.loss(pool.crops(shape, draw)[0], model.restorer, draw)

    return loss


@torch.no_grad()
def _with_repaired_stripe(images: Tensor, draw: Draw, restorer: Restorer) -> tuple[Tensor, Tensor]:
    """The images, most with a stripe that `restorer` has repaired, and its expected error there."""
    is_turned = bool(draw.chance(0.25)[0])
    images = images.mT if is_turned else images
    height = _STRIPE_BANDS[int(draw.uniform(0, len(_STRIPE_BANDS))[0])]
    top = int(draw.uniform(0, images.shape[1] - height)[0])
    rows = slice(top, top + height)
    ideal, damaged, defects = striped_band(images[:, rows], draw)
    restored, error = restorer(damaged, defects)
    # After a saccade the vessels are no longer where they are known to be.
    is_used = draw.chance(0.7) & (ideal == images[:, rows]).all((1, 2), keepdim=True)
    repaired, errors = images.clone(), torch.zeros_like(images)
    repaired[:, rows] = torch.where(is_used, torch.where(defects, restored, damaged), images[:, rows])
    errors[:, rows] = torch.where(is_used & defects, error, 0)
    return (repaired.mT, errors.mT) if is_turned else (repaired, errors)


MASK_RECIPES = {
    "vessels": Recipe(gated(16, 24, 32), (Stage(vessel_lesson, 12000, 6, 3e-3),)),
    "segmenter": Recipe(gated(16, 16, 16, summary=16), (Stage(segmenter_lesson, 16000, 32, 3e-3),)),
}
PAPER_RECIPES = {"segmenter": Recipe({"kind": "paper"}, (Stage(segmenter_lesson, 12000, 48, 1e-4, muon=False),))}
