"""A model: the learned parts of one repair, stored as one safetensors file that describes itself."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from ..atomic import replacing
from ..settings import Settings
from .devices import pick_device
from .model_file import model_path, shipped_path

FORMAT_VERSION = 1
_KEY = "oct-repair"

Design = dict[str, Any]
"""A part's "kind", and the arguments that build it."""


class Parts(dict[str, Mapping[str, type[nn.Module]]]):
    """The parts of an artifact's model, and for each the classes that can play it, by kind."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


class Model(nn.Module):
    """Holds each part as an attribute. It starts with none.

    Attributes:
        designs: How each part is built.
        training_notes: How each part was trained.
    """

    def __init__(self, artifact: str, parts: Parts) -> None:
        super().__init__()
        self.artifact, self._parts = artifact, parts
        self.designs: dict[str, Design] = {}
        self.training_notes: dict[str, Any] = {}

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def renew(self, name: str, design: Design) -> None:
        """Add an untrained part, or replace one by it."""
        arguments = dict(design)
        self.add_module(name, self._parts[name][arguments.pop("kind")](**arguments))
        self.designs[name] = design

    def borrow(self, name: str, other: "Model") -> None:
        """Take a part of another model, with its notes."""
        self.add_module(name, other.get_submodule(name))
        self.designs[name], self.training_notes[name] = other.designs[name], other.training_notes.get(name)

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


def read_model(settings: Settings, parts: Parts) -> Model:
    """The model that `settings` name. A file from before some part existed gets the shipped one."""
    path = model_path(settings)
    return _read(path.absolute(), path.stat().st_mtime_ns, settings.artifact, parts, pick_device(settings.device))


@lru_cache(4)
def _read(path: Path, modified: int, artifact: str, parts: Parts, device: torch.device) -> Model:
    model = _load(path, artifact, parts)
    if missing := parts.keys() - model.designs.keys():
        shipped = _load(shipped_path(artifact), artifact, parts)
        for name in sorted(missing & shipped.designs.keys()):
            model.borrow(name, shipped)
    return model.place(device).requires_grad_(False)


def _load(path: Path, artifact: str, parts: Parts) -> Model:
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()[_KEY])
            if description["format_version"] != FORMAT_VERSION:
                raise ValueError(f"its format version is {description['format_version']}; update the plugin")
            if description["artifact"] != artifact:
                raise ValueError(f"it is a model for {description['artifact']}, not for {artifact}")
            tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not finite")
        model = Model(artifact, parts)
        with torch.device("meta"):
            for name, design in description["parts"].items():
                model.renew(name, design)
        model.load_state_dict(tensors, assign=True)
        model.training_notes = description["training"]
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path.name} is not a usable OCT Repair model: {error}") from error
    return model
