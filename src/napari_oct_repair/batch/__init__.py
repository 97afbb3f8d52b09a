"""One runner for a layer, files or a folder tree, on this machine or on Dask."""

from .clock import BatchProgress
from .folder import REPORT, SUMMARY
from .review import EditsInTheWay, Review, open_review, save_repair, set_excluded
from .rows import Item, Outcome, Row
from .runner import run_batch
from .usable import read_usable

__all__ = [
    "REPORT",
    "SUMMARY",
    "BatchProgress",
    "EditsInTheWay",
    "Item",
    "Outcome",
    "Review",
    "Row",
    "open_review",
    "read_usable",
    "run_batch",
    "save_repair",
    "set_excluded",
]
