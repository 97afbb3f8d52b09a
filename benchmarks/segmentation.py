"""The shadow paper's downstream test: does repair help a layer segmenter that has never seen a shadow?

python benchmarks/segmentation.py
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from napari_oct_repair import correct_shadows
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.learning.network import GatedUNet
from napari_oct_repair.shadows.phantom import Eye, eye_phantom
from napari_oct_repair.training.loop import fit

SHAPE = (192, 256)
BOUNDARIES = [0, 1, 3, 4, 5, 8, 10, 13]  # the phantom's layers, merged into seven that are thick enough to score
LAYERS = len(BOUNDARIES) - 1


def eyes(count: int, seed: int) -> tuple[Eye, Tensor]:
    """Phantoms with a class for each pixel: 0 above the retina, then its layers, then below it."""
    draw = Draw(count, seed)
    eye = eye_phantom(SHAPE, draw.uniform(70, 100), draw, disease=0)
    return eye, (draw.grid(SHAPE)[0] > eye.boundaries[:, BOUNDARIES, None]).sum(1)


def logits(network: GatedUNet, scans: Tensor) -> Tensor:
    return torch.stack(network(4 * scans.mT - 1), 1).mT


def dice(found: Tensor, truth: Tensor) -> float:
    pairs = [(found == layer, truth == layer) for layer in range(1, LAYERS + 1)]
    return sum(float(2 * (a & b).sum() / (a.sum() + b.sum())) for a, b in pairs) / LAYERS


if __name__ == "__main__":
    torch.manual_seed(0)
    taught, labels = eyes(200, 1)
    network = GatedUNet(1, LAYERS + 2, (16, 32, 32), 1).to(memory_format=torch.channels_last)

    def loss(step: int) -> Tensor:
        left = int(torch.randint(SHAPE[1] - 48, ()))
        crop = torch.randint(len(labels), (8,)), slice(None), slice(left, left + 48)
        return F.cross_entropy(logits(network, taught.clean[crop]), labels[crop])

    fit(network, loss, rate=3e-3, steps=600)

    eye, truth = eyes(48, 2)
    mask = ((eye.opacity > 0) & (torch.arange(SHAPE[0])[:, None] > eye.start)).numpy()

    def repaired(**options: object) -> Tensor:
        slices = [
            correct_shadows(scan, **{"mask": part} | options).restored
            for scan, part in zip(eye.shadowed.numpy(), mask, strict=True)
        ]
        return torch.stack([torch.from_numpy(scan) for scan in slices])

    versions = {
        "Clean": eye.clean,
        "Shadowed": eye.shadowed,
        "Network, one click": repaired(mask=None),
        "Network, mask given": repaired(),
        "Dictionary, mask given": repaired(method="dictionary"),
    }
    figures = {name: dice(logits(network, scans).argmax(1), truth) for name, scans in versions.items()}
    print("| Scans | Dice | Loss won back |\n| --- | --- | --- |")
    for name, figure in figures.items():
        share = (figure - figures["Shadowed"]) / (figures["Clean"] - figures["Shadowed"])
        print(f"| {name} | {figure:.4f} | {share:.0%} |")
