import csv
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram


@cache
def _stack(make, count, shape):
    return np.stack([make(seed, shape).damaged for seed in range(count)])


@pytest.fixture
def angiograms():
    return _stack(striped_angiogram, 4, (128, 160)).copy()


@pytest.fixture
def bscans():
    return _stack(shadowed_bscan, 3, (192, 256)).copy()


@pytest.fixture
def put(tmp_path):
    """Writes an array as a TIFF under the test's folder."""

    def write(name, data, **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, data, photometric="minisblack", **options)
        return path

    return write


@pytest.fixture
def drop(put):
    """Writes a mask into the output folder's edits, as a user would by hand."""
    return lambda name, mask: put(f"out/edits/{name}.tif", (mask != 0) * np.uint8(255))


@pytest.fixture
def study(tmp_path, put, angiograms):
    """A folder of the items a, b and left/c, of which the last is a stack."""
    put("study/a.tif", angiograms[0])
    put("study/b.tif", angiograms[1])
    put("study/left/c.tif", angiograms)
    return tmp_path / "study"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def contents():
    """The bytes of every file under a folder, hidden ones too."""
    return lambda folder: {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def summary(out):
    def read():
        with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def command():
    return shutil.which("oct-repair", path=Path(sys.executable).parent) or "oct-repair"
