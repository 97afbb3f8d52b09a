"""Two-atom sparse coding of patches, and learning the atoms. A dictionary is (atoms, pixels)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .devices import pixel_budget

ATOMS = 128


class Code(NamedTuple):
    """Each patch as its mean plus two weighted atoms."""

    means: Tensor  # (patches, 1)
    atoms: Tensor  # (patches, 2) indices
    weights: Tensor  # (patches, 2)

    def decode(self, dictionary: Tensor) -> Tensor:
        # Not `embedding_bag`, which has no kernel on Apple's MPS.
        first, second = (dictionary.index_select(0, atoms) for atoms in self.atoms.unbind(1))
        return first.mul_(self.weights[:, :1]).addcmul_(second, self.weights[:, 1:]).add_(self.means)


def encode(patches: Tensor, dictionary: Tensor, known: Tensor | None = None) -> Code:
    """Orthogonal matching pursuit on the `known` pixels of each patch, of which there may be up to 64.

    Patches that share a mask share one masked, renormalised dictionary and its Gram matrix. With those, choosing
    both atoms and solving for their weights is a matrix product and a few elementwise steps.
    """
    if known is None:
        return _encode_group(patches, dictionary, torch.ones_like(patches[0]))
    bits = torch.ones((), dtype=torch.int64, device=known.device) << torch.arange(8, device=known.device)
    keys = (known.view(torch.int64) * bits).sum(1)  # each of a row's 64 flags lands on a bit of its own
    keys, order = keys.sort()
    sizes = keys.unique_consecutive(return_counts=True)[1].tolist()
    codes = [
        _encode_group(patches.index_select(0, group), dictionary, known[group[0]].float())
        for group in order.split(sizes)
    ]
    back = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    return Code(*(torch.cat(field).index_select(0, back) for field in zip(*codes, strict=True)))


def _encode_group(patches: Tensor, dictionary: Tensor, known: Tensor) -> Code:
    averaging = known / known.sum().clamp(min=1)
    atom_means = dictionary @ averaging
    masked = (dictionary - atom_means[:, None]) * known
    norms = masked.norm(dim=1)
    scales = torch.where(norms > 0.05, 1 / norms, 0)  # an atom that hardly shows would need a huge weight
    unit = masked * scales[:, None]
    gram = unit @ unit.T
    # Scaling by what is left of each atom after the first picks the second that lowers the residual most.
    leftover = torch.where(gram.abs() < 0.98, (1 - gram.square()).rsqrt(), 0)

    codes = []
    for block in patches.split(pixel_budget(patches.device) // 256):
        fits = block @ unit.T
        first = _strongest(fits)
        first_fit = fits.gather(1, first)
        overlaps = gram.index_select(0, first[:, 0])
        rest = fits.addcmul_(overlaps, first_fit, value=-1).mul_(leftover.index_select(0, first[:, 0]))
        second = _strongest(rest)
        second_weight = rest.gather(1, second) * leftover[first, second]
        weights = torch.cat([first_fit - second_weight * overlaps.gather(1, second), second_weight], 1)
        codes.append((torch.cat([first, second], 1), weights))
    atoms, weights = map(torch.cat, zip(*codes, strict=True))
    weights = weights * scales[atoms]
    return Code((patches @ averaging - (weights * atom_means[atoms]).sum(1))[:, None], atoms, weights)


def _strongest(values: Tensor) -> Tensor:
    """The column of each row's largest magnitude.

    A CPU vectorises `amax` but not `argmax`, so the column rides in the lowest bits of each float.
    """
    columns = torch.arange(ATOMS, dtype=torch.int32, device=values.device)
    tagged = (values.view(torch.int32) & (2**31 - ATOMS)).bitwise_or_(columns)
    return (tagged.amax(1, keepdim=True) & (ATOMS - 1)).long()


def learn_dictionary(patches: Tensor, rounds: int = 80, batch: int = 4096, seed: int = 0) -> Tensor:
    """Alternate between coding a random batch and solving for the atoms that best fit the recent batches."""
    generator = torch.Generator(patches.device).manual_seed(seed)

    def pick(count: int) -> Tensor:
        chosen = patches[torch.randint(len(patches), (count,), generator=generator, device=patches.device)]
        return chosen - chosen.mean(1, keepdim=True)

    dictionary = F.normalize(pick(ATOMS))
    usage, fit = patches.new_zeros(ATOMS, ATOMS), torch.zeros_like(dictionary)
    for done in range(rounds):
        chosen = pick(batch)
        code = encode(chosen, dictionary)
        dense = chosen.new_zeros(batch, ATOMS).scatter_add_(1, code.atoms, code.weights)
        memory = 0.9 * (done / rounds) ** 0.5  # forget fast while the atoms still move
        usage, fit = memory * usage + dense.T @ dense, memory * fit + dense.T @ chosen
        damping = 1e-4 * usage.diagonal().mean() + 1e-12
        damped = usage + damping * torch.eye(ATOMS, device=usage.device)
        dictionary = F.normalize(torch.linalg.solve(damped, fit + damping * dictionary)).contiguous()
    return dictionary
