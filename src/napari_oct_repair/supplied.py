"""What the user gave in place of what a repair would find."""

from dataclasses import dataclass

import numpy as np

from .arrays import Stack


@dataclass(frozen=True)
class Supplied:
    """Each value covers the whole stack, and may be lazy. None leaves it to be found.

    Attributes:
        mask: Not zero where a pixel is defective.
        field: Not zero where there is scan data.
        vessels: Not zero in the vessels of an angiogram.
        regions: A number for each region to measure, and 0 elsewhere.
        membrane: (slices, columns): the row of Bruch's membrane, or NaN where it is to be found.
    """

    mask: Stack | None = None
    field: Stack | None = None
    vessels: Stack | None = None
    regions: Stack | None = None
    membrane: np.ndarray | None = None

    def check_shape(self, shape: tuple[int, ...]) -> None:
        planes = {"mask": self.mask, "field": self.field, "vessel mask": self.vessels, "regions": self.regions}
        for name, plane in planes.items():
            if plane is not None and tuple(plane.shape) != tuple(shape):
                raise ValueError(f"the {name} has shape {plane.shape}, but the stack has shape {tuple(shape)}")


NOTHING = Supplied()
