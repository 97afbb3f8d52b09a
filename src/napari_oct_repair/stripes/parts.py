"""The learned parts of the stripe repair."""

from ..learning.model import Parts
from ..learning.restorer import Restorer
from ..vessels.network import VesselNetwork
from .detect import GatedStripeDetector, StripeDetector
from .dimming import DimmingDetector
from .grader import Grader
from .jumps import JumpDetector
from .paper import PaperSegmenter
from .segmenter import Segmenter

PARTS = Parts(
    detector={"rows": StripeDetector, "gated": GatedStripeDetector},
    dimming={"rows": DimmingDetector},
    jumps={"rows": JumpDetector},
    grader={"pooled": Grader},
    restorer={"gated": Restorer},
    vessels={"gated": VesselNetwork},
    segmenter={"gated": Segmenter, "paper": PaperSegmenter},
)
