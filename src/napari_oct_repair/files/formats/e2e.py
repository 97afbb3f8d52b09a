"""Heidelberg's database export, `.e2e`."""

from pathlib import Path

import numpy as np
from eyepy.io.he.e2e_format import TypesEnum, containerheader_format, datacontainer_format
from eyepy.io.he.e2e_reader import E2EFolder, E2ESeriesStructure, HeE2eReader

from ..scan import Planes
from .vol import FOURTH_ROOT, fourth_root

EMPTY_ABOVE = 1.99  # The largest 16-bit value marks pixels that registration left empty.


def open_planes(path: Path) -> Planes:
    with HeE2eReader(path) as reader:
        scans = [(series, bscans) for series in reader.series if (bscans := _bscans(series))]
        if not scans:
            raise ValueError("it holds no B-scans, or is truncated")
        series, bscans = scans[0]
        header = series.slices[bscans[0].slice_id].get_meta()
    end = max(folder.start + folder.size for folder in reader.file_hierarchy.all_folders)
    if end + containerheader_format.sizeof() > path.stat().st_size:
        raise ValueError("the file is truncated")

    def read(index: int) -> np.ndarray:
        with path.open("rb") as file:  # A folder's own `.data` would keep every B-scan in memory.
            file.seek(bscans[index].start)
            return fourth_root(datacontainer_format.parse_stream(file).item.data, EMPTY_ABOVE)

    size = header["size_y"], header["size_x"]
    notes = [f"it holds {len(scans)} series, and only the first is read"] if len(scans) > 1 else []
    if len(bscans) < header["n_bscans"]:
        notes.append(f"it holds only {len(bscans)} of its series' {header['n_bscans']} B-scans")
    shape = size if len(bscans) == 1 else (len(bscans), *size)
    return Planes(shape, np.float32, read, intensity=FOURTH_ROOT, notes=notes)


def _bscans(series: E2ESeriesStructure) -> list[E2EFolder]:
    """A series' B-scans in order, without its fundus images. eyepy's volumes would refuse circle and star scans."""
    slices = [series.slices[number] for number in sorted(series.slices)]
    return [folder for part in slices for folder in part.folders.get(TypesEnum.image, []) if folder.ind == 1]
