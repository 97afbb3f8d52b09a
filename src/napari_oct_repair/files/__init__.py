"""Reading the files that people have, and writing the ones that a repair leaves."""

from .formats import SUFFIXES, UNSUPPORTED_SUFFIXES
from .lazy import LazyStack
from .names import is_image, scan_name
from .read import Series, list_series, read_image, series_in, series_of
from .scan import Scan, as_scan
from .settings_file import load_settings, save_settings

__all__ = [
    "SUFFIXES",
    "UNSUPPORTED_SUFFIXES",
    "LazyStack",
    "Scan",
    "Series",
    "as_scan",
    "is_image",
    "list_series",
    "load_settings",
    "read_image",
    "save_settings",
    "scan_name",
    "series_in",
    "series_of",
]
