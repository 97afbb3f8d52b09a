import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from napari_oct_repair import StripeSettings, correct_stripes, train, vessel_mask
from napari_oct_repair.damage import UNUSABLE
from napari_oct_repair.synthetic import striped_angiogram
from napari_oct_repair.vessels.cut import margin_over_cut

SHAPE = (192, 192)
BLUR = 0.7  # pixels; under an unknown display curve, a wall can be placed no better
ROW, COLUMN = np.indices(SHAPE)


def capillaries(seed):
    """Winding lines about 2 pixels wide. The network has not been trained on their kind."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 2.5)
    return abs(field) < 1.1 * np.hypot(*np.gradient(field))


def scanned(flow, seed=0):
    rng = np.random.default_rng(seed)
    signal = ndimage.gaussian_filter(flow.astype(float), BLUR) * rng.gamma(16, 1 / 16, SHAPE)
    return np.rint(np.hypot(170 * signal, rng.rayleigh(18, SHAPE))).clip(0, 255).astype(np.uint8)


def striped(image, rows):
    mask = np.isin(ROW, rows)
    floor = np.random.default_rng(1).gamma(30, 110 / 30, SHAPE)
    return np.where(mask, np.hypot(image, floor).clip(0, 255), image).astype(np.uint8), mask


@pytest.mark.parametrize("seed", range(3))
def test_known_capillaries_are_found_at_their_density(seed):
    truth = capillaries(seed)
    mask = vessel_mask(scanned(truth, seed))
    assert np.corrcoef(mask.ravel(), truth.ravel())[0, 1] > 0.75
    assert mask.mean() == pytest.approx(truth.mean(), rel=0.15)


@pytest.mark.parametrize("blur", [0, 0.5, 0.8, (0, 1)])
@pytest.mark.parametrize("kind", ["rayleigh", "normal"])
def test_noise_has_no_vessels(kind, blur):
    noise = getattr(np.random.default_rng(0), kind)(size=SHAPE)
    assert vessel_mask(ndimage.gaussian_filter(noise, blur)).mean() < 0.02


def test_a_shuffled_angiogram_has_no_vessels():
    image = striped_angiogram(0).clean
    assert vessel_mask(np.random.default_rng(0).permutation(image.ravel()).reshape(image.shape)).mean() < 0.02


@pytest.mark.parametrize("width", [4, 12, 30, 60])
@pytest.mark.parametrize("slope", [0, 0.6])
@pytest.mark.parametrize("bed", [0, 0.4])
def test_a_vessel_is_solid_and_has_its_true_width(width, slope, bed):
    distance = abs(COLUMN - 96.3 - slope * (ROW - 96)) / np.hypot(1, slope)
    near = distance < width / 2 + 5
    mask = vessel_mask(scanned(np.where(near, distance < width / 2, bed * capillaries(0))))
    assert mask[distance < width / 2 - 1.5].mean() > 0.99
    found = np.mean((mask & (distance < width / 2 + 4)).sum(1)) / np.hypot(1, slope)
    assert found == pytest.approx(width, abs=2 * BLUR if width < 30 else 0.1 * width)


def test_one_eye_has_one_density_however_it_is_shown():
    image = striped_angiogram(2).clean
    mask = vessel_mask(image)
    assert np.mean(vessel_mask(image * 1e-3 - 40) == mask) > 0.99
    light = np.linspace(0.45, 1, image.shape[1])
    enlarged = [Image.fromarray(image).resize(size, Image.BICUBIC) for size in ((512, 512), (512, 256))]
    for shown in ((image / 255) ** 0.7, (image / 255) ** 1.4, image * light, *map(np.array, enlarged)):
        assert vessel_mask(shown).mean() == pytest.approx(mask.mean(), rel=0.04)


def test_other_channels_of_a_file_change_nothing():
    image = striped_angiogram(2).clean.astype(np.float32)
    assert np.mean(vessel_mask(np.stack([90 * image.T, image, 0 * image]))[1] == vessel_mask(image)) > 0.999


@pytest.mark.parametrize("height", [3, 10])
@pytest.mark.parametrize("is_own", [False, True])
def test_lost_perfusion_stays_empty_under_a_stripe(height, is_own):
    truth = capillaries(0) & (COLUMN < 100)
    damaged, mask = striped(scanned(truth), np.add.outer(range(20, 180, 35), range(height)))
    vessels = correct_stripes(damaged, mask, vessels=truth | mask if is_own else None).vessels
    assert vessels[COLUMN > 106].mean() < 0.005 and vessels[mask & (COLUMN > 106)].mean() < 0.02
    perfused = mask & (COLUMN < 96)
    assert vessels[perfused].mean() == pytest.approx(truth[perfused].mean(), rel=0.2)


@pytest.mark.parametrize("given", [{"threshold": 0}, {"narrowest_vessel": 2}, {"widest_vessel": 12}])
def test_a_setting_of_the_flux_chooses_it(given):
    assert StripeSettings(**given) == StripeSettings(**given, vessel_method="flux")
    assert StripeSettings(narrowest_vessel=3, widest_vessel=40, threshold=None).vessel_method == "network"


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(-0.6, 0.3), st.floats(0.5, 3), st.floats(0.5, 3))
def test_the_cut_keeps_the_expected_density_in_clear_and_in_repaired_pixels(mean, spread, repaired_spread):
    repaired = torch.tensor(ROW % 32 < 8)[None]
    noise = torch.randn(1, *SHAPE, generator=torch.Generator().manual_seed(0))
    logits = mean + noise * torch.where(repaired, repaired_spread, spread)
    mask = margin_over_cut(logits, torch.ones_like(repaired), repaired) > 0
    for part in (repaired, ~repaired):
        assert mask[part].numpy().mean() == pytest.approx(logits[part].sigmoid().numpy().mean(), abs=0.01)


def test_the_cut_marks_nothing_unlikely_or_outside_the_field():
    logits = torch.where(torch.tensor(COLUMN < 96), torch.linspace(-4, -1.1, 192)[:, None], 5)[None]
    assert not (margin_over_cut(logits, logits < 0) > 0).any()


def test_training_takes_maps_and_labels_and_refuses_labels_that_do_not_fit():
    image, labels = scanned(capillaries(0)), [abs(COLUMN - 50) < 3]
    options = {"parts": ["vessels"], "steps": 1e-4}
    model = train([image], StripeSettings(), extras={"maps": [capillaries(1)], "labels": labels}, **options)
    assert 0 < model.vessels.net.head.weight.abs().max() < 0.01
    with pytest.raises(ValueError, match="one mask for each image"):
        train([image], StripeSettings(), extras={"labels": 2 * labels}, **options)


def test_tissue_that_is_bright_without_vessels_is_flagged_but_lost_perfusion_is_not():
    grain = ndimage.gaussian_filter(np.random.default_rng(0).rayleigh(size=SHAPE), 0.6)
    plexus, nothing = grain * np.where(np.hypot(ROW - 96, COLUMN - 96) > 20, 1, 0.3), np.zeros(SHAPE, bool)
    assert correct_stripes(plexus, nothing).concerns["unresolved vessels"] == UNUSABLE
    assert "unresolved vessels" not in correct_stripes(plexus, nothing, vessels=COLUMN < 9).flags
    assert correct_stripes(scanned(capillaries(0) & (COLUMN < 100)), nothing).concerns["unresolved vessels"] < 0.5
