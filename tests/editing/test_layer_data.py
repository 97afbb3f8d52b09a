import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from napari_oct_repair.editing.layer_data import Drawable, Paintable


@st.composite
def shapes_and_keys(draw):
    shape = draw(arrays.array_shapes(min_dims=2, max_dims=4, max_side=4))
    keys = arrays.basic_indices(shape, allow_newaxis=True) | arrays.integer_array_indices(shape)
    return shape, draw(keys | arrays.arrays(bool, shape))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(shapes_and_keys(), st.integers(0, 1))
def test_a_paintable_mask_reads_and_writes_as_an_array_does(shape_and_key, label):
    shape, key = shape_and_key
    mask = np.random.default_rng(0).random(shape) > 0.5
    planes = mask.reshape(-1, *shape[-2:])
    lazy, plain = Paintable(shape, planes.__getitem__, lambda: None), mask.astype(np.uint8)
    np.testing.assert_array_equal(lazy[key], plain[key], strict=True)

    lazy[key] = plain[key] = label
    np.testing.assert_array_equal(lazy, plain)
    changed = planes.copy()
    for change in lazy.take_changes():
        changed[change.index] = change.after
    np.testing.assert_array_equal(changed.reshape(shape), plain)
    np.testing.assert_array_equal(lazy, mask)


def test_one_index_gives_a_view_that_reads_nothing_until_it_is_used():
    read = []
    mask = Paintable((2, 3, 4, 5), lambda index: read.append(index) or np.zeros((4, 5), bool), lambda: None)
    assert (mask[0].dtype, mask[1][2].shape, read) == (np.uint8, (4, 5), [])
    mask[1][2][3] = 1
    [change] = mask.take_changes()
    assert (read, change.index, change.after.sum(axis=1).tolist()) == ([5], 5, [0, 0, 0, 5])


def test_only_the_viewer_gets_the_sketch():
    view = (1, slice(None), slice(None))
    data = Drawable((3, 2, 2), np.dtype(int), lambda i: np.full((2, 2), i), lambda i: np.full((2, 2), -1), lambda: view)
    assert (data[view] == -1).all()
    assert (data[1] == 1).all() and (data[2, :, :] == 2).all()
    assert np.asarray(data).sum() == data.sum() == 12
