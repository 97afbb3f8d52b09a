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
    return _vessel_lesson(model, material, draw, real_stripes=1)


def repaired_vessel_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    """Once its mask of a real image is good, the network has more to learn from finding it again under stripes."""
    return _vessel_lesson(model, material, draw, real_stripes=5)


def segmenter_lesson(model: Model, material: Material, draw: Draw) -> Loss:
    pool = clear_rows(model, material, draw)

    def loss(step: int) -> Tensor:
        shape = model.segmenter.least_height or HEIGHTS[step % len(HEIGHTS)], model.segmenter.crop_length
        return model.segmenter.loss(pool.crops(shape, draw)[0], model.restorer, draw)

    return loss


def _vessel_lesson(model: Model, material: Material, draw: Draw, real_stripes: int) -> Loss:
    labels = material.extras.get("labels", [])
    images = [download(image) for image in material.images] if labels else []
    if [image.shape for image in images] != [label.shape for label in labels]:
        raise ValueError("the labels must be one mask for each image, of its shape and in the same order")
    labelled, maps = list(zip(images, labels, strict=True)), material.extras.get("maps", [])
    spoil = partial(_with_repaired_stripes, restorer=model.restorer)
    return VesselLesson(model.vessels, labelled, maps, partial(spoil, most=1), partial(spoil, most=real_stripes), draw)


@torch.no_grad()
def _with_repaired_stripes(images: Tensor, draw: Draw, restorer: Restorer, most: int) -> tuple[Tensor, Tensor]:
    """The images with up to `most` stripes each that `restorer` has repaired, and its expected error there."""
    is_turned = bool(draw.chance(0.25)[0])
    images = images.mT if is_turned else images
    height = _STRIPE_BANDS[int(draw.uniform(0, len(_STRIPE_BANDS))[0])]
    count = min(most, images.shape[1] // height)
    top = int(draw.uniform(0, images.shape[1] - count * height)[0])
    rows = slice(top, top + count * height)
    bands = images[:, rows].reshape(-1, height, images.shape[2])
    for_bands = Draw(len(bands), int(draw.uniform(0, 2**24)[0]), draw.device)
    ideal, damaged, defects = striped_band(bands, for_bands)
    restored, error = restorer(damaged, defects)
    # After a saccade the vessels are no longer where they are known to be.
    is_used = for_bands.chance(0.7) & (ideal == bands).all((1, 2), keepdim=True)
    repaired, errors = images.clone(), torch.zeros_like(images)
    repaired[:, rows] = torch.where(is_used, torch.where(defects, restored, damaged), bands).view_as(errors[:, rows])
    errors[:, rows] = torch.where(is_used & defects, error, 0).view_as(errors[:, rows])
    return (repaired.mT, errors.mT) if is_turned else (repaired, errors)


MASK_RECIPES = {
    "vessels": Recipe(
        gated(16, 24, 32), (Stage(vessel_lesson, 12000, 6, 3e-3), Stage(repaired_vessel_lesson, 7000, 6, 1.5e-3))
    ),
    "segmenter": Recipe(gated(16, 16, 16, summary=16), (Stage(segmenter_lesson, 16000, 32, 3e-3),)),
}
PAPER_RECIPES = {"segmenter": Recipe({"kind": "paper"}, (Stage(segmenter_lesson, 12000, 48, 1e-4, muon=False),))}
