"""The JSON record of how an item's outputs were made. It is written last, so it vouches for them."""

from pathlib import Path
from typing import Any

from .tiff_writer import is_own_tiff
from .versioned import read_json, to_json

Record = dict[str, Any]

TIFF_ENDINGS = {
    kind: f"_{kind}.tif" for kind in ("restored", "defects", "uncertainty", "vessels", "enhanced", "flattened")
}
OUTPUT_ENDINGS = TIFF_ENDINGS | {"membrane": "_membrane.csv"}
RECORD_ENDING = ".json"
EVALUATION_PLOT, EVALUATION_TABLE = "evaluation.png", "evaluation.csv"


def write_record(path: Path, record: Record) -> None:
    path.write_bytes(to_json("record", record))


def read_record(path: Path) -> Record | None:
    """The record, or None if there is no sound one."""
    try:
        record = read_json(path, "record")
    except (OSError, ValueError):
        return None
    return record if {"settings", "hashes", "input", "outputs", "slices"} <= record.keys() else None


def is_output(path: Path) -> bool:
    """Whether an image is the result of some run, and so no input."""
    for ending in TIFF_ENDINGS.values():
        if path.name.endswith(ending):
            record = path.with_name(path.name.removesuffix(ending) + RECORD_ENDING)
            return is_own_tiff(path) or read_record(record) is not None
    return path.name == EVALUATION_PLOT and path.with_name(EVALUATION_TABLE).exists()
