"""The second rule: an edit belongs to the pixels and the repair that it was made for.

An edit lies under its item's name, and a hidden binding ties its bytes to its owner. One with no binding was put there
by hand. One whose scan is elsewhere waits in `set-aside`, in a folder that is named after its owner.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from ..artifacts import ARTIFACTS
from ..atomic import replacing
from ..files.edits import ENDINGS, EXCLUDED, KIND_OF_SUPPLIED, read_edit, write_edit
from ..files.hashes import fingerprint
from ..files.record import read_document, write_document
from ..supplied import Supplied
from .ledger import HIDDEN, Ledger, indexed_names, move, remove_empty_folders, unused_name
from .owner import Owner

SET_ASIDE, REPLACED = "set-aside", "replaced"


class _Bindings(BaseModel):
    owners: dict[str, Owner] = {}  # by a file's name and fingerprint
    set_aside: list[str] = []


@dataclass(frozen=True)
class EditFolder:
    """A folder of edits. If it is read-only, nothing in it is moved, and its bindings lie in `spare`."""

    root: Path
    spare: Path

    @property
    def is_writable(self) -> bool:
        return not self.root.exists() or os.access(self.root, os.W_OK)

    @property
    def hidden(self) -> Path:
        return self.root / HIDDEN if self.is_writable else self.spare

    def files(self, name: str, kinds: Iterable[str] = ENDINGS) -> dict[Path, str]:
        """Whatever lies under an item's name, with its kind."""
        paths = {self.root / (name + ending): kind for kind in kinds for ending in ENDINGS[kind]}
        return {path: kind for path, kind in paths.items() if path.is_file()}

    def bindings(self, name: str) -> _Bindings:
        return read_document(self.hidden / "bindings" / f"{name}.json", "bindings", _Bindings) or _Bindings()

    def names_by_owner(self) -> dict[str, set[str]]:
        """For the key of each owner, the names under which it has edits."""
        names = defaultdict(set)
        for name in indexed_names(self.hidden / "bindings"):
            for owner in self.bindings(name).owners.values():
                names[owner.keys[0]].add(name)
        return dict(names)


