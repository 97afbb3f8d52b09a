import itertools
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from napari_oct_repair import Cancelled, StripeSettings, run_batch
from napari_oct_repair.learning.model_file import model_path

SETTINGS = StripeSettings()


@pytest.fixture
def unbroken(tmp_path, study, contents):
    """What a run that nothing disturbs leaves, for the study as it is now."""

    def run():
        run_batch(study, tmp_path / "unbroken", SETTINGS)
        return contents(tmp_path / "unbroken")

    return run


def redone(study, out, settings=SETTINGS):
    outcomes = run_batch(study, out, settings)
    assert not any(outcome.error for outcome in outcomes)
    return [outcome.item.name for outcome in outcomes if not outcome.reused]


def test_only_what_changed_is_redone(study, put, drop, out, angiograms):
    everything = ["a", "b", "left/c"]
    assert redone(study, out) == everything
    written = (out / "a_restored.tif").stat().st_mtime_ns
    (study / "a.tif").touch()
    assert redone(study, out) == []
    assert (out / "a_restored.tif").stat().st_mtime_ns == written

    put("study/b.tif", angiograms[2])
    assert redone(study, out) == ["b"]
    for mask in (angiograms[0] > 250, angiograms[0] > 240):
        edit = drop("a_defects", mask)
        assert redone(study, out) == ["a"]
    edit.unlink()
    assert redone(study, out) == ["a"]
    (out / "a_vessels.tif").unlink()
    (out / "b_restored.tif").write_bytes(b"cut")
    (out / "left/c.json").write_text("{")
    assert redone(study, out) == everything
    assert redone(study, out, StripeSettings(sensitivity=0.4)) == everything


def test_a_changed_model_file_redoes_the_item(tmp_path, study, out):
    model = Path(shutil.copy(model_path(SETTINGS), tmp_path / "ours.safetensors"))
    settings = StripeSettings(model=model)
    assert [redone(study / "a.tif", out, settings) for _ in range(2)] == [["a"], []]
    with safe_open(model_path(SETTINGS), "numpy") as shipped:
        save_file({name: w * w.dtype.type(0.99) for name, w in load_file(model).items()}, model, shipped.metadata())
    assert redone(study / "a.tif", out, settings) == ["a"]


def test_a_cancel_leaves_whole_items_and_the_next_run_finishes(study, out, summary, contents, unbroken):
    def cancel(progress):
        if progress.name == "left/c" and progress.fraction > 0.9:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(study, out, SETTINGS, progress=cancel)
    assert [row["status"] == "pending" for row in summary()] == [False, False, True]
    assert not [name for name in contents(out) if "left" in name or "partial" in name]
    assert redone(study, out) == ["left/c"]
    assert contents(out) == unbroken()


@pytest.mark.parametrize("earlier", [SETTINGS, None])
def test_a_stop_between_any_two_renames_is_recovered(tmp_path, put, angiograms, contents, monkeypatch, earlier):
    """With earlier results in place, the broken run has other settings, and its files must not pass for theirs."""
    study = put("study/a.tif", angiograms[0, :32, :32]).parent
    run_batch(study / "a.tif", tmp_path / "unbroken", SETTINGS)
    replace = Path.replace
    for stop in itertools.count():
        out, renames = tmp_path / f"out{stop}", itertools.count()
        if earlier:
            shutil.copytree(tmp_path / "unbroken", out)

        def interrupted(path, target, stop=stop, renames=renames):
            if next(renames) == stop:
                raise KeyboardInterrupt
            return replace(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", interrupted)
            try:
                run_batch(study / "a.tif", out, StripeSettings(threshold=1) if earlier else SETTINGS)
                break
            except KeyboardInterrupt:
                pass
        run_batch(study / "a.tif", out, SETTINGS)
        recovered, expected = contents(out), contents(tmp_path / "unbroken")
        for files in (recovered, expected):  # It may still list a file that was about to be written.
            del files[".oct-repair/ledgers/a.json"]
        assert recovered == expected
    assert stop >= 9


def test_after_a_real_kill_the_same_command_finishes(study, put, out, angiograms, command, contents, unbroken):
    put("study/left/c.tif", np.tile(angiograms, (10, 1, 1)))
    arguments = [command, "stripes", study, "-o", out]
    with subprocess.Popen(arguments) as process:
        while not ((out / "b.json").exists() and any(out.glob(".oct-repair/partial-*/*/restored"))):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert not (out / "left").exists()
    assert redone(study, out) == ["left/c"]
    assert contents(out) == unbroken()


def test_after_a_full_disk_the_same_run_finishes(study, out, contents, unbroken):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        outcomes = run_batch(study, out, SETTINGS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [bool(outcome.error) for outcome in outcomes] == [False, False, True]
    assert not [name for name in contents(out) if "left" in name or "partial" in name]
    assert redone(study, out) == ["left/c"]
    assert contents(out) == unbroken()
