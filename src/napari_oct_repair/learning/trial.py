"""Clear lines hidden behind a simulated artifact, and how near a repair comes to them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from skimage.metrics import structural_similarity
from torch import Tensor

OURS = "repair"


class Overlap(NamedTuple):
    """Counts of pixels in a mask that was found, in the true one, and in both."""

    both: int
    found: int
    true: int


class Likeness(NamedTuple):
    psnr: float
    ssim: float
    overlap: Overlap | None


@dataclass(frozen=True)
class Trial:
    """A piece of an image from 0 to 1, with one artifact in the middle. `line` is any boundary that is known in it."""

    clean: np.ndarray
    damaged: np.ndarray
    mask: np.ndarray
    scored: np.ndarray
    line: np.ndarray | None = None

    @classmethod
    def of(cls, clean: Tensor, damaged: Tensor, mask: Tensor, scored: Tensor) -> "Trial":
        """From batches of one."""
        return cls(clean[0].numpy(), damaged[0].numpy(), mask[0].numpy(), scored[0].numpy())

    @property
    def field(self) -> np.ndarray:
        """As a stack of one. It was found on the whole image, and is not to be guessed again from a piece."""
        return np.isfinite(self.clean)[None]

    def psnr(self, restored: np.ndarray) -> float:
        return float(-10 * np.log10(np.square(restored - self.clean)[self.scored].mean() + 1e-10))

    def likeness(
        self, restored: np.ndarray, found: np.ndarray | None = None, true: np.ndarray | None = None
    ) -> Likeness:
        """Of a repair and, if it gives one, of its mask to the true one."""
        merged = np.nan_to_num(np.where(self.mask, restored, self.clean))
        similarity = structural_similarity(merged, np.nan_to_num(self.clean), data_range=1, full=True)[1]
        overlap = None
        if found is not None and true is not None:
            found, true = found[self.scored], true[self.scored]
            overlap = Overlap(int((found & true).sum()), int(found.sum()), int(true.sum()))
        return Likeness(self.psnr(restored), float(similarity[self.scored].mean()), overlap)
