import base64
import csv
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from napari_oct_repair import ShadowSettings, StripeSettings, correct_shadows, measure_vessels, read_image, run_batch
from napari_oct_repair.batch import Row
from napari_oct_repair.batch.report import page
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


def titles(out):
    return re.findall("<h3>(.*)</h3>", (out / "report.html").read_text("utf-8"))


def test_the_tables_measure_the_saved_mask_in_millimetres_and_by_region(put, drop, out, angiograms, summary):
    (mask := np.zeros(angiograms[0].shape, bool))[40:44] = True
    (regions := np.zeros(mask.shape, np.uint8))[:, :60] = 7
    drop("a_defects", mask), put("out/edits/a_regions.tif", regions)
    path = put("a.tif", angiograms[0])
    run_batch(path, out, StripeSettings(pixel_size=12.5))
    vessels, [row] = read_image(out / "a_vessels.tif").data, summary()
    with (out / "summary_regions.csv").open(encoding="utf-8-sig", newline="") as file:
        [region] = csv.DictReader(file)
    assert (row["edits"], row["skeleton_unit"], region["region"]) == ("defects; regions", "mm", "region_7")
    for line, stage, where in ((row, "after", None), (row, "clear", ~mask), (region, "after", regions)):
        expected = measure_vessels(vessels, 12.5, where)
        found = [float(line[f"{name}_{stage}"]) for name in ("density", "skeleton", "diameter")]
        assert found == pytest.approx([expected.density, expected.length, expected.diameter], rel=1e-4)

    (out / "edits/a_regions.tif").unlink()
    run_batch(path, out, StripeSettings(pixel_size=12.5))
    assert not list(out.glob("summary_regions*"))


def test_a_caption_cannot_be_read_in_the_report(put, drop, out, angiograms):
    export = np.pad(angiograms[0], ((0, 64), (0, 0)))
    export[150:170, 40:120:4] = 255
    drop("a_field", np.indices(export.shape)[0] < 128)
    run_batch(put("a.tif", export), out, StripeSettings())
    before, after = re.findall('jpeg;base64,([^"]*)', (out / "report.html").read_text("utf-8"))
    for data in (before, after):
        picture = np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("L"))
        assert picture[160, 60:100].std() < 2 < 20 < picture[:128, 20:].std()


def test_a_volume_is_saved_and_shown_from_above(put, out, bscans):
    calibrated = {
        "imagej": True,
        "resolution": (1 / 10, 1 / 4),
        "metadata": {"axes": "ZYX", "unit": "um", "spacing": 50},
    }
    run_batch([put("eye.tif", bscans, **calibrated), put("line.tif", bscans[0])], out, ShadowSettings(slab_top=-5))
    result = correct_shadows(bscans, slab_top=-5)
    for kind in ("en_face_before", "en_face"):
        view = read_image(out / f"eye_{kind}.tif")
        np.testing.assert_allclose(view.data, getattr(result, kind), rtol=1e-5)
        assert view.spacing == pytest.approx((50, 10))
    assert not list(out.glob("line_en_face*"))
    assert titles(out)[0] == "eye"
    assert (out / "report.html").read_text("utf-8").count("<figcaption>After, with the membrane") == 4


def test_a_long_stack_crowds_no_item_out_and_the_methods_count_all(tmp_path, put, drop, out, angiograms, monkeypatch):
    monkeypatch.setattr(page, "WORST_SLICES", 2)
    (mask := np.zeros(angiograms.shape, bool))[:, 60:64] = True
    drop("a_defects", mask[0])
    (tmp_path / "empty.png").touch()
    inputs = [put("a.tif", angiograms[0]), put("blinks.tif", 0 * angiograms), tmp_path / "empty.png"]
    run_batch(inputs, out, StripeSettings(detail=0.5))
    assert titles(out) == ["blinks, slice 0", "blinks, slice 1", "a, slice 0"]
    report = (out / "report.html").read_text("utf-8")
    for said in (
        "with sensitivity 0.5, detail 0.5 and otherwise the default settings. Of 2 scans, we excluded none.",
        "In the 5 slices that we kept, a median of 0.0% of the scan lines was repaired (range 0.0% to 3.1%)",
        "We corrected or supplied the defect mask of 1 scan.",
        "blank: 1",
        "arXiv:2202.10360",
        "Not counted above: 1 scan that could not be read or repaired.",
    ):
        assert said in report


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
