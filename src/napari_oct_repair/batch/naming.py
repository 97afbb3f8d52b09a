"""An output name for each input that no other input has, in this run or an earlier one."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from unicodedata import normalize

from ..files import Scan
from ..files.hashes import sample_hash
from ..files.record import OUTPUT_ENDINGS, Record
from .folder import EDITS, OutputFolder
from .item import Item
from .owner import Owner


def assign_names(items: list[Item], folder: OutputFolder, records: Mapping[str, Record], artifact: str) -> list[Item]:
    """An item keeps the name it had under this repair. A new one takes the shortest that sets it apart."""
    earlier = {
        Owner.recorded(record).place: name
        for name, record in records.items()
        if record.artifact == artifact and record.input.path
    }
    names = {item: earlier.pop(item.place) for item in items if item.place in earlier}
    taken = {_key(name) for name in names.values()}
    wanted = Counter(key for item in items for key in {_key(name) for name in _descriptive_names(item)})
    for item in items:
        if item in names:
            continue
        numbered = (f"{item.name}_{number}" for number in itertools.count(2))
        for wish in itertools.chain(_descriptive_names(item), numbered):
            name = _outside_edits(wish, folder)
            while (record := folder.record(name)) and record.artifact != artifact:
                name += f"_{artifact}"
            if _key(name) in taken:
                continue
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
    if isinstance(item.source, Scan):
        yield item.name
        return
    name, path = PurePosixPath(item.name), item.source.path
    with_format = path.name.replace(".", "_") + ("" if item.series is None else f"_series{item.series}")
    above = path.parts[1 : -len(name.parts)]
    for depth in range(len(above) + 1):
        prefix = PurePosixPath(*above[len(above) - depth :])
        yield str(prefix / name)
        yield str(prefix / name.with_name(with_format))


def _outside_edits(name: str, folder: OutputFolder) -> str:
    parent = (folder.root / name).parent
    return f"_{name}" if any(map(parent.is_relative_to, (folder.edits.root, folder.root / EDITS))) else name


def _is_of(record: Record, item: Item) -> bool:
    """Whether the record is of this very scan, which may have moved since."""
    if item.path and Owner.recorded(record).place == item.place:
        return True
    try:
        return record.input.sample_hash == sample_hash(item.open().stack)
    except ValueError:
        return False


def _is_vacant(name: str, folder: OutputFolder) -> bool:
    """Whether the name was ours, though its record is damaged, or else no file of the user's has it."""
    return folder.knows(name) or not any(folder.path(name, kind).exists() for kind in (*OUTPUT_ENDINGS, "record"))
