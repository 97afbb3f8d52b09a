"""One runner for a layer, files or a folder tree, on this machine or on Dask."""

from .clock import BatchProgress
from .discovery import read_usable
from .folder import REPORT, SUMMARY
from .item import Item
from .review import EditsInTheWay, Review, open_review, refresh_tables, save_repair, set_excluded
from .rows import MEASURES, Outcome, Row
from .runner import run_batch

__all__ = [
    "MEASURES",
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
    "refresh_tables",
    "run_batch",
    "save_repair",
    "set_excluded",
]
