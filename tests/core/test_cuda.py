"""These need only the core's dependencies and pytest."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from napari_oct_repair import ShadowSettings, StripeSettings, correct_shadows, correct_stripes
from napari_oct_repair.artifacts import artifact_of, open_repair
from napari_oct_repair.learning.course import Material
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram
from napari_oct_repair.training.images import gather_slices
from napari_oct_repair.training.train import train_parts

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

REPAIRS = [
    (correct_stripes, striped_angiogram, {}),
    (correct_shadows, shadowed_bscan, {}),
    (correct_shadows, shadowed_bscan, {"method": "dictionary"}),
]


@pytest.mark.parametrize(("correct", "make", "options"), REPAIRS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
def test_the_gpu_agrees_with_the_cpu(correct, make, options, dtype):
    stack = np.stack([make(seed).damaged for seed in range(8)]).astype(dtype)
    gpu, cpu = (correct(stack, device=device, **options) for device in ("cuda", "cpu"))
    assert np.array_equal(gpu.restored[~gpu.defects], stack[~gpu.defects])
    assert np.mean(np.abs(gpu.restored.astype(float) - cpu.restored) <= 1) >= 0.999
    if correct is correct_stripes:
        assert np.mean(gpu.vessels == cpu.vessels) >= 0.999
    else:
        assert np.mean(np.abs(gpu.membrane - cpu.membrane) < 0.5) >= 0.999
        assert np.mean(np.abs(gpu.flattened.astype(float) - cpu.flattened) <= 1) >= 0.99


@pytest.mark.parametrize(("correct", "make", "options"), REPAIRS)
def test_a_rerun_gives_the_same_bytes(correct, make, options):
    stack = np.stack([make(seed).damaged for seed in range(4)]).astype(np.float32)
    first, second = (correct(stack, device="cuda", **options).restored for _ in range(2))
    assert np.array_equal(first, second)


def test_the_gpu_is_the_default():
    assert open_repair(np.eye(32), StripeSettings()).device.type == "cuda"


@pytest.mark.parametrize(
    ("settings", "make"), [(StripeSettings(), striped_angiogram), (ShadowSettings(), shadowed_bscan)]
)
def test_every_part_trains_on_the_gpu(settings, make):
    material = Material(gather_slices([make(0).damaged], settings), {})
    for name, recipe in artifact_of(settings).course.presets["shipped"].items():
        brief = replace(recipe, stages=tuple(replace(stage, steps=2, batch=2) for stage in recipe.stages))
        weights = train_parts({name: brief}, material, settings).get_submodule(name).state_dict().values()
        assert all(weight.is_cuda and weight.isfinite().all() and weight.any() for weight in weights)
