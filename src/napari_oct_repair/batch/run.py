"""One item, from its input to its published outputs. A serial run and a Dask worker both call this."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..arrays import as_stack
from ..artifacts import open_repair, warm_up
from ..files import Scan
from ..files.edits import EXCLUDED
from ..files.hashes import hash_files, hash_layer, hash_pixels
from ..files.projected import projected
from ..files.record import EDITED, OUTPUT_ENDINGS, Hashes, Input, Record
from ..files.settings_file import describe_settings
from ..progress import Cancelled, Progress
from ..settings import Settings
from .edits import Edits
from .folder import OutputFolder
from .item import Item
from .owner import Owner
from .rows import Outcome, rows_of
from .writer import ResultWriter

PACKAGE_VERSION = version("napari-oct-repair")
# The share of an item's time that has gone when each of its steps begins and ends.
HASHING, PROJECTING, IDENTIFYING = (0, 0.02), (0.02, 0.04), (0.04, 0.05)
SURVEYING, REPAIRING = (0.05, 0.25), (0.25, 1)
CHANGED = "it changed while it was being repaired, or its edits did; run again"
_loading = threading.Lock()


@dataclass(frozen=True)
class Run:
    """What the items of a run share. `names_by_owner` is the index of the edits as the run began."""

    folder: OutputFolder
    settings: Settings
    model_hash: str
    names_by_owner: Mapping[str, set[str]]

    def process(self, item: Item, report: Callable[[float], None]) -> Outcome:
        """Repair the item unless it is up to date. `report` hears the share done, and may raise `Cancelled`."""
        try:
            report(0)
            return _Attempt(self, item, report).finish()
        except Cancelled:
            raise
        except Exception as error:
            return Outcome.failure(item, error)


def load_model(settings: Settings, model_hash: str) -> str:
    """Load the model, once in each process. Returns the device's name."""
    with _loading:
        return _warm_up(settings, model_hash)


@lru_cache(1)
def _warm_up(settings: Settings, model_hash: str) -> str:
    return warm_up(settings)


class _Attempt:
    def __init__(self, run: Run, item: Item, report: Callable[[float], None]) -> None:
        self.run, self.item, self.report = run, item, report
        self.folder, self.settings = run.folder, run.settings
        self.stamps = _stamps(item.files)
        self.scan = item.open()
        progress = self._step(HASHING)
        self.input_hash = hash_files(item.files, progress) if item.files else hash_layer(self.scan, progress)

    @cached_property
    def image(self) -> Scan:
        return projected(self.scan, self.settings, self._step(PROJECTING))

    def finish(self) -> Outcome:
        name, record = self.item.name, self._record_of_this_input()
        recorded = record.hashes.pixels if record else None
        pixels = recorded or hash_pixels(as_stack(self.image.data), self._step(IDENTIFYING))
        owner = Owner.of(self.item, self.scan, self.settings.artifact, pixels, self.input_hash)
        edits = Edits(self.folder.edits, name, owner)
        edits.gather(self.run.names_by_owner)
        files = {kind: path for kind, path in edits.files().items() if kind != EXCLUDED}
        self.stamps |= _stamps(files.values())
        used = {kind: hash_files([path]) for kind, path in files.items()}

        with self.folder.staging(name) as stage:
            if record and record.hashes.edits == used and self.folder.is_intact(name, record):
                reused = True
                edits.bind(edits.unbound())
                if (record.input.path, record.input.series) != (owner.path, owner.series):
                    record.input.path, record.input.series = owner.path, owner.series
                    self.folder.put_record(name, stage, record)
            else:
                reused, record = False, self.folder.publish(name, stage, self._repair(edits, used, stage))
        return Outcome(self.item, rows_of(record, edits), reused=reused, edits=frozenset(used.values()))

    def _record_of_this_input(self) -> Record | None:
        """The item's record, if nothing but its edits can have changed."""
        record, described = self.folder.record(self.item.name), describe_settings(self.settings)
        if record is None or record.hashes.pixels is None:
            return None
        recorded = record.package_version, record.settings, record.hashes.input, record.hashes.model
        is_same = recorded == (PACKAGE_VERSION, described["settings"], self.input_hash, self.run.model_hash)
        return record if is_same and record.input.series == self.item.series else None

    def _repair(self, edits: Edits, used: dict[str, str], stage: Path) -> Record:
        device = load_model(self.settings, self.run.model_hash)
        stack = as_stack(self.image.data)
        repair = open_repair(stack, self.settings, edits.read(stack.shape))
        self._check_unchanged()
        edits.bind(edits.unbound())
        repair.survey(self._step(SURVEYING))
        with ResultWriter(stage, self.image, repair) as writer:
            for chunk in repair.chunks(progress=self._step(REPAIRING)):
                writer.add(chunk)
            writer.finish()
        self._check_unchanged()
        if str(writer.pixels) != edits.owner.pixels:
            raise ValueError(CHANGED)
        if all(one.status == "unrepaired" for one in writer.slices):
            raise ValueError("the mask covers the whole image, so nothing is left to repair from")
        edited: dict[str, Any] = {EDITED + kind: value for kind, value in used.items()}
        hashes = Hashes(
            input=self.input_hash,
            model=self.run.model_hash,
            mask=hash_files([stage / "defects"]),
            pixels=edits.owner.pixels,
            **edited,
        )
        return Record(
            package_version=PACKAGE_VERSION,
            **describe_settings(self.settings),
            hashes=hashes,
            device=device,
            input=self._describe(edits.owner),
            found=repair.found(),
            outputs={kind: (stage / kind).stat().st_size for kind in OUTPUT_ENDINGS if (stage / kind).exists()},
            slices=writer.slices,
        )

    def _describe(self, owner: Owner) -> Input:
        return Input(
            path=owner.path,
            series=owner.series,
            sample_hash=owner.sample_hash,
            shape=list(self.scan.data.shape),
            dtype=str(self.scan.data.dtype),
            spacing_um=list(self.scan.spacing),
            intensity=self.scan.intensity,
            notes=list(self.scan.notes),
        )

    def _check_unchanged(self) -> None:
        if _stamps(self.stamps) != self.stamps:
            raise ValueError(CHANGED)

    def _step(self, span: tuple[float, float]) -> Progress:
        return lambda done, total: self.report(span[0] + (span[1] - span[0]) * done / total)


def _stamps(files: Iterable[Path]) -> dict[Path, tuple[int, int, int]]:
    statuses = {path: path.stat() for path in files if path.exists()}
    return {path: (status.st_size, status.st_mtime_ns, status.st_ino) for path, status in statuses.items()}
