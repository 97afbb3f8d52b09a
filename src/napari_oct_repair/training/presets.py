"""How each part of a model is built and trained."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stage:
    """One run of the training loop. With `real`, a shadow model's part also learns from scans as it reads them."""

    steps: int
    batch: int
    rate: float = 2e-3
    real: bool = False
    muon: bool = True


@dataclass(frozen=True)
class Recipe:
    design: dict[str, Any]
    stages: tuple[Stage, ...]


def _gated(*widths: int, depth: int = 1, **more: Any) -> dict[str, Any]:
    return {"kind": "gated", "widths": widths, "depth": depth, **more}


PRESETS: dict[str, dict[str, dict[str, Recipe]]] = {
    "shipped": {
        "stripes": {
            "detector": Recipe(_gated(16, 32, 32), (Stage(3476, 64), Stage(1500, 8, 4e-4))),
            "restorer": Recipe(
                _gated(32, 48, 48, summary=48),
                (Stage(10415, 256), Stage(3757, 256, 1e-3), Stage(1500, 24, 3e-5), Stage(20000, 64, 6e-4)),
            ),
            "segmenter": Recipe(_gated(16, 16, 16, summary=16), (Stage(16000, 32, 3e-3),)),
        },
        "shadows": {
            "anatomy": Recipe(_gated(16, 32, 48), (Stage(2947, 32), Stage(2733, 32, real=True))),
            "restorer": Recipe(
                _gated(32, 48, 48, summary=48, shrink=4, layered=True),
                (Stage(14021, 128), Stage(4119, 128, 1e-3), Stage(1500, 16, 1e-4, real=True)),
            ),
            "inpainter": Recipe({"kind": "paper", "width": 32, "blocks": 6}, (Stage(2534, 8),)),
        },
    },
    "paper": {"stripes": {"segmenter": Recipe({"kind": "paper"}, (Stage(12000, 48, 1e-4, muon=False),))}},
}
