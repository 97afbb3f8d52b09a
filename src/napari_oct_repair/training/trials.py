"""Hiding clear lines behind a simulated artifact, so that a repair can be compared with the truth."""

from collections.abc import Sequence

import numpy as np

from ..learning.course import Course
from ..learning.devices import download
from ..learning.draw import Draw
from ..learning.pool import PoolImage
from ..learning.trial import Trial

_CONTEXT = 40  # lines kept on each side


def make_trials(sources: Sequence[PoolImage], course: Course, width: int, count: int, seed: int = 0) -> list[Trial]:
    """Trials on lines that hold crop centres. There are none if no `width` such lines lie side by side."""
    rng, draw, axis = np.random.default_rng(seed), Draw(1, seed), course.line_axis
    places = []
    for source in sources:
        clear = download(source.centres.any(1 - axis)).astype(int)
        starts = np.flatnonzero(np.convolve(clear, np.ones(width, int))[width - 1 :] == width)
        places += [(source, starts)] if len(starts) and len(clear) >= width + 16 else []
    trials, order = [], rng.permutation(len(places))
    for index in np.resize(order, count if places else 0):
        source, starts = places[index]
        start = int(rng.choice(starts))
        lines = slice(max(start - _CONTEXT, 0), start + width + _CONTEXT)
        trials.append(course.hide(source, lines, start - lines.start + (width - 1) / 2, width, draw))
    return [trial for trial in trials if trial.scored.any()]
