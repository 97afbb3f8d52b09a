import csv
import subprocess
import sys
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from napari_oct_repair import ShadowSettings, StripeSettings, load_settings, save_settings
from napari_oct_repair.artifacts import ARTIFACTS, load_model
from napari_oct_repair.batch.discovery import discover
from napari_oct_repair.cli import main


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    """The scores themselves are tested with the training."""
    for module, widths in (("evaluate", "WIDTHS"), ("adapt", "_WIDTHS")):
        monkeypatch.setattr(import_module(f"napari_oct_repair.training.{module}"), widths, (2, 24))
        monkeypatch.setattr(import_module(f"napari_oct_repair.training.{module}"), "_TRIALS", 3)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_help_imports_neither_torch_nor_qt():
    code = (
        "import sys; from napari_oct_repair.cli import build_parser; build_parser().format_help();"
        "import napari_oct_repair.batch; print({'torch', 'qtpy', 'napari'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("artifact", ARTIFACTS)
def test_every_setting_is_an_option_and_in_the_manual(capsys, artifact):
    with pytest.raises(SystemExit):
        run(artifact, "--help")
    shown, manual = capsys.readouterr().out, (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    for setting in fields(ARTIFACTS[artifact].settings):
        option = f"--{setting.name.replace('_', '-')}"
        assert option in shown and option in manual


def test_the_exit_status_says_whether_any_item_failed(study, out, capsys):
    (study / "a.tif").rename(study / "œil gauche.TIF")
    assert run("stripes", study, "-o", out) == 0
    assert (out / "œil gauche_restored.tif").exists()
    (study / "empty.png").touch()
    assert run("stripes", study, "-o", out) == 1
    printed = capsys.readouterr()
    assert "0 done, 3 up to date, 1 failed" in printed.out
    assert "empty.png: the file is empty" in printed.err


def test_a_pattern_is_expanded_where_the_shell_leaves_it(study, out, summary):
    assert run("stripes", study / "*.tif", "-o", out) == 0
    assert [row["item"] for row in summary()] == ["a", "b"]


def test_options_override_the_settings_file(tmp_path, study, out):
    save_settings(StripeSettings(sensitivity=0.7, widest_vessel=9), file := tmp_path / "tuned.json")
    assert run("stripes", study / "a.tif", "-o", out, "--settings", file, "--sensitivity", 0, "--threshold", 4) == 0
    assert load_settings(out / "a.json") == StripeSettings(sensitivity=0, widest_vessel=9, threshold=4)


def test_mistakes_get_one_line(tmp_path, study, out, capsys):
    save_settings(ShadowSettings(), file := tmp_path / "tuned.json")
    assert run("stripes", study, "-o", out, "--settings", file) == 1
    assert run("stripes", study, "-o", out, "--sensitivity", 7) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "settings for shadows, not stripes" in first
    assert "from 0 to 1" in second
    assert not out.exists()


@pytest.mark.parametrize("given", [[], ["scan.tif"]])
def test_view_hands_its_input_to_napari(monkeypatch, given):
    opened = []
    monkeypatch.setitem(sys.modules, "napari_oct_repair.widgets.launch", SimpleNamespace(view=opened.append))
    assert run("view", *given) == 0
    assert opened == [Path(given[0]) if given else None]


def test_evaluate_writes_its_scores_and_skips_a_bad_file(study, capsys):
    (study / "empty.png").touch()
    assert run("evaluate", "stripes", study, "-o", study) == 1
    printed = capsys.readouterr()
    assert "vessel density" in printed.out
    assert printed.err.startswith("left out empty: ")
    with (study / "evaluation.csv").open(newline="") as file:
        ours = [row for row in csv.DictReader(file) if row["method"] == "repair"]
    assert float(ours[0]["psnr"]) > float(ours[-1]["psnr"])
    assert Image.open(study / "evaluation.png").size == (1200, 900)
    assert [item.name for item in discover(study)] == ["a", "b", "empty", "left/c"]


def test_evaluate_replaces_only_its_own_files(tmp_path, study, capsys):
    (study / "evaluation.csv").write_text("my scores")
    Image.new("L", (40, 40)).save(study / "evaluation.png")
    for _ in range(2):
        assert run("evaluate", "stripes", study / "a.tif", "-o", study) == 0
    assert sorted(path.name for path in study.glob("*.kept-*")) == ["evaluation.kept-1.csv", "evaluation.kept-1.png"]
    assert (study / "evaluation.kept-1.csv").read_text() == "my scores"
    assert "evaluation.kept-1.csv" in capsys.readouterr().err
    assert [item.name for item in discover(study)] == ["a", "b", "left/c"]


def test_a_model_trained_from_scratch_can_be_used_and_adapted(tmp_path, study, out, capsys):
    raw, adapted = tmp_path / "models/raw.safetensors", tmp_path / "adapted.safetensors"
    raw.parent.mkdir()
    raw.write_text("an earlier model")
    assert (
        run("train", "stripes", study / "a.tif", "-o", raw, "--from-scratch", "--parts", "grader", "--steps", 1e-9) == 0
    )
    assert raw.with_name("raw.kept-1.safetensors").read_text() == "an earlier model"
    assert load_model(StripeSettings(model=raw)).training_notes["grader"]["stages"][0]["steps"] == 1
    assert run("stripes", study / "a.tif", "-o", out, "--model", raw) == 0
    assert load_settings(out / "a.json").model == raw.resolve()

    status = run("train", "stripes", study / "a.tif", "-o", adapted, "--model", raw, "--seconds", 0.5)
    improved = "The new model is better" in capsys.readouterr().out
    assert (status, adapted.exists()) == ((0, True) if improved else (1, False))


@pytest.mark.parametrize(("options", "cause"), [(["-o", "a.tif"], ".safetensors"), (["--steps", 2], "--from-scratch")])
def test_training_refuses_at_once_what_it_cannot_do(tmp_path, study, capsys, options, cause):
    assert run("train", "shadows", study, "-o", tmp_path / "m.safetensors", *options) == 1
    assert cause in capsys.readouterr().err
