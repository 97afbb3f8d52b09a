"""Which files, folders and layers a run takes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..files import Scan, as_scan
from ..files.edits import EDITS
from ..files.read import in_natural_order, is_image, scan_name
from ..files.record import is_output
from .folder import HIDDEN, OutputFolder
from .rows import Item


def discover(inputs: Any, folder: OutputFolder | None = None, *, stack: bool = False) -> list[Item]:
    """Each input once, under the name it would like: its place in its folder tree."""
    inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
    sources = [_absolute(Path(one)) if isinstance(one, str | os.PathLike) else one for one in inputs]
    trees = {source for source in sources if isinstance(source, Path) and source.is_dir()}
    items: dict[Path | Scan, Item] = {}
    for source in sources:
        if not isinstance(source, Path):
            scan = source if isinstance(source, Scan) else as_scan(source)
            items[scan] = Item(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", scan.name).strip(". ") or "image", scan)
        elif source in trees:
            for path in _walk(source, folder, stack, set()):
                base = source.parent if len(trees) > 1 or path == source else source
                items.setdefault(path, Item((path.parent.relative_to(base) / scan_name(path)).as_posix(), path))
        elif not (folder and source.is_relative_to(folder.root) and is_output(source)):
            items.setdefault(source, Item(scan_name(source), source))
    if not items:
        raise ValueError(f"found no images to read in {', '.join(map(str, sources)) or 'an empty list'}")
    return list(items.values())


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _walk(directory: Path, folder: OutputFolder | None, stack: bool, seen: set[Path]) -> Iterator[Path]:
    """The image files of a tree or, with `stack`, the folders that hold any."""
    seen.add(directory.resolve())
    try:
        entries = in_natural_order(directory.iterdir())
        images = [path for path in entries if is_image(path) and not is_output(path)]
    except OSError:
        yield directory  # It fails as an item, with its cause in the table.
        return
    yield from [directory] if stack and images else images
    for path in entries:
        if path.is_dir() and path.resolve() not in seen and not _holds_no_inputs(path, folder):
            yield from _walk(path, folder, stack, seen)


def _holds_no_inputs(directory: Path, folder: OutputFolder | None) -> bool:
    is_this_runs = folder and directory.resolve() in (folder.root, folder.masks, folder.root / EDITS)
    is_another_runs = directory.name == EDITS and (directory.parent / HIDDEN).is_dir()
    return is_this_runs or is_another_runs or directory.name.startswith(".")
