import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import ndimage

from napari_oct_repair.learning.bands import map_bands
from napari_oct_repair.learning.filters import blur, bridge, run_maximum, sample
from napari_oct_repair.learning.sparse import ATOMS, encode, learn_dictionary


def random(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def least_squares_pursuit(patch, dictionary, known):
    """Try every atom, keep the best, and do so again."""
    chosen = []
    for _ in range(2):
        fits = []
        for atom in range(ATOMS):
            basis = np.vstack([np.ones(64), dictionary[[*chosen, atom]]])
            fits.append(np.linalg.lstsq(basis[:, known].T, patch[known])[0] @ basis)
        chosen.append(np.argmin([np.square(fit - patch)[known].sum() for fit in fits]))
    return fits[chosen[-1]]


def test_pursuit_equals_a_least_squares_search():
    dictionary, patches = F.normalize(random(ATOMS, 64)), random(24, 64, seed=1)
    known = (random(6, 64, seed=2) > -0.3).repeat(4, 1)
    decoded = encode(patches, dictionary, known).decode(dictionary)
    for patch, flags, ours in zip(patches.numpy(), known.numpy(), decoded, strict=True):
        assert np.allclose(ours, least_squares_pursuit(patch, dictionary.numpy(), flags), atol=1e-4)


def test_masks_that_differ_in_one_pixel_are_not_confused():
    dictionary, known = F.normalize(random(ATOMS, 64)), ~torch.eye(64, dtype=torch.bool)
    patch = 3 * dictionary[5] + 2
    decoded = encode(torch.where(known, patch, 1000), dictionary, known).decode(dictionary)
    assert torch.allclose(decoded, patch.expand(64, -1), atol=1e-2)


def test_learning_recovers_the_atoms_that_made_the_patches():
    atoms = random(40, 64)
    atoms = F.normalize(atoms - atoms.mean(1, keepdim=True))
    picks = torch.randint(40, (8000, 2), generator=torch.Generator().manual_seed(0))
    patches = (atoms[picks] * random(8000, 2, 1, seed=3)).sum(1)
    assert (atoms @ learn_dictionary(patches, 40, 1024).T).abs().amax(1).min() > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_bands_cover_each_masked_pixel_with_its_own_line(seed):
    chunk = random(3, 90, 20, seed=seed)
    mask = (random(3, 90, 1, seed=seed + 50) > seed / 4) & (chunk > -1)
    output = torch.zeros_like(chunk)
    map_bands(lambda bands: [bands.cut(chunk)], mask, [output], least_height=64 * (seed % 2))
    assert torch.equal(output, chunk * mask)


def test_blur_matches_scipy():
    values = random(4, 50)
    assert np.allclose(blur(values, 2), ndimage.gaussian_filter1d(values, 2, mode="mirror", truncate=2.5), atol=1e-6)


def test_bridge_matches_linear_interpolation():
    values = random(30)
    kept = np.array([3, 4, 11, 25])
    gappy = torch.full((30,), torch.nan).index_copy(0, torch.tensor(kept), values[kept])
    assert np.allclose(bridge(gappy), np.interp(range(30), kept, values[kept]), atol=1e-6)


def test_run_maximum():
    values = torch.tensor([1.0, 3, 0, 5, 2, 4, 0, 7])
    assert run_maximum(values, values > 0).tolist() == [3, 3, 0, 5, 5, 5, 0, 7]


def test_cubic_sampling_is_exact_for_a_parabola():
    places = torch.tensor([1.25, 4.5, 7.9])
    assert torch.allclose(sample(torch.arange(10.0) ** 2, places, 0, cubic=True), places**2)
