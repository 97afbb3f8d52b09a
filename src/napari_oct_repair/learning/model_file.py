"""Which model file a repair uses. This needs no torch, so a batch can check its records at once."""

import hashlib
from pathlib import Path

from ..settings import Settings

_SHIPPED = Path(__file__).parents[1] / "weights"


def shipped_path(artifact: str) -> Path:
    return _SHIPPED / f"{artifact}.safetensors"


def model_path(settings: Settings) -> Path:
    path = settings.model or shipped_path(settings.artifact)
    if not path.is_file():
        raise ValueError(f"the model file {path} does not exist")
    return path


def model_hash(settings: Settings) -> str:
    return hashlib.sha256(model_path(settings).read_bytes()).hexdigest()
