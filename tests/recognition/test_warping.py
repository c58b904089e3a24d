import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.recognition.warping import warping_path


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=12))
def test_the_path_joins_equal_sounds_however_long_each_is_held(lengths):
    first, second = (np.repeat(np.arange(len(lengths)), side) for side in zip(*lengths, strict=True))
    path = warping_path((first[:, None] != second).astype(float))
    assert np.array_equal(first[path[:, 0]], second[path[:, 1]])
    assert set(path[:, 0]) == set(range(len(first))) and set(path[:, 1]) == set(range(len(second)))
    assert (np.diff(path, axis=0) >= 0).all()
