import shutil

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from napari_oct_repair import StripeSettings, as_scan, run_batch
from napari_oct_repair.batch.discovery import discover
from napari_oct_repair.batch.folder import OutputFolder
from napari_oct_repair.batch.naming import assign_names


def planned(inputs, out):
    folder = OutputFolder.at(out)
    return [item.name for item in assign_names(discover(inputs, folder), folder, {}, "stripes")]


def names(inputs, out, **options):
    return [outcome.item.name for outcome in run_batch(inputs, out, StripeSettings(), **options)]


def touch(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return [root / file for file in files]


def test_a_tree_is_mirrored_without_its_strays(tmp_path, out):
    touch(tmp_path / "in", "10.png", "2.PNG", "v1.2.ome.tif", "Thumbs.db", "._2.PNG", ".git/x.png", "od/2.png")
    assert planned(tmp_path / "in", out) == ["2", "10", "v1.2", "od/2"]


def test_same_names_are_told_apart_by_format_or_folder(tmp_path, out):
    assert planned(touch(tmp_path, "scan.png", "scan.tif", "scan.png"), out) == ["scan_png", "scan_tif"]
    assert planned(touch(tmp_path, "p1/od/s.tif", "p2/od/s.tif"), out) == ["p1/od/s", "p2/od/s"]
    assert planned([tmp_path / "p1", tmp_path / "p2"], out) == ["p1/od/s", "p2/od/s"]


FILES = st.tuples(
    st.sampled_from(["", "a/", "edits/", "a/a/"]),
    st.sampled_from(["a", "A", "a_tif", "a_2", "a.ome", "é", "e\u0301"]),
    st.sampled_from([".tif", ".png", ".TIF"]),
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(FILES, min_size=1, max_size=12), st.booleans())
def test_no_two_inputs_share_a_name_and_none_lands_in_edits(tmp_path_factory, files, as_tree):
    root = tmp_path_factory.mktemp("names")
    paths = touch(root / "in", *files)
    found = planned(root / "in" if as_tree else paths, root / "out")
    assert len(found) >= sum(path.is_file() for path in (root / "in").rglob("*"))
    assert len({name.casefold().replace("e\u0301", "é") for name in found}) == len(found)
    assert not any(name.startswith("edits/") for name in found)


def test_a_later_namesake_leaves_the_first_its_name_and_results(study, put, out, angiograms, summary):
    assert names(study / "a.tif", out) == ["a"]
    first = (out / "a_restored.tif").read_bytes()
    Image.fromarray(angiograms[2]).save(study / "a.png")
    assert names([study / "a.png", study / "a.tif"], out) == ["a_png", "a"]
    assert names(put("other/a.tif", angiograms[3]), out) == ["a_tif"]
    assert names(as_scan(angiograms[1], name="a"), out) == ["a_2"]
    assert (out / "a_restored.tif").read_bytes() == first
    assert [row["item"] for row in summary()] == ["a_2", "a", "a_png", "a_tif"]


def test_a_moved_study_is_still_up_to_date(tmp_path, study, out, summary):
    run_batch(study, out, StripeSettings())
    moved = shutil.move(study, tmp_path / "archive")
    outcomes = run_batch(moved, out, StripeSettings())
    assert [(outcome.item.name, outcome.reused) for outcome in outcomes] == [("a", True), ("b", True), ("left/c", True)]
    assert summary()[0]["source"] == str(tmp_path.resolve() / "archive" / "a.tif")


@pytest.mark.parametrize("place", [".", "results", ".."])
def test_outputs_are_never_taken_for_inputs(study, angiograms, contents, place):
    out, inputs = study / place, contents(study)
    assert names(study, out) == ["a", "b", "left/c"]
    (out / "edits").mkdir()
    Image.fromarray(angiograms[0] * 0).save(out / "edits/a_defects.png")
    assert names(study, out) == ["a", "b", "left/c"]
    assert names(sorted(study.glob("*.tif")), out) == ["a", "b"]
    assert names(study, study / "second try") == ["a", "b", "left/c"]
    assert inputs.items() <= contents(study).items()


def test_a_stack_repaired_into_its_own_folder_stays_the_same_stack(put, angiograms):
    [folder] = {put(f"volume/{number}.tif", plane).parent for number, plane in enumerate(angiograms)}
    for reused in (False, True):
        [outcome] = run_batch(folder, folder, StripeSettings(), stack=True)
        assert (len(outcome.rows), outcome.reused) == (4, reused)


def test_the_users_files_are_not_replaced_by_outputs_of_the_same_name(study, put, angiograms):
    put("study/a_restored.tif", angiograms[3])
    (study / "b.json").write_text('{"eye": "left"}')
    (study / "left/c_membrane.csv").write_text("1,2,3")
    for _ in range(2):
        assert names(study, study) == ["a_tif", "a_restored", "b_tif", "left/c_tif"]
    np.testing.assert_array_equal(tifffile.imread(study / "a_restored.tif"), angiograms[3])
    assert (study / "b.json").read_text() == '{"eye": "left"}'
