import gc
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_oct_repair as oct_repair
from napari_oct_repair import StripeSettings
from napari_oct_repair.editing.document import Document
from napari_oct_repair.editing.drafts import Draft
from napari_oct_repair.editing.keeper import Keeper
from napari_oct_repair.editing.opening import survey, survey_with_edits
from napari_oct_repair.editing.results import Results
from napari_oct_repair.editing.revision import Corrections
from napari_oct_repair.editing.strokes import Change
from napari_oct_repair.files import as_scan
from napari_oct_repair.files.lazy import LazyStack


def draw_row(document, index, row, label, *, kind="mask", by_brush=True):
    before = document.plane(kind, index)
    after = before.copy()
    after[row] = label
    document.draw(kind, [Change(index, before, after)], by_brush=by_brush)


strokes = st.tuples(st.integers(0, 2), st.integers(0, 127), st.booleans())  # slice, row, label


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(strokes | st.sampled_from([0.0, 0.3, 0.9, 1.0]), max_size=8))
def test_the_mask_is_always_the_detection_under_the_users_edits(angiograms, actions):
    document, edits, sensitivity = Document(angiograms), {}, 0.5
    for action in actions:
        if isinstance(action, float):
            document.set_sensitivity(sensitivity := action)
        elif document.plane("mask", action[0])[action[1], 0] != action[2]:
            edits[action[:2]] = action[2]
            draw_row(document, *action)

    expected = angiograms.surveyed.detect(sensitivity=sensitivity)
    for place, label in edits.items():
        expected[place] = label
    np.testing.assert_array_equal(document.revision.mask.stack, expected)


def test_an_undo_leaves_no_edit(angiograms):
    document = Document(angiograms)
    row = np.flatnonzero(~document.plane("mask", 1)[:, 0])[0]
    draw_row(document, 1, row, True)
    assert document.revision.edits.mask[1, row].all()
    draw_row(document, 1, row, False, by_brush=False)
    assert document.revision.edits.mask is None


def test_only_an_edited_slice_goes_out_of_date_and_a_late_result_is_not_current(angiograms):
    document = Document(angiograms)
    results, everything = Results(document, ["restored"]), range(3)
    first = [request.run() for request in results.requests(everything)]
    for repaired in first:
        results.add(repaired, everything)
    draw_row(document, 1, slice(50, 70), True)
    [request] = results.requests(everything)
    assert request.index == 1 and results.current(1) is None

    results.add(request.run(), everything)
    results.add(first[1], everything)
    expected = oct_repair.correct_stripes(angiograms.surveyed.stack, document.revision.mask.stack)
    np.testing.assert_array_equal([results.current(i).images["restored"] for i in everything], expected.restored)
    assert [results.current(i).judged().flags for i in everything] == expected.flags


def test_stored_edits_open_as_they_were_saved(angiograms):
    document = Document(angiograms)
    draw_row(document, 0, slice(0, 9), False, kind="field")
    draw_row(document, 2, slice(30, 40), True)
    assert document.needs_survey
    edits = document.revision.edits
    opened = survey_with_edits(angiograms.surveyed.stack, StripeSettings(), edits)
    np.testing.assert_array_equal(opened.mask.stack, edits.mask)
    np.testing.assert_array_equal(opened.field.stack, edits.field)


def test_a_draft_holds_every_edit_until_it_is_saved(angiograms, tmp_path):
    stack, document = angiograms.surveyed.stack, Document(angiograms)
    draft = Draft.of(as_scan(stack), StripeSettings(), tmp_path)
    assert draft == Draft.of(as_scan(stack.copy(), name="other"), StripeSettings(sensitivity=1), tmp_path)
    assert draft != Draft.of(as_scan(stack[::-1]), StripeSettings(), tmp_path)
    assert draft != Draft.of(as_scan(stack), oct_repair.ShadowSettings(), tmp_path)

    keeper = Keeper(document, draft)
    draw_row(document, 0, slice(0, 9), False, kind="field")
    saved = document.revision
    draw_row(document, 2, slice(30, 40), True)
    keeper.note_saved(saved)
    keeper.wait()
    kept = replace(angiograms, corrections=draft.read())
    np.testing.assert_array_equal(kept.mask.stack, document.revision.mask.stack)
    keeper.note_saved(document.revision)
    keeper.wait()
    assert not draft.path.exists()

    line = np.array([1.25, np.nan, 3.1], np.float32)
    draft.write(Corrections(membrane={7: line}))
    np.testing.assert_array_equal(draft.read().membrane[7], line)
    draft.path.write_text('{"version": 2}')
    with pytest.raises(ValueError, match="version is 2"):
        draft.read()


def test_memory_grows_by_under_half_a_byte_for_each_voxel(angiograms):
    image = np.tile(angiograms.surveyed.stack[0], (1, 4))

    def held_after_editing(count):
        tracemalloc.start()
        stack = LazyStack((count, *image.shape), image.dtype, lambda _: image)
        document = Document(survey(stack, StripeSettings(), Corrections()))
        results = Results(document, ["restored", "uncertainty", "vessels", "enhanced"])
        for index in range(count):
            draw_row(document, index, slice(index, index + 3), True)
            results.add(results.read(index), [index])
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held

    few = held_after_editing(10)
    assert held_after_editing(30) - few < 0.5 * 20 * image.size


def test_editing_needs_neither_qt_nor_napari():
    modules = "document, drafts, en_face, keeper, layer_data, membrane, opening, results"
    script = f"import sys; from napari_oct_repair.editing import {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"qtpy", "napari", "torch"} & set(loaded)
