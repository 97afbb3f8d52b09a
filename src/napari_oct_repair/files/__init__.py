"""Reading the files that people have, and writing the ones that a repair leaves."""

from .edits import Edits
from .lazy import LazyStack
from .read import SUFFIXES, VENDOR_SUFFIXES, read_image
from .scan import Scan, as_scan
from .settings_file import load_settings, save_settings

__all__ = [
    "SUFFIXES",
    "VENDOR_SUFFIXES",
    "Edits",
    "LazyStack",
    "Scan",
    "as_scan",
    "load_settings",
    "read_image",
    "save_settings",
]
