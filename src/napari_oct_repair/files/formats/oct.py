"""`.OCT`, which is the suffix of three unrelated formats."""

from pathlib import Path
from zipfile import is_zipfile

from ..scan import Entry
from . import bioptigen, optovue


def entries(path: Path) -> list[Entry]:
    if bioptigen.is_bioptigen(path):
        return bioptigen.entries(path)
    if is_zipfile(path):
        raise ValueError("Thorlabs' format is not supported; export the scan as TIFF or DICOM")
    return optovue.entries(path)
