"""The points by which the user corrects the membrane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..shadows.corrections import redraw
from .document import Document

HANDLES = 41


@dataclass(frozen=True)
class _Columns:
    shown: frozenset[int]
    placed: frozenset[int] = frozenset()  # the user put these, so later moves leave them where they are


class Handles:
    """Points are (row, column), and always lie on the line."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._width = document.revision.surveyed.stack.shape[2]
        self._evenly = _Columns(frozenset(np.linspace(0, self._width - 1, HANDLES).round().astype(int).tolist()))
        self._columns: dict[int, _Columns] = {}

    def points(self, index: int) -> np.ndarray:
        """From left to right. A slice with no membrane has none."""
        line, columns = self._repair.membrane[index], sorted(self._columns_of(index).shown)
        return np.column_stack([line[columns], columns])[np.isfinite(line[columns])]

    def are_unsure(self, index: int) -> np.ndarray:
        """For each point, whether the membrane is unsure anywhere in the stretch nearest to it."""
        columns, unsure = self.points(index)[:, 1], self._repair.unsure[index]
        nearest = np.searchsorted((columns[1:] + columns[:-1]) / 2, np.flatnonzero(unsure))
        return np.isin(np.arange(len(columns)), nearest)

    def set_points(self, index: int, points: np.ndarray) -> None:
        """Redraw the line for points that were moved, added or deleted."""
        old = {tuple(point) for point in self.points(index).tolist()}
        new = {tuple(point) for point in np.asarray(points, float).tolist()}
        if old == new or not new:
            return
        last_row = self._document.revision.surveyed.stack.shape[1] - 1
        put = {int(np.clip(round(column), 0, self._width - 1)): np.clip(row, 0, last_row) for row, column in new - old}
        gone = {int(column) for _, column in old - new}
        line, columns = self._repair.membrane[index], self._columns_of(index)
        kept, placed = columns.shown - gone, columns.placed - gone
        pinned = set(kept if old and not gone else placed)  # an added point is for a detail between its neighbours
        for column, row in sorted(put.items()):
            line = redraw(line, column, row, pinned)
            pinned.add(column)
        if not put:
            line = _bridged(line, sorted(kept), gone)
        self._columns[index] = _Columns(kept | set(put), placed | set(put))
        self._document.correct_membrane(index, line.clip(0, last_row).astype(np.float32))

    @property
    def _repair(self) -> Any:
        return self._document.revision.repair

    def _columns_of(self, index: int) -> _Columns:
        is_corrected = index in self._document.revision.corrections.membrane
        return self._columns.get(index, self._evenly) if is_corrected else self._evenly


def _bridged(line: np.ndarray, kept: list[int], gone: set[int]) -> np.ndarray:
    """`line` drawn smoothly across each gap between `kept` columns that one of `gone` lay in."""
    if len(kept) < 2:
        return np.full_like(line, line[kept[0]])
    columns = np.arange(len(line))
    in_gap = np.isin(np.searchsorted(kept, columns), np.searchsorted(kept, list(gone)))
    return np.where(in_gap, PchipInterpolator(kept, line[kept])(columns.clip(kept[0], kept[-1])), line)
