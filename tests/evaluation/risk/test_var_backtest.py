"""The backtest that the scorecard and portfolios share."""

import numpy as np
import pytest
from scipy import stats

from synth_models.evaluation.risk.var_backtest import ESFloor, backtest_var


def backtest(law, outcomes, level):
    """One series with the same forecast every day, which is also its training period."""
    train = law[:, None]
    floor = ESFloor.from_training(train, train, train)
    return backtest_var([np.sort(law)[None]] * len(outcomes), np.array(outcomes)[:, None], [level], floor)[0]


def test_without_ties_a_breach_is_an_outcome_below_the_var():
    result = backtest(np.arange(-500.0, 500), [-476.5, -475.5], 1 - 0.975)
    assert (result.var[0, 0], result.es[0, 0]) == (-476, -488)
    assert result.breaches[:, 0].tolist() == [True, False]


def test_the_true_law_has_a_uniform_pit_though_most_outcomes_tie():
    rng = np.random.default_rng(0)
    law, outcomes = (rng.normal(0, 1, size) * (rng.random(size) < 0.02) for size in (20_000, 2_000))
    result = backtest(law, outcomes, 0.025)
    assert (result.var == 0).all()
    assert stats.kstest(result.pit[:, 0], "uniform").pvalue > 0.05
    assert result.breaches.mean() == pytest.approx(0.025, abs=0.007)


def test_a_forecast_of_no_loss_has_a_finite_score_which_a_loss_ruins():
    law = np.random.default_rng(0).exponential(1, 1000) ** 3
    quiet, loss = backtest(law, [1.0, -1.0], 0.025).fz0[:, 0]
    assert np.isfinite(quiet) and loss > quiet + 1000
