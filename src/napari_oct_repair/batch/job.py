"""One item, from its input to its published outputs. A serial run and a Dask worker both call this."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..arrays import as_stack
from ..files import Edits, Scan
from ..files.edits import ENDINGS
from ..files.hashes import glimpse, hash_files, hash_source
from ..files.membrane import write_membrane
from ..files.record import OUTPUT_ENDINGS, Record
from ..files.settings_file import describe_settings
from ..progress import Cancelled, Progress, silent
from ..projection import project_as_set
from ..settings import Settings, StripeSettings
from .chunks import repaired_chunks, shrinking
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
        from ..api import open_repair

        device = self.load_model()
        scan = projected(source, self.settings, step(PROJECTING))
        edits, stack = self.folder.edits(item.name), as_stack(scan.data)
        is_stripes = isinstance(self.settings, StripeSettings)
        repair = open_repair(stack, self.settings, membrane=None if is_stripes else edits.membrane(stack.shape))
        shrinking(repair, partial(repair.survey, step(SURVEYING)))
        slices = _repair_slices(repair, scan, edits, stage, step(REPAIRING))
        if is_stripes:
            found = {"axis": repair.axis, "threshold": repair.threshold}  # type: ignore[attr-defined]
        else:
            write_membrane(stage / "membrane", repair.membrane)  # type: ignore[attr-defined]
            found = {"flattened_membrane_row": repair.flat_row}  # type: ignore[attr-defined]
        return recipe | {
            "hashes": recipe["hashes"] | {"mask": hash_files([stage / "defects"])},
            "device": device,
            "input": _describe(item, source),
            "found": found,
            "outputs": {kind: (stage / kind).stat().st_size for kind in OUTPUT_ENDINGS if (stage / kind).exists()},
            "slices": slices,
        }


@lru_cache(1)
def _warm_up(settings: Settings, model_hash: str) -> str:
    from ..api import warm_up

    return warm_up(settings)


def projected(scan: Scan, settings: Settings, progress: Progress = silent) -> Scan:
    """A volume's en-face image if the settings ask for one. An image is en face already."""
    if not isinstance(settings, StripeSettings) or settings.projection == "none" or len(scan.data.shape) == 2:
        return scan
    if sum(length > 1 for length, _ in scan.axes.values()) > 1:
        raise ValueError(f"a projection needs one volume, but {scan.name} has the axes {''.join(scan.axes)}YX")
    image, axis = project_as_set(scan.data, settings, progress), settings.projection_axis
    return Scan(image, scan.spacing[:axis] + scan.spacing[axis + 1 :], scan.name, notes=scan.notes)


def _repair_slices(repair: "Repair", scan: Scan, edits: Edits, stage: Path, progress: Progress) -> list[Record]:
    shape, settings = repair.stack.shape, repair.settings
    mask = edits.mask("defects", shape)
    vessels = edits.mask("vessels", shape) if isinstance(settings, StripeSettings) else None
    axis = settings.axis if isinstance(settings, StripeSettings) and mask is not None else repair.axis
    with ResultWriter(stage, scan, axis, is_edited=mask is not None) as writer:
        done = 0
        for chunk in repaired_chunks(repair, mask, vessels):
            writer.add(chunk)
            done += len(chunk.before)
            progress(done, shape[0])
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
