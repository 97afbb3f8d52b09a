"""The centre lines of a vessel mask, as points with a length each."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .skeleton import skeleton

_SMOOTHING_ROUNDS = 3
_LONGEST_SPUR = 1.6  # in radii of its vessel; the corner of a blunt end lies 1.41 away


@dataclass(frozen=True)
class CentreLines:
    """Each field has an entry for each pixel of the skeleton.

    Attributes:
        places: Its index in the flattened mask.
        lengths: Half of its links to its neighbours.
        ends: How many vessels end in it: 2 for a lone pixel.
    """

    places: np.ndarray
    lengths: np.ndarray
    ends: np.ndarray


def centre_lines(vessels: np.ndarray, steps: tuple[float, float]) -> CentreLines:
    """`steps` are the distances between rows and between columns."""
    thin = np.pad(skeleton(vessels), 1)
    thin.flat[_spurs(thin, np.pad(vessels, 1, "edge"))] = False
    places = np.flatnonzero(thin)
    first, second = _links(thin, places)
    count = len(places)

    def over_links(of_first: np.ndarray | None, of_second: np.ndarray | None) -> np.ndarray:
        return np.bincount(first, of_first, count) + np.bincount(second, of_second, count)

    degrees = over_links(None, None)
    rows, columns = np.divmod(places, thin.shape[1])
    # A slanted line is a staircase of pixels, which is up to 8% longer until it is smoothed.
    points = [rows * float(steps[0]), columns * float(steps[1])]
    pull = (degrees > 1) / (1.5 * np.maximum(degrees, 1))
    for _ in range(_SMOOTHING_ROUNDS):
        points = [axis + pull * (over_links(axis[second], axis[first]) - degrees * axis) for axis in points]
    halves = np.hypot(*(axis[first] - axis[second] for axis in points)) / 2

    # A vessel that leaves the image does not end, and runs on to the edge of its last pixel.
    is_at_edge = [(rows == 1) | (rows == len(vessels)), (columns == 1) | (columns == vessels.shape[1])]
    ends = np.maximum(2 - degrees, 0)
    beyond = (degrees == 1) * np.select(is_at_edge, steps) / 2
    flat = (rows - 1) * vessels.shape[1] + columns - 1
    return CentreLines(flat, over_links(halves, halves) + beyond, ends * (beyond == 0))


def _spurs(thin: np.ndarray, vessels: np.ndarray) -> np.ndarray:
    """The flat places of the dead ends that thinning draws toward a corner or a bump of a vessel's wall."""
    places = np.flatnonzero(thin)
    first, second = _links(thin, places)
    degrees = np.bincount(np.concatenate([first, second]), minlength=len(places))
    is_fork = degrees > 2
    plain = ~is_fork[first] & ~is_fork[second]
    graph = sparse.coo_array((plain[plain], (first[plain], second[plain])), (len(places), len(places)))
    count, branch = sparse.csgraph.connected_components(graph, directed=False)
    fork_of = np.full(count, -1)
    for here, there in ((first, second), (second, first)):
        fork_of[branch[here[is_fork[there]]]] = there[is_fork[there]]
    tips = np.flatnonzero((degrees == 1) & (fork_of[branch] >= 0))

    tip, fork = (np.array(np.divmod(places[ends], thin.shape[1])) for ends in (tips, fork_of[branch[tips]]))
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    radii = np.hypot(*(tip - fork))[:, None] / _LONGEST_SPUR
    circles = np.rint(fork[..., None] + radii * np.array([np.sin(angles), np.cos(angles)])[:, None]).astype(int)
    is_within_vessel = vessels.flat[np.ravel_multi_index(tuple(circles), thin.shape, "clip")].all(1)
    return places[np.isin(branch, branch[tips[is_within_vessel]])]


def _links(thin: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of touching pixels, as indices into `places`. A diagonal that cuts a corner of the line is left out."""
    flat, width = thin.ravel(), thin.shape[1]
    west, east, south = flat[places - 1], flat[places + 1], flat[places + width]
    linked = {
        1: east,
        width: south,
        width + 1: flat[places + width + 1] & ~(south | east),
        width - 1: flat[places + width - 1] & ~(south | west),
    }
    numbers = np.empty(flat.size, np.int32)
    numbers[places] = np.arange(len(places))
    first = np.concatenate([np.flatnonzero(where) for where in linked.values()])
    return first, np.concatenate([numbers[places[where] + offset] for offset, where in linked.items()])
