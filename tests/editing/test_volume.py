"""The membrane's points, and strokes from above."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_oct_repair import ShadowSettings
from napari_oct_repair.editing.document import Document
from napari_oct_repair.editing.en_face import EnFace
from napari_oct_repair.editing.membrane import Handles
from napari_oct_repair.editing.strokes import Change


def move(handles, index, which, rows):
    points = handles.points(index)
    points[which, 0] += rows
    handles.set_points(index, points)
    return points[which]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 40), st.integers(1, 6), st.sampled_from([-30, -8, 3, 20]))
def test_moved_points_are_met_without_a_spike(bscans, first, count, rows):
    document = Document(bscans)
    moved = move(Handles(document), 0, slice(first, first + count), rows)
    found, line = bscans.repair.membrane[0], document.revision.repair.membrane[0]
    np.testing.assert_allclose(line[moved[:, 1].astype(int)], moved[:, 0], atol=1e-3)
    assert np.abs(np.diff(line - found)).max() < 1


def test_one_correction_outdates_only_its_surroundings_and_two_carry_between_them(bscans):
    document, reach = Document(bscans), bscans.surveyed.neighbours
    handles = Handles(document)
    _, column = move(handles, 0, 20, 15)
    assert np.flatnonzero(document.versions).tolist() == list(range(reach + 1))

    move(handles, 4, 20, 15)
    shift = (document.revision.repair.membrane - bscans.repair.membrane)[:, int(column)]
    assert shift == pytest.approx([15] * 5 + [0] * 4, abs=1)
    assert document.versions[:5].all() and not document.versions[5 + reach :].any()


def test_deleting_a_point_bridges_its_gap(bscans):
    document, found = Document(bscans), bscans.repair.membrane[0]
    handles, wrong = Handles(document), found.copy()
    left, column, right = handles.points(0)[19:22, 1].astype(int)
    wrong[column - 5 : column + 5] -= 40
    document.correct_membrane(0, wrong)
    handles.set_points(0, np.delete(handles.points(0), 20, axis=0))
    line = document.revision.repair.membrane[0]
    np.testing.assert_allclose(line, found, atol=1.5)
    np.testing.assert_allclose(np.delete(line, slice(left, right)), np.delete(found, slice(left, right)))


def test_a_stroke_from_above_clears_whole_lines_and_its_undo_is_exact(bscans):
    document = Document(bscans)
    clear = np.flatnonzero(~document.plane("mask", 1).any(axis=0))[5]
    patch = document.plane("mask", 1).copy()
    patch[100:110, clear] = True
    document.draw("mask", [Change(1, document.plane("mask", 1), patch)], by_brush=True)
    view, mask = EnFace(document, ShadowSettings().slab), document.revision.mask.stack[:]
    for rows in view.missing_rows():
        view.add(rows)
    assert not view.outdated.any() and view.masked[1, clear]

    before, after = view.masked.copy(), view.masked.copy()
    after[1:3] = False
    view.draw(Change(0, before, after), by_brush=True)
    assert document.revision.mask.stack[:].any(axis=(1, 2)).tolist() == [True, False, False, *[True] * 6]
    assert view.outdated[1:3].all() and not view.outdated[-1]
    view.draw(Change(0, after, before), by_brush=False)
    np.testing.assert_array_equal(document.revision.mask.stack, mask)
