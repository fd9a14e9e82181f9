"""Windows of consecutive days."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from synth_models.data.sequences import windows


@given(st.integers(1, 30), st.integers(1, 30))
def test_windows_match_plain_slices(length, stride):
    rows = np.arange(200).reshape(100, 2)
    plain = [rows[start : start + length] for start in range(0, 101 - length, stride)]
    np.testing.assert_array_equal(windows(rows, length, stride), plain)
