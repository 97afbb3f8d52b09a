"""The loop between a run and a person: open an item with its edits, exclude it, or save a repair with its edits."""

import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Stack, as_stack
from ..artifacts import artifact_of
from ..files import LazyStack, Scan, load_settings
from ..files.edits import EXCLUDED, KIND_OF_SUPPLIED, holds
from ..files.hashes import hash_files, hash_pixels
from ..files.projected import projected
from ..files.record import Record
from ..settings import Settings
from ..supplied import NOTHING, Supplied
from .clock import BatchProgress, Clock
from .discovery import discover
from .edits import Edits
from .folder import OutputFolder
from .item import Item
from .leftovers import collect_edits
from .owner import Owner
from .report import write_tables
from .rows import Outcome, Row, rows_of
from .runner import opened, run_items

DRAWN_IN_A_REVIEW = ("mask", "field", "membrane")


class EditsInTheWay(ValueError):
    """Saving would replace other edits of the same scan. `edits` holds their hashes."""

    def __init__(self, files: dict[str, Path]) -> None:
        self.edits = frozenset(files)
        names, folder = ", ".join(path.name for path in files.values()), next(iter(files.values())).parent
        super().__init__(f"{folder} already holds other edits of this scan: {names}. Replace them?")


@dataclass(frozen=True)
class Review:
    """An item as the next run would see it.

    Attributes:
        scan: What was repaired: the input, or its projection.
        settings: The run's settings.
        edits: Those that were stored when it was opened.
    """

    scan: Scan
    settings: Settings
    edits: Supplied
    _stored: Edits

    def save(self, edits: Supplied) -> None:
        """Keep these in place of the stored ones. Only what a review can draw, or has added, is ever dropped."""
        given = {name: getattr(edits, name) for name in artifact_of(self.settings).editable}
        lasting = {name for name in given if name not in DRAWN_IN_A_REVIEW and getattr(self.edits, name) is not None}
        given = {name: edit for name, edit in given.items() if name not in lasting or edit is not None}
        for kind, edit in _changes(self._stored, given, self.scan.stack.shape).items():
            self._stored.save(kind, edit)


def open_review(item: Item, output: str | Path, *, masks: str | Path | None = None) -> Review:
    """An item of an earlier run, with its edits."""
    folder = OutputFolder.at(output, masks)
    record, scan = _record(folder, item), item.open()
    settings = load_settings(folder.path(item.name, "record"))
    image = projected(scan, settings)
    owner = Owner.of(item, scan, record.artifact, hash_pixels(image.stack), record.hashes.input)
    if not owner.is_same(Owner.recorded(record)):
        raise ValueError(f"{item.name} has changed since it was repaired; run the batch again")
    collect_edits(folder, {item.name: record}, [item.name])
    stored = Edits(folder.edits, item.name, owner)
    stored.gather({})
    edits = stored.read(image.stack.shape)
    stored.bind(stored.unbound())
    held: dict[str, Any] = {name: _held(edit) for name, edit in vars(edits).items() if isinstance(edit, LazyStack)}
    return Review(image, settings, replace(edits, **held), stored)


def set_excluded(item: Item, is_excluded: bool, output: str | Path, *, masks: str | Path | None = None) -> list[Row]:
    """Exclude an item of an earlier run, or take it back in. Returns its rows, which `refresh_tables` writes."""
    folder = OutputFolder.at(output, masks)
    record = _record(folder, item)
    edits = folder.edits_of(item.name, record)
    edits.save(EXCLUDED, "" if is_excluded else None)
    return rows_of(record, edits)


def refresh_tables(
    outcomes: list[Outcome],
    output: str | Path,
    *,
    masks: str | Path | None = None,
    on_wait: Callable[[], None] = lambda: None,
) -> None:
    """Write a run's tables and report anew, from its records and exclusions as they are now."""
    folder = OutputFolder.at(output, masks)
    with folder.locked(on_wait):
        records, current = folder.records(), {outcome.item.name: outcome for outcome in outcomes}
        for name, outcome in current.items():
            if name in records and not outcome.error:
                current[name] = replace(outcome, rows=rows_of(records[name], folder.edits_of(name, records[name])))
        write_tables(folder, [outcome.item for outcome in outcomes], current, records)


def save_repair(
    scan: Scan,
    output: str | Path,
    settings: Settings,
    edits: Supplied = NOTHING,
    *,
    replacing: Collection[str] = (),
    progress: Callable[[BatchProgress], None] | None = None,
) -> Outcome:
    """Make these the scan's edits in the output folder, and run the batch on this one scan.

    The files are therefore a batch's, and the record is true of them even if the mask changed after the last repair.

    Args:
        replacing: The hashes of the stored edits that may go. Any other raises `EditsInTheWay`.
    """
    folder = OutputFolder.at(output)
    with opened(folder, discover(scan), settings, progress) as [item]:
        clock = Clock([item], progress)
        stack = as_stack(projected(scan, settings, clock.idle).data)
        edits.check_shape(stack.shape)
        stored = Edits(folder.edits, item.name, Owner.of(item, scan, settings.artifact, hash_pixels(stack, clock.idle)))
        stored.gather(folder.edits.names_by_owner())
        changes = _changes(stored, {name: getattr(edits, name) for name in artifact_of(settings).editable}, stack.shape)
        displaced = {hash_files([path]): path for kind, path in stored.files().items() if kind in changes}
        if displaced.keys() - set(replacing):
            raise EditsInTheWay(displaced)
        for kind, edit in changes.items():
            stored.save(kind, edit)
        [outcome] = run_items([item], folder, settings, progress=progress)
    if outcome.error:
        raise ValueError(outcome.error)
    return outcome


def _record(folder: OutputFolder, item: Item) -> Record:
    if (record := folder.record(item.name)) is None:
        raise ValueError(f"{item.name} has no results in {folder.root}")
    return record


def _changes(stored: Edits, given: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """By kind, those of these values of `Supplied` that differ from what is stored."""
    files, by_kind = stored.files(), {KIND_OF_SUPPLIED[name]: edit for name, edit in given.items()}

    def is_stored(kind: str, edit: Any) -> bool:
        return kind not in files if edit is None else kind in files and holds(files[kind], kind, edit, shape)

    return {kind: edit for kind, edit in by_kind.items() if not is_stored(kind, edit)}


def _held(mask: Stack) -> LazyStack:
    """A compressed copy in memory, since the review will replace the file that it came from."""
    shape, dtype = mask.shape, mask.dtype
    packed = [zlib.compress(mask[index].tobytes(), 1) for index in range(shape[0])]
    return LazyStack(
        shape, dtype, lambda index: np.frombuffer(zlib.decompress(packed[index]), dtype).reshape(shape[1:])
    )
