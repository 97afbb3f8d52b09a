"""One item, from its input to its published outputs. A serial run and a Dask worker both call this."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..arrays import as_stack
from ..artifacts import artifact_of, open_repair, warm_up
from ..files import Scan
from ..files.edits import ENDINGS
from ..files.hashes import glimpse, hash_files, hash_source
from ..files.membrane import write_membrane
from ..files.projected import projected
from ..files.record import OUTPUT_ENDINGS, Record
from ..files.settings_file import describe_settings
from ..progress import Cancelled, Progress
from ..settings import Settings
from ..supplied import Supplied
from .folder import OutputFolder
from .rows import Item, Outcome, rows_of
from .writer import ResultWriter

if TYPE_CHECKING:
    from ..repair import Repair

PACKAGE_VERSION = version("napari-oct-repair")
# The share of an item's time that has gone when each of its steps begins and ends.
HASHING, PROJECTING, SURVEYING, REPAIRING = (0, 0.02), (0.02, 0.05), (0.05, 0.25), (0.25, 1)
_loading = threading.Lock()


@dataclass(frozen=True)
class Job:
    """What the items of a run share."""

    folder: OutputFolder
    settings: Settings
    model_hash: str

    def run(self, item: Item, report: Callable[[float], None]) -> Outcome:
        """Repair the item unless it is up to date. `report` hears the share done, and may raise `Cancelled`."""

        def step(span: tuple[float, float]) -> Progress:
            return lambda done, total: report(span[0] + (span[1] - span[0]) * done / total)

        try:
            report(0)
            scan = item.open()
            recipe = self._recipe(item, step(HASHING))
            with self.folder.staging(item.name) as stage:
                record = self._current_record(item.name, recipe)
                reused = record is not None
                if record is None:
                    record = self._repair(item, scan, recipe, stage, step)
                    self.folder.publish(item.name, stage, record)
                elif record["input"]["path"] != item.path:
                    record["input"]["path"] = item.path
                    self.folder.publish(item.name, stage, record)
        except Cancelled:
            raise
        except Exception as error:
            return Outcome.failure(item, error)
        return Outcome(item, rows_of(item.name, record), reused=reused)

    def load_model(self) -> str:
        """Load the model, once in each process. Returns the device's name."""
        with _loading:
            return _warm_up(self.settings, self.model_hash)

    def _recipe(self, item: Item, progress: Progress) -> Record:
        """Everything that decides the outputs."""
        edits = self.folder.edits(item.name)
        hashes = {"input": hash_source(item.source, progress), "model": self.model_hash}
        hashes_of_edits = {f"edited_{kind}": edits.hash(kind) for kind in ENDINGS}
        return {
            "package_version": PACKAGE_VERSION,
            **describe_settings(self.settings),
            "hashes": hashes | hashes_of_edits,
        }

    def _current_record(self, name: str, recipe: Record) -> Record | None:
        record = self.folder.record(name)
        if record is None or not self.folder.is_whole(name, record):
            return None
        recorded = record | {"hashes": {key: record["hashes"].get(key) for key in recipe["hashes"]}}
        return record if all(recorded.get(key) == value for key, value in recipe.items()) else None

    def _repair(
        self, item: Item, source: Scan, recipe: Record, stage: Path, step: Callable[[tuple[float, float]], Progress]
    ) -> Record:
        device = self.load_model()
        scan = projected(source, self.settings, step(PROJECTING))
        edits, stack = self.folder.edits(item.name), as_stack(scan.data)
        artifact = artifact_of(self.settings)
        supplied = Supplied(
            mask=edits.mask("defects", stack.shape),
            vessels=edits.mask("vessels", stack.shape) if "vessels" in artifact.editable else None,
            membrane=edits.membrane(stack.shape) if "membrane" in artifact.editable else None,
        )
        repair = open_repair(stack, self.settings, supplied)
        repair.survey(step(SURVEYING))
        slices = _repair_slices(repair, scan, stage, step(REPAIRING))
        for name in artifact.lines:
            write_membrane(stage / name, getattr(repair, name))
        return recipe | {
            "hashes": recipe["hashes"] | {"mask": hash_files([stage / "defects"])},
            "device": device,
            "input": _describe(item, source),
            "found": repair.found(),
            "outputs": {kind: (stage / kind).stat().st_size for kind in OUTPUT_ENDINGS if (stage / kind).exists()},
            "slices": slices,
        }


@lru_cache(1)
def _warm_up(settings: Settings, model_hash: str) -> str:
    return warm_up(settings)


def _repair_slices(repair: "Repair", scan: Scan, stage: Path, progress: Progress) -> list[Record]:
    with ResultWriter(stage, scan, repair) as writer:
        for chunk in repair.chunks(progress=progress):
            writer.add(chunk)
        writer.finish()
    if all(measures["status"] == "unrepaired" for measures in writer.slices):
        raise ValueError("the mask covers the whole image, so nothing is left to repair from")
    return writer.slices


def _describe(item: Item, scan: Scan) -> Record:
    return {
        "path": item.path,
        "glimpse": glimpse(scan),
        "shape": list(scan.data.shape),
        "dtype": str(scan.data.dtype),
        "spacing_um": list(scan.spacing),
        "intensity": scan.intensity,
        "notes": list(scan.notes),
    }
