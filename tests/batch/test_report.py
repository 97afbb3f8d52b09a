import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest

from napari_oct_repair import StripeSettings, run_batch
from napari_oct_repair.batch import Row
from napari_oct_repair.batch.report.summary import write_summary

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<img src=x> & {{ 7 }} 眼"
# The report allows no script of its own, so a page around it asks the browser what it shows.
PROBE = """<meta charset="utf-8"><iframe src="report.html" onload="
    const all = query => [...this.contentDocument.querySelectorAll(query)];
    document.body.textContent = encodeURIComponent(JSON.stringify({
        titles: all('h3').map(title => title.textContent),
        failures: all('#unfinished td').map(cell => cell.textContent),
        images: all('img').map(image => [image.naturalWidth, image.naturalHeight]),
    }))"></iframe>"""


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1"])
def test_a_name_is_never_a_formula(out, summary, name):
    out.mkdir()
    row = Row(item=name, status="failed", note=name)
    write_summary(out / "summary.csv", [row, replace(row, item='a,"b";=c\n眼')])
    first, second = summary()
    assert (first["item"], first["note"], second["item"]) == (f"'{name}", f"'{name}", 'a,"b";=c\n眼')


@pytest.mark.skipif(not BROWSER or os.name == "nt", reason="needs Chromium, and markup in a file name")
def test_the_report_in_a_browser(tmp_path, put, drop, out, angiograms):
    mask = np.zeros(angiograms[:3].shape, bool)
    mask[0, 10:12], mask[1, 10:110], mask[2, 10:60] = True, True, True
    drop(f"{MARKUP}_defects", mask)
    (tmp_path / "<b>empty.png").touch()
    run_batch([put(f"{MARKUP}.tif", angiograms[:3]), tmp_path / "<b>empty.png"], out, StripeSettings())

    (alone := tmp_path / "alone").mkdir()
    shutil.copy(out / "report.html", alone)
    (alone / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update disable-sync"
    flags += " allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    arguments = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    page = subprocess.run([*arguments, (alone / "probe.html").as_uri()], capture_output=True, text=True, timeout=120)
    shown = json.loads(unquote(re.search(r"<body>(.*)</body>", page.stdout)[1]))
    assert shown["titles"] == [f"{MARKUP}, slice {index}" for index in (1, 2, 0)]
    assert shown["failures"][:2] == ["<b>empty", "failed"]
    assert shown["failures"][2].endswith("<b>empty.png: the file is empty")
    assert shown["images"] == [[160, 128]] * 9
