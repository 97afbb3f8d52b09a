"""Which files, folders and layers a run takes."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..arrays import as_stack
from ..files import Scan, Series, as_scan
from ..files.names import in_natural_order
from ..files.projected import projected
from ..files.read import series_in, series_of
from ..files.record import is_output
from ..settings import Settings
from .folder import EDITS, OutputFolder
from .item import Item
from .ledger import HIDDEN


def discover(inputs: Any, folder: OutputFolder | None = None, *, stack: bool = False) -> list[Item]:
    """Each series of each input once, under the name it would like: its place in its folder tree."""
    inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
    sources = [_absolute(Path(one)) if isinstance(one, str | os.PathLike) else one for one in inputs]
    trees = {source for source in sources if isinstance(source, Path) and source.is_dir()}
    items: dict[Series | Scan, Item] = {}
    for source in sources:
        if not isinstance(source, Path):
            scan = source if isinstance(source, Scan) else as_scan(source)
            items[scan] = Item(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", scan.name).strip(". ") or "image", scan)
        elif source in trees:
            for series in _walk(source, folder, stack, set()):
                base = source.parent if len(trees) > 1 or series.path == source else source
                items.setdefault(series, Item((series.path.parent.relative_to(base) / series.name).as_posix(), series))
        elif not (folder and source.is_relative_to(folder.root) and is_output(source)):
            for series in series_of(source):
                items.setdefault(series, Item(series.name, series))
    if not items:
        raise ValueError(f"found no images to read in {', '.join(map(str, sources)) or 'an empty list'}")
    return list(items.values())


def read_usable(
    inputs: Any, settings: Settings, *, stack: bool = False, on_failure: Callable[[str], None]
) -> list[Any]:
    """Each input as a batch would repair it, to check or adapt a model on. A bad one is reported and left out."""
    images = []
    for item in discover(inputs, stack=stack):
        try:
            as_stack(image := projected(item.open(), settings).data)
            images.append(image)
        except ValueError as error:
            on_failure(f"{item.name}: {error}")
    return images


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _walk(directory: Path, folder: OutputFolder | None, stack: bool, seen: set[Path]) -> Iterator[Series]:
    """The scans of a tree. With `stack`, the single images of each folder form one."""
    seen.add(directory.resolve())
    try:
        found, entries = series_in(directory, stack), in_natural_order(directory.iterdir())
    except OSError:
        found, entries = series_of(directory), []  # It fails as an item, with its cause in the table.
    yield from found
    for path in entries:
        if path.is_dir() and path.resolve() not in seen and not _holds_no_inputs(path, folder):
            yield from _walk(path, folder, stack, seen)


def _holds_no_inputs(directory: Path, folder: OutputFolder | None) -> bool:
    is_this_runs = folder and directory.resolve() in (folder.root, folder.edits.root, folder.root / EDITS)
    is_another_runs = directory.name == EDITS and (directory.parent / HIDDEN).is_dir()
    return is_this_runs or is_another_runs or directory.name.startswith(".")
