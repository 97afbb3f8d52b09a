"""The settings file that the widgets save and the command line takes."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from ..artifacts import ARTIFACTS
from ..atomic import replacing
from ..settings import Settings
from .scan import reading
from .versioned import read_json, to_json


def describe_settings(settings: Settings) -> dict[str, Any]:
    """The entries that a settings file and a record share."""
    return {"artifact": settings.artifact, "settings": asdict(settings) | {"model": _absolute(settings.model)}}


def save_settings(settings: Settings, path: str | os.PathLike[str]) -> None:
    """Write the settings as a small JSON file."""
    with replacing(Path(path)) as partial:
        partial.write_bytes(to_json("settings", describe_settings(settings)))


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Read a settings file, or the settings in an item's record. Those left out take their defaults."""
    with reading(Path(path)):
        content = read_json(Path(path), "settings", "record")
        if content.get("artifact") not in ARTIFACTS or not isinstance(content.get("settings"), dict):
            raise ValueError(f'it needs an "artifact", one of {list(ARTIFACTS)}, and a table of "settings"')
        kind, values = ARTIFACTS[content["artifact"]].settings, content["settings"]
        known = [setting.name for setting in fields(kind)]
        if unknown := [name for name in values if name not in known]:
            raise ValueError(f"{unknown[0]!r} is not a setting for {kind.artifact}, which are {', '.join(known)}")
        if values.get("model") is not None:
            values["model"] = Path(path).parent / values["model"]
        return kind(**values)


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.resolve())
