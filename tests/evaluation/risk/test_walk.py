"""The walk through the holdout, seen through the scorecard."""

import numpy as np
import pytest

from synth_models.data.sequences import windows
from synth_models.evaluation import scorecard


def test_the_walk_meets_each_day_with_its_own_forecast(returns):
    train, holdout, rng = returns[:1100], returns[1100:1140], np.random.default_rng(0)

    def peeking(origins, paths, horizon):
        for origin in origins:
            yield holdout[origin : origin + horizon] + rng.normal(0, 1e-4, (paths, horizon, 3))

    metrics = scorecard.risk(windows(train, 24), train, holdout, forecast=peeking).metrics
    assert metrics["crps"] < 1e-4
    assert metrics["outside_80_1d_assets"] == metrics["outside_80_10d_long_short"] == 0


def test_fz0_of_an_unconditional_law_is_that_of_its_quantiles(returns):
    train, holdout = returns[:1000], returns[1000:]
    law, outcomes = np.sort(np.c_[train, train.mean(1)], axis=0), np.c_[holdout, holdout.mean(1)]
    var, es = law[24], law[:25].mean(0)
    expected = -((outcomes <= var) * (var - outcomes)) / (0.025 * es) + var / es + np.log(-es) - 1
    metrics = scorecard.risk(train.reshape(50, 20, 3), train, holdout).metrics
    assert metrics["fz0"] == pytest.approx(expected.mean(), rel=1e-5)
    assert metrics["breaches_975_1d_long_only"] == np.mean(outcomes[:, -1] < var[-1])
