"""The one way in: the scans that a file or a folder holds, and reading one of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .formats import SLICE_FORMATS, format_of, reader_of
from .formats.entries import entries_of, open_entry
from .formats.slices import open_slices
from .names import in_natural_order, is_image, scan_name, slice_files
from .record import is_output
from .scan import Entry, Planes, Scan, reading, to_scan


@dataclass(frozen=True)
class Series:
    """One scan of a file or a folder, not yet read. Nothing in it comes from a header.

    Attributes:
        path: The file, or the folder whose slices it gathers.
        index: Its number among the scans of `path`, from 0, or None if it is the only one.
        files: Every file that it is read from.
    """

    path: Path
    index: int | None
    files: tuple[Path, ...]

    @property
    def name(self) -> str:
        """What its outputs are called."""
        return scan_name(self.path) + ("" if self.index is None else f"_series{self.index}")

    def read(self) -> Scan:
        """Read it. A bad file raises a ValueError that names it and the cause."""
        if not self.path.is_dir():
            return _read_file(self.path, self.index)
        with reading(self.path):
            planes = _open_gathered(self.files)
        return _as_scan(self, planes)


def read_image(path: str | os.PathLike[str], series: int | str | None = None) -> Scan:
    """Read a file, or a folder of numbered slices, as a grey image or stack in its stored dtype.

    Stacks load lazily where the format allows. A bad file raises a ValueError that names it and the cause.

    Args:
        path: The file or folder.
        series: Which of several scans: its place in `list_series`, or the name of a variable or data set.
    """
    path = Path(path)
    if not path.is_dir():
        return _read_file(path, series)
    found = list_series(path)
    with reading(path):
        if not found:
            raise ValueError("the folder holds no images of a scan")
        position = 0 if series is None and len(found) == 1 else series
        if position is None or position not in range(len(found)):
            raise _not_chosen(series, [f"{len(one.files)} files" if one.path == path else one.name for one in found])
    return found[int(position)].read()


def read_files(paths: Sequence[str | os.PathLike[str]]) -> list[Scan]:
    """Files of one slice each as a stack, in natural order. Each DICOM series among them is a stack of its own."""
    files = in_natural_order(map(Path, paths))
    scans = [series.read() for series in _series_among(files[0].parent, files, stack=True)]
    return [replace(scan, path=None, files=()) if scan.path not in files else scan for scan in scans]


def list_series(path: str | os.PathLike[str]) -> list[Series]:
    """The scans of a file, or of a folder, from their headers. Fundus images and reports are left out."""
    path = Path(path)
    with reading(path):
        if path.is_dir():
            found = _series_among(path, slice_files(path), stack=True)
            return [series for series in found if series.path == path or _is_volume_format(series.path)]
        scans = [entry for entry in entries_of(path) if entry.is_scan]
    return [Series(path, _number(position, len(scans)), (path, *entry.parts)) for position, entry in enumerate(scans)]


def series_of(path: Path) -> list[Series]:
    """The scans of a file or folder that the user named. If there is none, `read` of the one returned says why."""
    return _listed(path) or [Series(path, None, (path,))]


def series_in(folder: Path, stack: bool = False) -> list[Series]:
    """The scans directly in a folder, readable or not. With `stack`, its single images are the slices of one."""
    files = in_natural_order(path for path in folder.iterdir() if is_image(path) and not is_output(path))
    return _series_among(folder, files, stack)


def _listed(path: Path) -> list[Series]:
    try:
        return list_series(path)
    except ValueError:
        return [Series(path, None, (path,))]  # Reading it raises the cause.


def _series_among(folder: Path, files: list[Path], stack: bool) -> list[Series]:
    """The stacks that the files form together, then the scans that stand alone."""
    formats = {path: format_of(path) for path in files}
    alone = {path: _listed(path) for path in files if formats[path] not in (*SLICE_FORMATS, "dicom")}
    parts = {part for found in alone.values() for series in found for part in series.files[1:]}
    files = [path for path in files if path not in parts]

    groups: dict[object, list[Path]] = {}
    for path in files:
        if formats[path] == "dicom" and (key := reader_of(path).stack_key(path)) and (stack or key.series):
            groups.setdefault(key, []).append(path)
    gathered = [group for group in groups.values() if len(group) > 1]
    is_export = "heyex_xml" in formats.values()  # It lists its own slices.
    if stack and not is_export and (slices := [path for path in files if formats[path] in SLICE_FORMATS]):
        gathered.append(slices)
    stacks = [Series(folder, _number(position, len(gathered)), tuple(group)) for position, group in enumerate(gathered)]
    taken = {path for group in gathered for path in group}
    return stacks + [series for path in files if path not in taken for series in alone.get(path) or _listed(path)]


def _is_volume_format(path: Path) -> bool:
    return format_of(path) not in (None, *SLICE_FORMATS)


def _number(position: int, scans: int) -> int | None:
    return position if position or scans > 1 else None


def _open_gathered(files: tuple[Path, ...]) -> Planes:
    if files[0].is_dir():
        raise ValueError("the folder holds no images of a scan, or cannot be listed")
    return reader_of(files[0]).open_frames(files) if format_of(files[0]) == "dicom" else open_slices(files)


def _read_file(path: Path, series: int | str | None) -> Scan:
    with reading(path):
        entries = entries_of(path)
        position, notes = _choose(entries, series)
        entry = entries[position]
        planes = open_entry(path, position, entry)
    index = _number(position, sum(entry.is_scan for entry in entries))
    return _as_scan(Series(path, index, (path, *entry.parts)), replace(planes, notes=planes.notes + notes))


def _as_scan(series: Series, planes: Planes) -> Scan:
    return replace(to_scan(planes, series.name, series.path), series=series.index, files=series.files)


def _choose(entries: list[Entry], series: int | str | None) -> tuple[int, list[str]]:
    """The position of the entry that is asked for, and what to warn of."""
    labels = [entry.label for entry in entries]
    scans = sum(entry.is_scan for entry in entries)
    if isinstance(series, str) and series.lstrip("/") in filter(None, labels):
        return labels.index(series.lstrip("/")), []
    if series is not None and series in range(len(entries)):
        return int(series), []
    if series is None and scans <= 1:
        return 0, [] if scans else ["it is a photograph or a report, and no OCT scan"]
    if series is None and entries[0].is_default:
        return 0, [f"it holds {scans} series, and only the first is read; choose another with series="]
    raise _not_chosen(series, [f"{entry.label} {entry.open().shape}".strip() for entry in entries])


def _not_chosen(series: int | str | None, choices: list[str]) -> ValueError:
    listed = ", ".join(f"{number}: {choice}" for number, choice in enumerate(choices))
    problem = "it holds several scans" if series is None else f"it has no series {series!r}"
    return ValueError(f"{problem}; choose with series= from {listed}")
