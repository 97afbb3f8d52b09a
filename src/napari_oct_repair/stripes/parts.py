"""The learned parts of the stripe repair."""

from ..learning.model import Parts
from ..learning.restorer import Restorer
from .detect import StripeDetector
from .paper import PaperSegmenter
from .segmenter import Segmenter

PARTS = Parts(
    detector={"gated": StripeDetector},
    restorer={"gated": Restorer},
    segmenter={"gated": Segmenter, "paper": PaperSegmenter},
)
