"""The classifier two-sample test and its folds."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from synth_models.data.sequences import windows
from synth_models.evaluation.fidelity.classifier import blocked_auc, blocked_folds


@given(st.integers(100, 6000), st.integers(1, 25))
def test_no_day_is_in_two_folds(days, window):
    starts, folds = blocked_folds(days - window + 1, window)
    used = [np.unique(starts[folds == fold, None] + np.arange(window)) for fold in range(4)]
    assert all(map(len, used))
    assert len(np.unique(np.concatenate(used))) == sum(map(len, used))


def test_the_classifier_separates_a_wrong_law_and_not_the_true_one():
    rng = np.random.default_rng(0)
    real = windows(rng.standard_t(3, (2000, 3)), 24)
    true, (low, high) = blocked_auc(real, rng.standard_t(3, (1000, 24, 3)))
    assert 0.4 < low < true < high < 0.6
    assert blocked_auc(real, rng.normal(0, 3**0.5, (1000, 24, 3)))[0] > 0.85
