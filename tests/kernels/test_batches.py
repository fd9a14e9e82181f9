"""The order of batches."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from synth_models.kernels import Batches


@given(st.integers(2, 60), st.integers(2, 70))
def test_an_epoch_meets_each_example_once_but_for_a_lone_last_one(count, size):
    batches = Batches(count, size, torch.Generator())
    for _ in range(2):
        met = torch.cat([next(batches) for _ in range(batches.per_epoch)]).tolist()
        assert len(set(met)) == len(met) == count - (count % size == 1)
