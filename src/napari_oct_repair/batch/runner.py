"""The one runner behind the Batch widget, the command line and scripts."""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..learning.model_file import model_hash
from ..settings import Settings
from .clock import BatchProgress, Clock
from .discovery import discover
from .folder import OutputFolder
from .item import Item
from .leftovers import collect_edits, retire_renamed
from .naming import assign_names
from .report import write_tables
from .rows import Outcome
from .run import Run, load_model

Listener = Callable[[BatchProgress], None]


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

    A bad file fails alone. Running again finishes whatever was interrupted. While another run has the output folder,
    this one waits.

    Args:
        inputs: A file, a folder tree, an array or a `Scan`, or a list of them.
        output: The folder for the results.
        settings: `StripeSettings` or `ShadowSettings`, which choose the repair.
        stack: Read each folder as one stack, instead of each of its files as an item.
        masks: The folder of edits, if not `edits` in `output`.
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
    if workers or scheduler:
        _check_cluster_extra()
    folder = OutputFolder.at(output, masks)
    found = discover(inputs, folder, stack=stack)
    with opened(folder, found, settings, progress, is_local=scheduler is None) as items:
        outcomes = run_items(items, folder, settings, workers, scheduler, progress, on_item)
    if masks and not any(folder.edits.files(item.name) for item in items):
        warnings.warn(f"{masks} holds no edit of these inputs, such as {items[0].name}_defects.tif", stacklevel=2)
    return outcomes


@contextmanager
def opened(
    folder: OutputFolder, found: list[Item], settings: Settings, progress: Listener | None, *, is_local: bool = True
) -> Iterator[list[Item]]:
    """Lock the folder, and give the items their names in it."""
    folder.check()
    model = model_hash(settings)
    if is_local:  # An absent device or a bad model stops the run before it starts.
        load_model(_portable(settings), model)
    with folder.locked(Clock(found, progress).wait):
        records = folder.records()
        items = assign_names(found, folder, records, settings.artifact)
        unindexed = {item.name: folder.record(item.name) for item in items if item.name not in records}
        records |= {name: record for name, record in unindexed.items() if record}
        collect_edits(folder, records, {item.name for item in items})
        yield items


def run_items(
    items: list[Item],
    folder: OutputFolder,
    settings: Settings,
    workers: int = 0,
    scheduler: str | None = None,
    progress: Listener | None = None,
    on_item: Callable[[Outcome], None] | None = None,
) -> list[Outcome]:
    """Run the items of an opened folder."""
    run = Run(folder, _portable(settings), model_hash(settings), folder.edits.names_by_owner())
    clock, outcomes = Clock(items, progress), {}
    try:
        with closing(_outcomes(run, items, clock, workers, scheduler)) as arriving:
            for outcome in arriving:
                outcomes[outcome.item.name] = outcome
                if on_item:
                    on_item(outcome)
                clock.finish(outcome)
    finally:
        records = folder.records()
        done = {name for name, outcome in outcomes.items() if not outcome.error and name in records}
        for name in retire_renamed(folder, records, done, spared={item.name for item in items}):
            del records[name]
        write_tables(folder, items, outcomes, records)
    return [outcomes[item.name] for item in items]


def _portable(settings: Settings) -> Settings:
    """A worker may have another working directory."""
    return replace(settings, model=settings.model and settings.model.resolve())


def _check_cluster_extra() -> None:
    try:
        import_module("distributed")
        import_module("cryptography")
    except ImportError as error:
        raise ValueError('workers and schedulers need an extra: pip install "napari-oct-repair[cluster]"') from error


def _outcomes(run: Run, items: list[Item], clock: Clock, workers: int, scheduler: str | None) -> Generator[Outcome]:
    """A layer exists only in this process, so it is always repaired here."""
    shared = [item for item in items if item.files] if workers or scheduler else []
    if shared:
        from .cluster import run_on_dask

        yield from run_on_dask(run, shared, clock, workers, scheduler)
    for item in items:
        if not (shared and item.files):
            yield run.process(item, partial(clock.advance, item.name))
