"""Which of a file's named arrays are scans."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from ...arrays import MIN_SIDE
from ..scan import Entry, Planes

PREFERRED = ("images", "image")
FUNDUS = re.compile(r"(?i:fundus|locali[sz]er)|(?<![A-Z])SLO(?![A-Z])|(Slo|(?<![A-Za-z])slo)(?![a-z])")


def array_entries(shapes: Mapping[str, tuple[int, ...]], open_array: Callable[[str], Planes]) -> list[Entry]:
    """The images among numeric arrays. Beside one called `images` or `image`, the others are its annotations."""

    def with_two_sides(length: int) -> list[str]:
        return [name for name, shape in shapes.items() if sum(side >= length for side in shape) >= 2]

    preferred = [name for name in PREFERRED if name in with_two_sides(2)][:1]
    # A transform or a list of points is no rival to an image.
    names = dict.fromkeys(preferred + with_two_sides(MIN_SIDE) or with_two_sides(2))
    if not names:
        raise ValueError("it holds no numeric array of two or more dimensions")
    return without_fundus([Entry(partial(open_array, name), name, name in (preferred or names)) for name in names])


def without_fundus(entries: list[Entry]) -> list[Entry]:
    """The entries, of which those named as a fundus image are no scans, unless there is nothing else."""
    marked = [replace(entry, is_scan=False) if FUNDUS.search(entry.label) else entry for entry in entries]
    return marked if any(entry.is_scan for entry in marked) else entries


def without_colour(shape: tuple[int, ...]) -> tuple[int, ...]:
    """An array's shape without a last axis of grey, RGB or RGBA."""
    return shape[:-1] if len(shape) > 2 and shape[-1] in (1, 3, 4) else shape
