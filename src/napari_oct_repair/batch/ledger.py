"""The first rule: we replace or delete a file only if a ledger shows that we wrote it and it has not changed since."""

import itertools
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ..files.hashes import fingerprint
from ..files.record import KEPT, read_document, write_document

HIDDEN = ".oct-repair"


class _Written(BaseModel):
    files: dict[str, list[str]] = {}  # While a file is being replaced, it has both fingerprints.


def unused_name(path: Path) -> Path:
    """`scan_restored.kept-1.tif`, or the next number that is free."""
    names = (path.with_name(f"{path.stem}{KEPT}{number}{path.suffix}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


class Ledger:
    """What we wrote of one item's files. Whatever else is in the way is the user's, and goes where `keep` says."""

    def __init__(self, hidden: Path, name: str, keep: Callable[[Path], Path] = unused_name) -> None:
        self._hidden, self._path, self._keep = hidden, hidden / "ledgers" / f"{name}.json", keep
        self._written = (read_document(self._path, "ledger", _Written) or _Written()).files

    @property
    def names(self) -> list[str]:
        return list(self._written)

    def lists(self, file: Path) -> bool:
        """Whether we wrote a file of this name, whatever has become of it."""
        return file.name in self._written

    def owns(self, file: Path) -> bool:
        return self.lists(file) and file.is_file() and fingerprint(file) in self._written[file.name]

    def seems_untouched(self, file: Path) -> bool:
        """`owns`, without reading a file that is older than the ledger. It is never grounds to replace one."""
        is_there = self.lists(file) and file.is_file()
        return is_there and (changed_at(file) < self._path.stat().st_mtime_ns or self.owns(file))

    def enter(self, files: Iterable[Path]) -> None:
        """Add files that are known by other means to be as we wrote them."""
        self._store(self._written | {file.name: [fingerprint(file)] for file in files})

    def put(self, staged: Mapping[Path, Path]) -> list[Path]:
        """Move staged files, given by their targets, into place. Returns where the user's files were kept."""
        new = {target.name: [fingerprint(source)] for target, source in staged.items()}
        self._store(self._written | {name: self._written.get(name, []) + one for name, one in new.items()})
        kept = []
        for target, source in staged.items():
            kept += self._make_way(target)
            move(source, target)
        self._store(self._written | new)
        return kept

    def remove(self, files: Iterable[Path]) -> list[Path]:
        """Clear these names. Returns where the user's files were kept."""
        kept = []
        for file in files:
            kept += self._make_way(file)
            file.unlink(missing_ok=True)
            self.forget(file)
        return kept

    def forget(self, file: Path) -> None:
        if self.lists(file):
            self._store({name: known for name, known in self._written.items() if name != file.name})

    def _make_way(self, file: Path) -> list[Path]:
        if not file.exists() or self.owns(file):
            return []
        move(file, kept := self._keep(file))
        return [kept]

    def _store(self, written: dict[str, list[str]]) -> None:
        self._written = written
        if written:
            write_document(self._path, "ledger", _Written(files=dict(sorted(written.items()))))
        else:
            self._path.unlink(missing_ok=True)
            remove_empty_folders(self._path.parent, self._hidden)


def move(source: Path, target: Path) -> None:
    """In one step, unless the two lie on different drives, as a folder of edits and its output folder may."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.stat().st_dev == target.parent.stat().st_dev:
        source.replace(target)
    else:
        shutil.move(source, target)


def changed_at(path: Path) -> int:
    """When a file last changed, or came to its place: a copy may keep an old time of modification."""
    status = path.stat()
    return max(status.st_mtime_ns, status.st_ctime_ns)


def keep_beside(file: Path) -> Path:
    """Move a file out of the way, and return its new name."""
    move(file, kept := unused_name(file))
    return kept


def indexed_names(index: Path) -> list[str]:
    """The items that have a JSON file in this folder."""
    return [path.relative_to(index).as_posix().removesuffix(".json") for path in sorted(index.rglob("*.json"))]


def remove_empty_folders(folder: Path, root: Path) -> None:
    """From `folder` up to `root`, which stays. A folder's name can tell as much as a file's."""
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent
