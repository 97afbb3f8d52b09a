import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from napari_oct_repair import Cancelled, ShadowSettings, StripeSettings, correct_shadows, correct_stripes
from napari_oct_repair.artifacts import artifact_of, load_model
from napari_oct_repair.learning.course import Material
from napari_oct_repair.learning.draw import Draw
from napari_oct_repair.learning.model_file import model_path
from napari_oct_repair.learning.pool import Pool
from napari_oct_repair.stripes import lessons as stripe_lessons
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram
from napari_oct_repair.training.adapt import adapt
from napari_oct_repair.training.evaluate import OURS, Evaluation, Score, evaluate
from napari_oct_repair.training.images import gather_slices
from napari_oct_repair.training.train import train, train_parts

CASES = [(StripeSettings(), striped_angiogram, correct_stripes), (ShadowSettings(), shadowed_bscan, correct_shadows)]


def brief(settings, part, preset="shipped", steps=2, batch=2):
    recipe = artifact_of(settings).course.presets[preset][part]
    return replace(recipe, stages=tuple(replace(stage, steps=steps, batch=batch) for stage in recipe.stages))


def trained(recipes, images, settings, **options):
    return train_parts(recipes, Material(gather_slices(images, settings), {}), settings, **options)


def squared_error(result, example):
    return np.square(result.restored - example.clean.astype(float))[example.mask].mean()


@pytest.mark.parametrize(("settings", "make", "correct"), CASES)
def test_a_restorer_trained_from_scratch_repairs_an_unseen_image(settings, make, correct, tmp_path):
    recipe = brief(settings, "restorer", steps=70, batch=6)
    trained({"restorer": recipe}, [make(0).damaged], settings).save(tmp_path / "new.safetensors")
    example = make(1)
    new, shipped = (correct(example.damaged, example.mask, model=path) for path in (tmp_path / "new.safetensors", None))
    untreated = replace(new, restored=example.damaged)
    assert squared_error(shipped, example) < squared_error(new, example) < 0.8 * squared_error(untreated, example)


@pytest.mark.parametrize(("settings", "make", "correct"), CASES)
def test_every_part_trains_and_is_described_in_the_file(settings, make, correct, tmp_path):
    recipes = {name: brief(settings, name) for name in artifact_of(settings).course.presets["shipped"]}
    # Networks of two steps would mislead the parts after them, so each part learns beside the shipped ones.
    model = trained({}, [make(0).damaged], settings)
    for name, recipe in recipes.items():
        model.borrow(name, trained({name: recipe}, [make(0).damaged], settings))
    model.save(tmp_path / "new.safetensors")
    loaded = load_model(replace(settings, model=tmp_path / "new.safetensors"))
    assert {name: notes["stages"][0]["steps"] for name, notes in loaded.training_notes.items()} == dict.fromkeys(
        recipes, 2
    )
    for name, weight in loaded.state_dict().items():
        assert torch.equal(weight, model.state_dict()[name])
        assert weight.any(), f"{name} never moved from zero"


def test_an_interrupted_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_oct_repair.training.loop._SAVE_SECONDS", 0)
    monkeypatch.setattr("napari_oct_repair.training.loop._REPORT_SECONDS", 0)
    settings, images, reports = StripeSettings(device="cpu"), [striped_angiogram(0).damaged], []
    recipes = {"restorer": brief(settings, "restorer", steps=6)}

    def stop_once(seconds, loss):
        reports.append(loss)
        if len(reports) == 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        trained(recipes, images, settings, checkpoints=tmp_path, on_step=stop_once)
    resumed = trained(recipes, images, settings, checkpoints=tmp_path, on_step=stop_once)

    assert len(reports) == 6 and not list(tmp_path.iterdir())
    unbroken = trained(recipes, images, settings)
    for name, weight in unbroken.state_dict().items():
        assert torch.equal(weight, resumed.state_dict()[name]), name
    other = trained(recipes, [striped_angiogram(1).damaged], settings).training_notes["restorer"]["data"]
    assert resumed.training_notes["restorer"]["data"] == unbroken.training_notes["restorer"]["data"] != other


def test_the_paper_preset_gives_a_model_that_repairs_accept(tmp_path):
    example = striped_angiogram(0)
    recipe = brief(StripeSettings(), "segmenter", "paper")
    trained({"segmenter": recipe}, [example.clean], StripeSettings()).save(tmp_path / "paper.safetensors")
    paper, shipped = (
        correct_stripes(example.damaged, model=path, vessel_method="flux")
        for path in (tmp_path / "paper.safetensors", None)
    )
    assert np.array_equal(paper.restored, shipped.restored)
    assert np.array_equal(paper.vessels != shipped.vessels, (paper.vessels != shipped.vessels) & paper.defects)
    assert (paper.vessels != shipped.vessels).any()
    with pytest.raises(ValueError, match="preset"):
        train([example.clean], ShadowSettings(), preset="paper")


def test_real_stripes_are_kept_out_of_training():
    example = striped_angiogram(0)
    image = torch.tensor(example.damaged.T / 255, dtype=torch.float32)
    (source,) = stripe_lessons.prepare([image], load_model(StripeSettings(device="cpu")))
    assert source.image[torch.tensor(example.mask)].isnan().all()
    assert source.image.isnan().float().mean() < 2 * example.mask.mean()
    assert not Pool([source], Draw(200)).crops((1, 64), Draw(200))[0].isnan().any()


def rewritten(tmp_path, change):
    source = model_path(StripeSettings())
    tensors = load_file(source)
    with safe_open(source, "pt") as file:
        description = json.loads(file.metadata()["oct-repair"])
    change(tensors, description)
    save_file(tensors, tmp_path / "model.safetensors", {"oct-repair": json.dumps(description)})
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors, description: description.update(format_version=2), "version is 2"),
        (lambda tensors, description: tensors.popitem(), "Missing"),
        (lambda tensors, description: tensors["restorer.net.head.bias"].fill_(torch.nan), "not finite"),
        (lambda tensors, description: description["parts"]["restorer"].update(widths=[10**5] * 3), "size mismatch"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        correct_stripes(np.eye(32), model=rewritten(tmp_path, change))


def test_a_pickle_and_the_other_repairs_model_are_refused(tmp_path):
    (tmp_path / "model.pt").write_bytes(pickle.dumps({"weights": [1.0]}))
    with pytest.raises(ValueError, match="not a usable"):
        correct_stripes(np.eye(32), model=tmp_path / "model.pt")
    with pytest.raises(ValueError, match="model for shadows"):
        correct_stripes(np.eye(32), model=model_path(ShadowSettings()))


def test_adapting_mends_a_poor_model_and_leaves_the_original_alone(tmp_path):
    poor = rewritten(tmp_path, lambda tensors, description: tensors["restorer.net.head.bias"][4:8].add_(0.6))
    example, losses = striped_angiogram(1), []
    before = correct_stripes(example.damaged, example.mask, model=poor)

    outcome = adapt(
        [striped_angiogram(0).damaged],
        StripeSettings(model=poor),
        seconds=12,
        on_step=lambda *step: losses.append(step),
    )
    outcome.save(tmp_path / "adapted.safetensors")

    assert outcome.improved and outcome.after > outcome.before and losses
    after = correct_stripes(example.damaged, example.mask, model=tmp_path / "adapted.safetensors")
    assert squared_error(after, example) < squared_error(before, example)
    assert np.array_equal(correct_stripes(example.damaged, example.mask, model=poor).restored, before.restored)


def test_adapting_the_dictionary_method_relearns_its_atoms(monkeypatch):
    monkeypatch.setattr("napari_oct_repair.training.adapt._TRIALS", 1)
    settings = ShadowSettings(method="dictionary")
    model, shipped = adapt([shadowed_bscan(0).damaged], settings, seconds=1).model, load_model(settings)
    assert not torch.allclose(model.inpainter.fine, shipped.inpainter.fine)
    assert torch.allclose(model.inpainter.coarse.norm(dim=1).cpu(), torch.ones(128))
    assert torch.equal(model.restorer.net.head.weight, shipped.restorer.net.head.weight)


def test_adapting_can_be_cancelled():
    def stop(seconds, loss):
        raise Cancelled

    with pytest.raises(Cancelled):
        adapt([striped_angiogram(0).clean], StripeSettings(), seconds=1000, on_step=stop)


@pytest.mark.parametrize(("settings", "make", "correct"), CASES)
def test_evaluation_puts_the_repair_ahead_of_its_baseline(settings, make, correct, monkeypatch):
    monkeypatch.setattr("napari_oct_repair.training.evaluate._TRIALS", 10)
    evaluation = evaluate([make(0).damaged, make(1).damaged], settings)
    ours, baseline = ([row for row in evaluation.rows if (row.method == OURS) == is_ours] for is_ours in (True, False))
    assert all(a.psnr > b.psnr and a.width == b.width for a, b in zip(ours, baseline, strict=True))
    assert ours[0].ssim > ours[-1].ssim and evaluation.trusted_width >= 4
    evaluation.plot(figure := Figure())
    assert figure.axes[0].lines[0].get_ydata().tolist() == [row.psnr for row in ours]


def test_trust_ends_at_the_first_width_that_falls_short():
    scores = {2: (0.9, 0.01), 4: (0.8, -0.04), 8: (0.8, -0.09), 12: (0.8, 0.0)}
    evaluation = Evaluation([Score(width, OURS, 20, 0.5, *figures) for width, figures in scores.items()])
    assert evaluation.trusted_width == 4 and evaluation.density_bias == pytest.approx(-0.03)


def test_a_volume_is_projected_once_before_it_is_checked():
    image = striped_angiogram(0).damaged
    volume, settings = np.stack([image // 2, image, image // 3], 1), StripeSettings(projection="max")
    [from_volume], [from_image] = (gather_slices([one], settings) for one in (volume, image))
    assert torch.equal(from_volume, from_image) and from_image.shape == image.shape


def test_blank_images_cannot_be_checked():
    with pytest.raises(ValueError, match="blank"):
        evaluate([np.zeros((64, 64))], StripeSettings())
