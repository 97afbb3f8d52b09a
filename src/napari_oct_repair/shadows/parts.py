"""The learned parts of the shadow repair."""

from ..learning.model import Parts
from ..learning.restorer import Restorer
from .anatomy import Anatomy
from .multiscale import MultiScaleInpainter

PARTS = Parts(anatomy={"gated": Anatomy}, restorer={"gated": Restorer}, inpainter={"paper": MultiScaleInpainter})
