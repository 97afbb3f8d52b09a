"""The loop between a run and a person: open an item with its mask, and save a repair with its edits."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..artifacts import artifact_of
from ..files import Edits, Scan, load_settings, read_image
from ..files.membrane import read_membrane
from ..files.projected import projected
from ..settings import Settings
from .clock import BatchProgress
from .discovery import discover
from .folder import OutputFolder
from .naming import assign_names
from .rows import Item, Outcome
from .runner import open_folder, run_items


@dataclass(frozen=True)
class Review:
    """An item as the next run would see it.

    Attributes:
        scan: What was repaired: the input, or its projection.
        settings: The run's settings.
        mask: The edited mask, or else the detected one.
        membrane: The run's membrane with any edit over it, or None for an angiogram.
        edits: Where to save corrections.
    """

    scan: Scan
    settings: Settings
    mask: np.ndarray
    membrane: np.ndarray | None
    edits: Edits


def open_review(item: Item, output: str | Path, *, masks: str | Path | None = None) -> Review:
    """An item of an earlier run, with its mask and membrane ready to edit."""
    folder = OutputFolder.at(output, masks)
    record = folder.record(item.name)
    if record is None or not folder.is_whole(item.name, record):
        raise ValueError(f"{item.name} has no results in {folder.root}")
    settings, edits = load_settings(folder.path(item.name, "record")), folder.edits(item.name)
    scan = projected(item.open(), settings)
    shape, stack_shape = scan.data.shape, scan.stack.shape
    stored = edits.mask("defects", stack_shape)
    if stored is None:
        stored = read_image(folder.path(item.name, "defects")).stack
    if stored.shape != stack_shape:
        raise ValueError(f"{item.name} has changed since it was repaired; run the batch again")
    mask = np.asarray(stored, bool).reshape(shape)
    if "membrane" not in artifact_of(settings).editable:
        return Review(scan, settings, mask, None, edits)
    membrane = read_membrane(folder.path(item.name, "membrane"), stack_shape[::2])
    if (edited := edits.membrane(stack_shape)) is not None:
        membrane = np.where(np.isnan(edited), membrane, edited)
    return Review(scan, settings, mask, membrane.reshape(*shape[:-2], -1), edits)


def save_repair(
    source: Scan | Path,
    output: str | Path,
    settings: Settings,
    *,
    mask: Any = None,
    membrane: np.ndarray | None = None,
    vessels: Any = None,
    progress: Callable[[BatchProgress], None] | None = None,
) -> Outcome:
    """Keep the user's edits in the output folder, and run the batch on this one scan.

    The files are therefore a batch's, and the record is true of them even if the mask changed after the last repair.
    """
    folder = open_folder(output)
    [item] = assign_names(discover(source, folder, stack=True)[:1], folder)  # Of a folder, not its subfolders.
    edits = folder.edits(item.name)
    for given, save in ((mask, edits.save_mask), (membrane, edits.save_membrane), (vessels, edits.save_vessels)):
        if given is not None:
            save(given)
    [outcome] = run_items([item], folder, settings, progress=progress)
    if outcome.error:
        raise ValueError(outcome.error)
    return outcome
