"""The measures of noise, against independent implementations and closed forms."""

import numpy as np
import pytest
from arch.covariance.kernel import Bartlett
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from synth_models.evaluation.noise import long_run_variance, placements, resampled_means
from tests.evaluation.laws import autoregression, seeds


@given(seeds, st.integers(0, 30))
def test_long_run_variance_matches_arch(rng, lags):
    series = autoregression(rng, 200, 0.5)
    assert long_run_variance(series, lags) == pytest.approx(Bartlett(series, bandwidth=lags).cov.long_run.item())


def test_the_block_bootstrap_sees_the_noise_of_dependent_days():
    rng = np.random.default_rng(0)
    spreads = resampled_means(autoregression(rng, (2000, 30), 0.8), rng).std(0)
    assert spreads.mean() == pytest.approx(np.sqrt(1.8 / 0.2 / 2000), rel=0.1)


@given(seeds)
def test_placements_give_the_auc(rng):
    low, high = rng.integers(6, size=30), rng.integers(8, size=20)
    assert placements(low, high).mean() == pytest.approx(roc_auc_score([0] * 30 + [1] * 20, np.r_[low, high]))