class Edits:
    """The edits of one owner, which go by the name of its item."""

    def __init__(self, folder: EditFolder, name: str, owner: Owner) -> None:
        self.folder, self.name, self.owner = folder, name, owner
        self.kinds = [*(KIND_OF_SUPPLIED[field] for field in ARTIFACTS[owner.artifact].editable), EXCLUDED]

    def files(self) -> dict[str, Path]:
        """Its own and those that are not bound yet, by kind."""
        files: dict[str, Path] = {}
        for path, kind, owner in self._survey():
            if owner is None or owner.is_same(self.owner):
                if kind in files:
                    raise ValueError(f"both {files[kind]} and {path.name} exist; keep one of them")
                files[kind] = path
        return files

    def unbound(self) -> dict[Path, str]:
        return {path: kind for path, kind, owner in self._survey() if owner is None}

    def exclusion(self) -> str | None:
        """The user's reason for excluding the scan, which may be empty; or None."""
        for path, _, owner in self._survey([EXCLUDED]):
            if owner is None or owner.is_same(self.owner):
                return " ".join(path.read_text("utf-8-sig", "replace").split())
        return None

    def notes(self) -> list[str]:
        """What lay under this name, but was made for another scan."""
        waiting = [name for name in self.folder.bindings(self.name).set_aside if (self.folder.root / name).exists()]
        unmoved = [path.name for path in self._of_others()]
        return [f"an edit of another scan or repair was set aside: {name}" for name in waiting + unmoved]

    def read(self, shape: tuple[int, ...]) -> Supplied:
        files = self.files()
        given = {field: kind for field, kind in KIND_OF_SUPPLIED.items() if kind in files}
        return Supplied(**{field: read_edit(files[kind], kind, shape) for field, kind in given.items()})

    def bind(self, files: Iterable[Path]) -> None:
        if files := list(files):
            with self._locked():
                self._note(_key(path.name, path) for path in files)

    def gather(self, names_by_owner: Mapping[str, set[str]]) -> None:
        """Set aside what belongs to others, and fetch what is this owner's: from there, or from a former name."""
        if not (self.folder.root.is_dir() and self.folder.is_writable):
            return
        with self._locked():
            self._set_others_aside()
            for name in {name for key in self.owner.keys for name in names_by_owner.get(key, ())} - {self.name}:
                Edits(self.folder, name, self.owner)._give_up()
            for key in self.owner.keys:
                for path in sorted((self.folder.root / SET_ASIDE / key).glob("*")):
                    self._take_back(path)
            self._note(_key(path.name, path) for path, _, owner in self._survey() if self.owner.is_same(owner))

    def save(self, kind: str, edit: Any) -> None:
        """Keep an edit in place of the present one. None leaves no edit of this kind."""
        if edit is None and not self.folder.files(self.name, [kind]):
            return
        target, staged = self._path(kind), self.folder.hidden / "staged" / f"{os.getpid()}-{id(self)}"
        if edit is not None:
            with replacing(staged) as partial:
                write_edit(partial, kind, edit)
        with self._locked():
            self._set_others_aside()
            ledger, earlier = self._ledger(), set(self.folder.files(self.name, [kind]))
            if edit is not None:
                self._note([_key(target.name, staged)])
                ledger.put({target: staged})
                earlier.discard(target)
            ledger.remove(earlier)
            self._note()

    def adopt(self, kind: str, file: Path) -> None:
        """Move a file of the user's here, in place of the present edit of its kind."""
        with self._locked():
            self._set_others_aside()
            self._ledger().remove(self.folder.files(self.name, [kind]))
            self._receive(file, self._path(kind))

    def _path(self, kind: str) -> Path:
        return self.folder.root / (self.name + ENDINGS[kind][0])

    def _survey(self, kinds: Iterable[str] = ()) -> list[tuple[Path, str, Owner | None]]:
        files = self.folder.files(self.name, kinds or self.kinds)
        owners = self.folder.bindings(self.name).owners if files else {}
        return [(path, kind, owners.get(_key(path.name, path))) for path, kind in files.items()]

    def _of_others(self) -> dict[Path, Owner]:
        return {path: owner for path, _, owner in self._survey() if owner and not owner.is_same(self.owner)}

    def _set_others_aside(self) -> None:
        for path, owner in self._of_others().items():
            self._set_aside(path, owner, is_noted=True)

    def _give_up(self) -> None:
        """Let go of this owner's edits, unless a copy of its scan still goes by this name."""
        for path, _, owner in self._survey():
            if (
                owner
                and owner.path
                and owner.is_same(self.owner)
                and (owner.place == self.owner.place or owner.has_left())
            ):
                self._set_aside(path, owner, is_noted=False)

    def _set_aside(self, path: Path, owner: Owner, *, is_noted: bool) -> None:
        target = self.folder.root / SET_ASIDE / owner.keys[0] / path.name
        if target.exists():
            move(target, self._replaced(target))
        if is_noted:
            self._note(set_aside=target)
        move(path, target)
        self._ledger().forget(path)
        self._note()
        remove_empty_folders(path.parent, self.folder.root)

    def _take_back(self, path: Path) -> None:
        for kind in self.kinds:
            for ending in filter(path.name.endswith, ENDINGS[kind]):
                if self.folder.files(self.name, [kind]):
                    move(path, self._replaced(path))
                else:
                    self._receive(path, self.folder.root / (self.name + ending))
        remove_empty_folders(path.parent, self.folder.root)

    def _receive(self, file: Path, target: Path) -> None:
        self._note([_key(target.name, file)])  # First, so that a kill never leaves the edit unbound.
        move(file, target)

    def _note(self, own: Iterable[str] = (), set_aside: Path | None = None) -> None:
        """Bind these keys to the owner, and forget the files that are gone."""
        earlier, root = self.folder.bindings(self.name), self.folder.root
        present = {_key(path.name, path) for path in self.folder.files(self.name)}
        owners = {key: owner for key, owner in earlier.owners.items() if key in present}
        waiting = {name for name in earlier.set_aside if (root / name).exists()}
        waiting |= {set_aside.relative_to(root).as_posix()} if set_aside else set()
        bindings = _Bindings(owners=owners | dict.fromkeys(own, self.owner), set_aside=sorted(waiting))
        path = self.folder.hidden / "bindings" / f"{self.name}.json"
        if not (bindings.owners or bindings.set_aside):
            path.unlink(missing_ok=True)
            remove_empty_folders(path.parent, self.folder.hidden)
        elif bindings != earlier:
            write_document(path, "bindings", bindings)

    def _ledger(self) -> Ledger:
        return Ledger(self.folder.hidden, self.name, keep=self._replaced)

    def _replaced(self, path: Path) -> Path:
        return unused_name(self.folder.root / SET_ASIDE / REPLACED / path.name)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Workers, reviews and runs into other output folders all share the edits."""
        with FileLock(self.folder.hidden / "edits.lock"):
            yield


def _key(name: str, content: Path) -> str:
    return f"{name} {fingerprint(content)}"
