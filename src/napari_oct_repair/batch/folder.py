"""Where things lie in an output folder, and how an item's files come and go."""

import hashlib
import shutil
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..files.hashes import hash_files
from ..files.record import OUTPUT_ENDINGS, RECORD_ENDING, TIFF_ENDINGS, Record, read_record, write_document
from ..files.tiff_writer import is_own_tiff
from .edits import EditFolder, Edits
from .ledger import HIDDEN, Ledger, indexed_names, move, remove_empty_folders
from .owner import Owner

EDITS = "edits"
SUMMARY, REGIONS, REPORT = "summary.csv", "summary_regions.csv", "report.html"
# What the first lines of our own tables hold, even after a spreadsheet has saved them.
SIGNATURES = {SUMMARY: b"repaired_share", REPORT: b"napari-oct-repair"}
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class OutputFolder:
    """An output folder, and the folder of edits that goes with it."""

    root: Path
    edits: EditFolder

    @classmethod
    def at(cls, root: str | Path, masks: str | Path | None = None) -> "OutputFolder":
        root = Path(root).resolve()
        return cls(root, EditFolder(Path(masks or root / EDITS).resolve(), spare=root / HIDDEN))

    @property
    def hidden(self) -> Path:
        return self.root / HIDDEN

    def check(self) -> None:
        """Refuse a folder that cannot take a run."""
        if self.root.is_file():
            raise ValueError(f"the output {self.root} is a file, not a folder")
        if self.root.is_relative_to(self.edits.root):
            raise ValueError(f"the output folder {self.root} must not lie within the folder of masks")
        for name, signature in SIGNATURES.items():
            if (path := self.root / name).exists() and path.stat().st_size:
                with path.open("rb") as file:
                    if signature not in file.read(1000):
                        raise ValueError(f"{path} is not from OCT Repair; move it or choose another output folder")

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Have the folder to ourselves. `on_wait` is called for as long as another run has it, and may raise."""
        lock = FileLock(self.hidden / "run.lock", timeout=0)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                on_wait()
                lock.timeout = POLL_SECONDS
        try:
            for left_by_a_kill in self.hidden.glob("partial-*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            yield
        finally:
            lock.release()

    def path(self, name: str, kind: str) -> Path:
        """An item's "record", its "previews" for the report, or one of its outputs."""
        if kind == "previews":
            return self.hidden / kind / f"{name}.json"
        return self.root / (name + (RECORD_ENDING if kind == "record" else OUTPUT_ENDINGS[kind]))

    def knows(self, name: str) -> bool:
        """Whether some run has had an item of this name."""
        return self.path(name, "previews").exists()

    def record(self, name: str) -> Record | None:
        return read_record(self.path(name, "record"))

    def records(self) -> dict[str, Record]:
        """Every item that a run has left here. The previews serve as an index, as the folder may hold much else."""
        return {name: record for name in indexed_names(self.hidden / "previews") if (record := self.record(name))}

    def edits_of(self, name: str, record: Record) -> Edits:
        """The edits of the scan that a record was made from."""
        return Edits(self.edits, name, Owner.recorded(record))

    def ledger(self, name: str) -> Ledger:
        """The first release kept none. Its record then tells which files are as they were written."""
        ledger = Ledger(self.hidden, name)
        if not ledger.names and (record := self.record(name)):
            kinds = [kind for kind in record.outputs if self._is_as_recorded(name, kind, record)]
            ledger.enter(self.path(name, kind) for kind in ["record", *kinds])
        return ledger

    def is_intact(self, name: str, record: Record) -> bool:
        """Whether the record and all that it lists are as we wrote them."""
        ledger, kinds = self.ledger(name), ["record", *record.outputs]
        is_whole = bool(record.outputs) and self.knows(name)
        return is_whole and all(ledger.seems_untouched(self.path(name, kind)) for kind in kinds)

    @contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """A private folder for an item's unfinished files. What a worker that died left of it is removed."""
        attempts = self.hidden / f"partial-{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}"
        shutil.rmtree(attempts, ignore_errors=True)
        stage = attempts / uuid.uuid4().hex
        stage.mkdir(parents=True)
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            with suppress(OSError):
                attempts.rmdir()

    @contextmanager
    def replacing(self, group: str) -> Iterator[Path]:
        """A folder for files that are of no one item. They take the place of those last written for this group."""
        name = f".{group}"  # No item can have it.
        with self.staging(name) as stage:
            yield stage
            ledger, staged = (
                Ledger(self.hidden, name),
                {self.root / path.name: path for path in sorted(stage.iterdir())},
            )
            obsolete = [self.root / file for file in ledger.names if self.root / file not in staged]
            kept = ledger.remove(obsolete) + ledger.put(staged)
        for path in kept:
            warnings.warn(f"the earlier file may hold your work, and was kept as {path}", stacklevel=3)

    def publish(self, name: str, stage: Path, record: Record) -> Record:
        """Move the staged files, each named by its kind, into place. Returns the record, which goes last."""
        kept = []
        if earlier := self.record(name):  # It must not vouch for a mix of old and new, but it still holds the name.
            kept += self.put_record(name, stage, earlier.model_copy(update={"outputs": {}}))
        ledger = self.ledger(name)
        move(stage / "previews", self.path(name, "previews"))
        obsolete = [self.path(name, kind) for kind in OUTPUT_ENDINGS if kind not in record.outputs]
        kept += ledger.remove(filter(ledger.lists, obsolete))
        kept += ledger.put({self.path(name, kind): stage / kind for kind in record.outputs})
        if kept:
            notes = [f"your version of an output was kept as {path.name}" for path in kept]
            record = record.model_copy(update={"notes": notes})
        self.put_record(name, stage, record)
        return record

    def put_record(self, name: str, stage: Path, record: Record) -> list[Path]:
        write_document(stage / "record", "record", record)
        return self.ledger(name).put({self.path(name, "record"): stage / "record"})

    def retire(self, name: str) -> None:
        """Remove an item whose results now go by another name."""
        ledger = self.ledger(name)
        ledger.remove(filter(ledger.lists, (self.path(name, kind) for kind in (*OUTPUT_ENDINGS, "record"))))
        self.path(name, "previews").unlink(missing_ok=True)
        for kind in ("record", "previews"):
            remove_empty_folders(self.path(name, kind).parent, self.root)

    def _is_as_recorded(self, name: str, kind: str, record: Record) -> bool:
        path = self.path(name, kind)
        if not path.is_file() or path.stat().st_size != record.outputs[kind]:
            return False
        if kind == "defects":
            return hash_files([path]) == record.hashes.mask
        is_older = path.stat().st_mtime_ns <= self.path(name, "record").stat().st_mtime_ns
        return is_older and (kind not in TIFF_ENDINGS or is_own_tiff(path))
