"""A model: the learned parts of one repair, stored as one safetensors file that describes itself."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from .atomic import replacing
from .learning.devices import pick_device
from .learning.model_file import model_path
from .learning.restorer import Restorer
from .settings import Artifact, Settings
from .shadows.anatomy import Anatomy
from .shadows.multiscale import MultiScaleInpainter
from .stripes.detect import StripeDetector
from .stripes.paper import PaperSegmenter
from .stripes.segmenter import Segmenter

FORMAT_VERSION = 1
_KEY = "oct-repair"

# For each repair, its parts in the order that they train in, and the classes that can play them.
PARTS: dict[Artifact, dict[str, dict[str, type[nn.Module]]]] = {
    "stripes": {
        "detector": {"gated": StripeDetector},
        "restorer": {"gated": Restorer},
        "segmenter": {"gated": Segmenter, "paper": PaperSegmenter},
    },
    "shadows": {
        "anatomy": {"gated": Anatomy},
        "restorer": {"gated": Restorer},
        "inpainter": {"paper": MultiScaleInpainter},
    },
}


class Model(nn.Module):
    """Holds each part as an attribute.

    Attributes:
        designs: For each part, its "kind" and the arguments that build it.
        training_notes: For each part, how it was trained.
    """

    detector: StripeDetector
    segmenter: Segmenter
    restorer: Restorer
    anatomy: Anatomy
    inpainter: MultiScaleInpainter

    def __init__(self, artifact: Artifact, designs: dict[str, dict[str, Any]]) -> None:
        super().__init__()
        self.artifact = artifact
        self.designs: dict[str, dict[str, Any]] = {}
        self.training_notes: dict[str, Any] = {}
        for name in PARTS[artifact]:
            self.renew(name, designs[name])

    def renew(self, name: str, design: dict[str, Any]) -> None:
        """Replace a part with an untrained one."""
        arguments = dict(design)
        self.add_module(name, PARTS[self.artifact][name][arguments.pop("kind")](**arguments))
        self.designs[name] = design

    def place(self, device: torch.device) -> "Model":
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def save(self, path: str | Path) -> None:
        description = {
            "format_version": FORMAT_VERSION,
            "artifact": self.artifact,
            "parts": self.designs,
            "training": self.training_notes,
        }
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        with replacing(Path(path)) as partial:
            partial.write_bytes(save(tensors, {_KEY: json.dumps(description)}))


def load_model(settings: Settings) -> Model:
    """The model that `settings` name, on their device. It is shared, so copy it before training it."""
    path = model_path(settings)
    model = _read(path.resolve(), path.stat().st_mtime_ns, pick_device(settings.device))
    if model.artifact != settings.artifact:
        raise ValueError(f"{path.name} is a model for {model.artifact}, not for {settings.artifact}")
    return model


@lru_cache(4)
def _read(path: Path, modified: int, device: torch.device) -> Model:
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()[_KEY])
            if description["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {description['format_version']}; update the plugin")
            tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not finite")
        with torch.device("meta"):
            model = Model(description["artifact"], description["parts"])
        model.load_state_dict(tensors, assign=True)
        model.training_notes = description["training"]
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path.name} is not a usable OCT Repair model: {error}") from error
    return model.place(device).requires_grad_(False)
