"""Runs each page's `python` blocks in order. A block that cannot run here is fenced as `py`."""

import re
from pathlib import Path

import pytest
import tifffile

from napari_oct_repair import synthetic

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.name: blocks
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.fixture(scope="module")
def files():
    """What the examples take the reader to have."""
    return {
        "angiogram.tif": synthetic.angiogram()[0],
        "volume.tif": synthetic.bscan_volume()[0][20:26],
        "scans/left.tif": synthetic.striped_angiogram(1).damaged,
        "scans/right.tif": synthetic.striped_angiogram(2).damaged,
    }


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, image in files.items():
        tifffile.imwrite(name, image)
    namespace = {"__name__": "__main__"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), namespace)
