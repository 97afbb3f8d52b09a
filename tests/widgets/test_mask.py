import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from napari.layers import Image

from napari_oct_repair import StripeSettings, synthetic
from napari_oct_repair.api import open_repair
from napari_oct_repair.widgets.mask import MaskEditor
from napari_oct_repair.widgets.source import Source

strokes = st.tuples(st.integers(0, 1), st.integers(0, 127), st.integers(0, 1))  # slice, row, label
sensitivities = st.sampled_from([0.0, 0.3, 0.5, 0.9, 1.0])


def test_the_mask_is_always_the_detection_under_the_users_edits(qapp):
    stack = np.stack([synthetic.striped_angiogram(seed, (128, 64)).damaged for seed in range(2)])
    source, repair = Source(Image(stack)), open_repair(stack, StripeSettings())

    @settings(derandomize=True, max_examples=25, deadline=None)
    @given(st.lists(strokes | sensitivities, max_size=8))
    def check(actions):
        editor, edits, sensitivity = MaskEditor(source, repair, lambda: 0), {}, 0.5
        editor.detect(repair, sensitivity)
        for action in actions:
            if isinstance(action, float):
                editor.detect(repair, sensitivity := action)
                continue
            index, row, label = action
            if editor.read()[index, row, 0] != label:
                edits[index, row] = label
                with editor.layer.block_history():  # as the brush does
                    editor.layer.data_setitem((np.full(64, index), np.full(64, row), np.arange(64)), label)

        expected = repair.detect(slice(None), sensitivity)
        for place, label in edits.items():
            expected[place] = label
        np.testing.assert_array_equal(editor.read(), expected)
        np.testing.assert_array_equal(editor.layer.data, expected)

    check()
