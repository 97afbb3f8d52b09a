"""Where things lie in an output folder."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..files.edits import EDITS, Edits
from ..files.record import OUTPUT_ENDINGS, RECORD_ENDING, Record, read_record, write_record

SUMMARY = "summary.csv"
REPORT = "report.html"
HIDDEN = ".oct-repair"


@dataclass(frozen=True)
class OutputFolder:
    """An output folder, and the folder of edits that goes with it."""

    root: Path
    masks: Path

    @classmethod
    def at(cls, root: str | Path, masks: str | Path | None = None) -> "OutputFolder":
        return cls(Path(root).resolve(), Path(masks or Path(root, EDITS)).resolve())

    def path(self, name: str, kind: str) -> Path:
        """An item's "record", its "previews" for the report, or one of its outputs."""
        if kind == "previews":
            return self.root / HIDDEN / kind / f"{name}.json"
        return self.root / (name + (RECORD_ENDING if kind == "record" else OUTPUT_ENDINGS[kind]))

    def edits(self, name: str) -> Edits:
        return Edits(self.masks, name)

    def record(self, name: str) -> Record | None:
        return read_record(self.path(name, "record"))

    def records(self) -> Iterator[tuple[str, Record]]:
        """Every item that a run has left here. The previews serve as an index, as the folder may hold much else."""
        index = self.root / HIDDEN / "previews"
        for path in sorted(index.rglob("*.json")):
            name = path.relative_to(index).as_posix().removesuffix(".json")
            if record := self.record(name):
                yield name, record

    def is_whole(self, name: str, record: Record) -> bool:
        """Whether every output that the record lists is there, at its full size."""
        sizes = {self.path(name, kind): size for kind, size in record["outputs"].items()}
        return bool(sizes) and all(path.is_file() and path.stat().st_size == size for path, size in sizes.items())

    @contextmanager
    def staging(self, name: str) -> Iterator[Path]:
        """A private folder for an item's unfinished files. What an earlier, killed attempt left is removed."""
        attempts = self.root / HIDDEN / f"partial-{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}"
        shutil.rmtree(attempts, ignore_errors=True)
        stage = attempts / uuid.uuid4().hex
        stage.mkdir(parents=True)
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            with suppress(OSError):
                attempts.rmdir()

    def publish(self, name: str, stage: Path, record: Record) -> None:
        """Move the staged files, each named by its kind, into place. The record goes last."""
        kinds = [path.name for path in stage.iterdir()]
        write_record(stage / "record", record)
        if earlier := self.record(name):  # It must not vouch for a mix of old and new, but it still holds the name.
            write_record(stage / "withdrawn", earlier | {"outputs": {}})
            (stage / "withdrawn").replace(self.path(name, "record"))
            for kind in OUTPUT_ENDINGS.keys() - record["outputs"].keys():
                self.path(name, kind).unlink(missing_ok=True)
        for kind in [*kinds, "record"]:
            self.path(name, kind).parent.mkdir(parents=True, exist_ok=True)
            (stage / kind).replace(self.path(name, kind))
