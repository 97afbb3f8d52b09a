"""The one runner behind the Batch widget, the command line and scripts."""

import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..learning.model_file import model_hash
from ..settings import Settings
from .clock import BatchProgress, Clock
from .discovery import discover
from .folder import REPORT, SUMMARY, OutputFolder
from .job import Job
from .naming import assign_names
from .report import write_report
from .rows import Item, Outcome, Row, rows_of
from .summary import write_summary

# What the first lines of our own tables hold, even after a spreadsheet has saved them.
SIGNATURES = {SUMMARY: b"repaired_share", REPORT: b"napari-oct-repair"}


def run_batch(
    inputs: Any,
    output: str | Path,
    settings: Settings,
    *,
    stack: bool = False,
    masks: str | Path | None = None,
    workers: int = 0,
    scheduler: str | None = None,
    progress: Callable[[BatchProgress], None] | None = None,
    on_item: Callable[[Outcome], None] | None = None,
) -> list[Outcome]:
    """Repair every input that is not up to date, then write `summary.csv` and `report.html`.

    A bad file fails alone. Running again finishes whatever was interrupted.

    Args:
        inputs: A file, a folder tree, an array or a `Scan`, or a list of them.
        output: The folder for the results.
        settings: `StripeSettings` or `ShadowSettings`, which choose the repair.
        stack: Read each folder as one stack, instead of each of its files as an item.
        masks: The folder of edited masks and membranes, if not `edits` in `output`.
        workers: How many local Dask processes share the files. With 0, this process does the work.
        scheduler: The address of a Dask scheduler whose workers share the files.
        progress: Called as the work goes on. It may raise `Cancelled` to stop the run.
        on_item: Called as each item ends.

    Returns:
        An outcome for each item, in the order of the inputs.
    """
    if workers < 0 or (workers and scheduler):
        raise ValueError("give either a positive number of workers or a scheduler")
    if masks and not Path(masks).is_dir():
        raise ValueError(f"the folder of masks {masks} does not exist")
    folder = open_folder(output, masks)
    items = assign_names(discover(inputs, folder, stack=stack), folder)
    if masks and not any(folder.edits(item.name).exist for item in items):
        warnings.warn(f"{masks} holds no edit of these inputs, such as {items[0].name}_defects.tif", stacklevel=2)
    return run_items(items, folder, settings, workers, scheduler, progress, on_item)


def open_folder(output: str | Path, masks: str | Path | None = None) -> OutputFolder:
    """The output folder, unless a run would replace something of the user's there."""
    folder = OutputFolder.at(output, masks)
    if folder.root.is_file():
        raise ValueError(f"the output {output} is a file, not a folder")
    if folder.root.is_relative_to(folder.masks):
        raise ValueError(f"the output folder {output} must not lie within the folder of masks")
    for name, signature in SIGNATURES.items():
        if (path := folder.root / name).exists() and path.stat().st_size:
            with path.open("rb") as file:
                if signature not in file.read(1000):
                    raise ValueError(f"{path} is not from OCT Repair; move it or choose another output folder")
    return folder


def run_items(
    items: list[Item],
    folder: OutputFolder,
    settings: Settings,
    workers: int = 0,
    scheduler: str | None = None,
    progress: Callable[[BatchProgress], None] | None = None,
    on_item: Callable[[Outcome], None] | None = None,
) -> list[Outcome]:
    """Run items that have their names."""
    job = Job(folder, replace(settings, model=settings.model and settings.model.resolve()), model_hash(settings))
    if scheduler is None:  # An absent device or a bad model stops the run before it starts.
        job.load_model()
    clock, outcomes = Clock(items, progress), {}
    folder.root.mkdir(parents=True, exist_ok=True)
    try:
        with closing(_outcomes(job, items, clock, workers, scheduler)) as arriving:
            for outcome in arriving:
                outcomes[outcome.item.name] = outcome
                if on_item:
                    on_item(outcome)
                clock.finish(outcome)
    finally:
        rows = _all_rows(items, outcomes, folder)
        write_report(folder, rows)
        write_summary(folder.root / SUMMARY, rows)
    return [outcomes[item.name] for item in items]


def _outcomes(job: Job, items: list[Item], clock: Clock, workers: int, scheduler: str | None) -> Generator[Outcome]:
    """A layer exists only in this process, so it is always repaired here."""
    shared = [item for item in items if isinstance(item.source, Path)] if workers or scheduler else []
    if shared:
        from .cluster import run_on_dask

        yield from run_on_dask(job, shared, clock, workers, scheduler)
    for item in items:
        if not (shared and isinstance(item.source, Path)):
            yield job.run(item, partial(clock.advance, item.name))


def _all_rows(items: list[Item], outcomes: dict[str, Outcome], folder: OutputFolder) -> list[Row]:
    """This run's rows, then those of the other results in the folder, so that redoing one item loses no table."""
    rows, names = [], {item.name for item in items}
    for item in items:
        pending = Row(item=item.name, status="pending", note="the run stopped first", source=item.path or "")
        rows += outcomes[item.name].rows if item.name in outcomes else [pending]
    for name, record in folder.records():
        if name not in names and folder.is_whole(name, record):
            rows += rows_of(name, record, "from an earlier run")
    return rows
