"""JSON files that say what they are and which version of their format they follow."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

VERSION = 1


def to_json(kind: str, content: Mapping[str, Any]) -> bytes:
    document = {"format": f"napari-oct-repair {kind}", "version": VERSION, **content}
    return json.dumps(document, indent=2, allow_nan=False, default=_plain).encode() + b"\n"


def read_json(path: Path, *kinds: str) -> dict[str, Any]:
    """The content of a file of one of these kinds."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from error
    if not isinstance(document, dict) or document.pop("format", "") not in [f"napari-oct-repair {k}" for k in kinds]:
        raise ValueError(f'its "format" is not "napari-oct-repair {kinds[0]}"')
    if (version := document.pop("version", None)) != VERSION:
        raise ValueError(f"its format version is {version!r}, but this release reads version {VERSION}")
    return document


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value.item()


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"{max(keys, key=keys.count)!r} is given more than once")
    return content
