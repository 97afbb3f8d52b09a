"""What happened in an output folder since its last run: corrected outputs, new edits, and scans that have left."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ..files import read_image
from ..files.edits import read_edit
from ..files.hashes import hash_files
from ..files.record import Record
from .edits import Edits
from .folder import OutputFolder
from .ledger import changed_at
from .owner import Owner


def collect_edits(folder: OutputFolder, records: Mapping[str, Record], names: Collection[str]) -> None:
    """Tie the user's work to the scans that it was made for, before the items called `names` are run.

    The other items are left alone, unless their input is gone: one of `names` may be that scan.
    """
    for name, record in records.items():
        if name in names or _is_gone(record):
            edits = folder.edits_of(name, record)
            edits.bind(path for path, kind in edits.unbound().items() if _was_made_for(record, path, kind))
            if folder.edits.is_writable:
                _take_corrected_outputs(folder, record, edits)


def retire_renamed(
    folder: OutputFolder, records: Mapping[str, Record], done: Collection[str], spared: Collection[str]
) -> set[str]:
    """Remove the items whose input is gone, and is one of those just `done`. Returns their names."""
    present = {key for name in done for key in _keys(records[name])}
    renamed = {
        name
        for name, record in records.items()
        if name not in spared and any(key in present for key in _keys(record)) and _is_gone(record)
    }
    for name in renamed:
        folder.retire(name)
    return renamed


def _keys(record: Record) -> list[tuple[str, str, int]]:
    """A scan is known by its file or, if it was saved anew, by its pixels."""
    by_file = record.artifact, record.hashes.input, record.input.series or 0
    return [by_file, (record.artifact, record.hashes.pixels, 0)] if record.hashes.pixels else [by_file]


def _is_gone(record: Record) -> bool:
    return record.input.path is not None and not Path(record.input.path).exists()


def _was_made_for(record: Record, edit: Path, kind: str) -> bool:
    """Whether an edit with no binding is of the recorded scan, and not of one that has taken its place."""
    if _is_gone(record) or hash_files([edit]) == record.hashes.edits.get(kind):
        return True
    if record.input.path is None:
        return False
    return changed_at(edit) < changed_at(Path(record.input.path)) and Owner.recorded(record).has_left()


def _take_corrected_outputs(folder: OutputFolder, record: Record, edits: Edits) -> None:
    """One that cannot serve as an edit, or that would displace a newer edit, is kept beside the new output."""
    ledger = folder.ledger(edits.name)
    for kind in record.outputs.keys() & edits.kinds:
        path = folder.path(edits.name, kind)
        if not path.is_file() or not ledger.lists(path) or ledger.seems_untouched(path):
            continue
        present = folder.edits.files(edits.name, [kind])
        is_latest = (hash_files(present) if present else None) == record.hashes.edits.get(kind)
        if is_latest and _fits(path, kind, folder.path(edits.name, "restored")):
            edits.adopt(kind, path)


def _fits(path: Path, kind: str, image: Path) -> bool:
    try:
        read_edit(path, kind, read_image(image).stack.shape)
    except ValueError:
        return False
    return True
