"""What holds for every scaler, and the tails of the rank-Gaussian one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from synth_models.data.scalers import SCALERS, fit_scaler, restore_scaler, share_out_of_range


def test_fat_tailed_returns_become_standard_normal(returns):
    scaled = fit_scaler("rank_gaussian", returns).transform(returns)
    assert stats.kstest(scaled, "norm").statistic.max() < 0.01


def test_beyond_the_training_extremes_the_tails_fall_off_as_the_laws_do():
    rows = np.random.default_rng(0).laplace(size=(50_000, 1))
    scaler, scores = fit_scaler("rank_gaussian", rows), np.array([[5.0], [7.0]])
    exact = np.diff(stats.laplace.isf(stats.norm.sf(scores)), axis=0)
    for side in (-1, 1):
        beyond = side * scaler.inverse(side * scores)
        assert beyond.min() > (side * rows).max()
        np.testing.assert_allclose(np.diff(beyond, axis=0), exact, rtol=0.12)


def test_tied_returns_share_their_middle_score():
    rows = np.concatenate([np.zeros(600), np.linspace(-1, 1, 400)])[:, None]
    scaler = fit_scaler("rank_gaussian", rows)
    assert abs(scaler.transform(np.zeros((1, 1))).item()) < 0.03
    assert not scaler.inverse(np.array([[-0.7], [0.7]])).any()


@given(st.lists(st.integers(-3, 3), min_size=3, max_size=300).filter(lambda ticks: len(set(ticks)) > 1))
def test_the_map_rises_and_inverts_whatever_the_ties(ticks):
    scaler, grid = fit_scaler("rank_gaussian", np.array(ticks)[:, None] / 100), np.arange(-50, 51)[:, None] / 1000
    scaled = scaler.transform(grid)
    assert (np.diff(scaled, axis=0) > 0).all()
    np.testing.assert_allclose(scaler.inverse(scaled), grid, atol=1e-8)


@pytest.mark.parametrize("name", SCALERS)
def test_scalers_invert_also_beyond_the_training_range(name, returns):
    scaler = restore_scaler(name, vars(fit_scaler(name, returns)))
    np.testing.assert_allclose(scaler.inverse(scaler.transform(1.5 * returns)), 1.5 * returns, atol=1e-8)


def test_the_share_out_of_range_is_what_min_max_scaling_leaves_outside(returns):
    scaled = fit_scaler("minmax", returns[:50]).transform(returns[50:])
    assert share_out_of_range(returns[:50], returns[50:]) == np.mean((scaled < 0) | (scaled > 1)) > 0
