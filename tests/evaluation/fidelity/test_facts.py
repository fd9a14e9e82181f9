"""The stylised facts, against plain twins and a known law."""

import numpy as np
import pytest
from scipy import stats

from synth_models.data.sequences import windows
from synth_models.evaluation.fidelity import facts
from tests.evaluation.laws import autoregression


def test_facts_match_their_plain_twins(returns):
    found = facts.measure(returns.T[:, None] * 100, 24, np.eye(3))
    z, size = stats.zscore(returns), stats.zscore(np.abs(returns))
    assert found.skew == pytest.approx(stats.skew(returns))
    assert found.kurtosis == pytest.approx(stats.kurtosis(returns, fisher=False))
    assert found.correlation == pytest.approx(np.corrcoef(returns.T))
    assert found.es[0] == pytest.approx(-100 * np.sort(returns, 0)[:12].mean(0))
    assert found.window_volatility == pytest.approx(100 * windows(returns, 24).sum(1).std(0))
    swings = np.abs(stats.zscore(windows(returns, 24).sum(1)))
    assert found.window_tails == pytest.approx(np.quantile(swings, 0.98, axis=0) / swings.mean(0), rel=0.02)
    for name, early, late in [("acf", z, z), ("abs_acf", size, size), ("leverage", z, size)]:
        assert getattr(found.dynamics, name)[:, 2] == pytest.approx(np.mean(early[:-3] * late[3:], axis=0))
    crashes = stats.rankdata(returns, axis=0) <= 60
    assert found.lower_dependence[0, 1] == pytest.approx(crashes[crashes[:, 0], 1].mean())
    value = np.pad(windows(returns, 24).mean(2).cumsum(1), [(0, 0), (1, 0)])
    assert found.mean_drawdown == pytest.approx(100 * (np.maximum.accumulate(value, 1) - value).max(1).mean())


def test_short_windows_do_not_hide_slow_dependence():
    paths = autoregression(np.random.default_rng(0), (24, 4000, 1), 0.95).T
    assert facts.measure(paths, 24, np.eye(1)).dynamics.acf[0] == pytest.approx(0.95 ** np.arange(1, 24), abs=0.03)
