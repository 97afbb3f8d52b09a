"""An output name for each input that no other input has, in this run or an earlier one."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from ..files.edits import EDITS
from ..files.hashes import glimpse
from ..files.membrane import TITLE
from ..files.record import TIFF_ENDINGS, Record
from ..files.tiff_writer import is_own_tiff
from .folder import OutputFolder
from .rows import Item


def assign_names(items: list[Item], folder: OutputFolder) -> list[Item]:
    """An item keeps the name it had, so its edits stay with it. A new one takes the shortest that sets it apart."""
    earlier = {record["input"]["path"]: name for name, record in folder.records() if record["input"]["path"]}
    names = {item: earlier.pop(item.path) for item in items if item.path in earlier}
    taken = {_key(name) for name in names.values()}
    wanted = Counter(key for item in items for key in {_key(name) for name in _descriptive_names(item)})
    for item in items:
        if item in names:
            continue
        numbered = (f"{item.name}_{number}" for number in itertools.count(2))
        for wish in itertools.chain(_descriptive_names(item), numbered):
            name = _outside_edits(wish, folder)
            if _key(name) in taken:
                continue
            record = folder.record(name)
            if _is_of(record, item) if record else wanted[_key(wish)] <= 1 and _is_vacant(name, folder):
                break
        names[item] = name
        taken.add(_key(name))
    return [Item(names[item], item.source) for item in items]


def _key(name: str) -> str:
    """Some file systems tell neither case nor forms of an accent apart."""
    return normalize("NFC", name).casefold()


def _descriptive_names(item: Item) -> Iterator[str]:
    """`scan`, `scan_tif`, then both under ever more of the folders above."""
    if not isinstance(item.source, Path):
        yield item.name
        return
    name = PurePosixPath(item.name)
    above = item.source.parts[1 : -len(name.parts)]
    for depth in range(len(above) + 1):
        prefix = PurePosixPath(*above[len(above) - depth :])
        yield str(prefix / name)
        yield str(prefix / name.with_name(item.source.name.replace(".", "_")))


def _outside_edits(name: str, folder: OutputFolder) -> str:
    parent = (folder.root / name).parent
    return f"_{name}" if parent.is_relative_to(folder.masks) or parent.is_relative_to(folder.root / EDITS) else name


def _is_of(record: Record, item: Item) -> bool:
    """Whether the record is of this very scan, which may have moved since."""
    if item.path and record["input"]["path"] == item.path:
        return True
    try:
        return record["input"]["glimpse"] == glimpse(item.open())
    except ValueError:
        return False


def _is_vacant(name: str, folder: OutputFolder) -> bool:
    """Whether writing under this name would replace nothing of the user's."""
    tiffs, membrane = [folder.path(name, kind) for kind in TIFF_ENDINGS], folder.path(name, "membrane")
    try:
        if any(path.exists() and not is_own_tiff(path) for path in tiffs):
            return False
        if membrane.exists() and not membrane.read_bytes().startswith(TITLE.encode()):
            return False
        json.loads(folder.path(name, "record").read_bytes())
    except (OSError, ValueError):  # There is none, or it is a damaged record and not a scan's sidecar.
        return True
    return False
