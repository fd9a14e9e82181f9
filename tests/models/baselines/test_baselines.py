import numpy as np
import pytest
from arch import arch_model

import synth_models as sm


def test_gaussian_has_the_training_mean_and_covariance(returns):
    days = sm.create("gaussian").fit(returns + 0.01).sample(10_000).reshape(-1, 3)
    np.testing.assert_allclose(days.mean(0), returns.mean(0) + 0.01, rtol=0.02)
    np.testing.assert_allclose(np.cov(days.T), np.cov(returns.T), rtol=0.02)


def test_gaussian_copes_with_twin_assets(returns):
    paths = sm.create("gaussian").fit(returns[:, [0, 0]]).sample(10)
    np.testing.assert_allclose(paths[..., 0], paths[..., 1], atol=1e-8)


def test_bootstrap_strings_real_days_into_runs_of_the_mean_length(returns):
    paths = sm.create("bootstrap", block=8).fit(returns).sample(2000)
    order = np.argsort(returns[:, 0])
    days = order[np.searchsorted(returns[order, 0], paths[..., 0])]
    np.testing.assert_array_equal(paths, returns[days])
    assert np.mean(np.diff(days) % len(returns) != 1) == pytest.approx(1 / 8, abs=0.01)


def test_garch_forecasts_the_volatility_that_arch_does(returns):
    paths = sm.create("garch").fit(returns).sample(100_000, horizon=1, history=returns)
    for asset in range(3):
        twin = arch_model(100 * returns[:, asset], o=1, dist="t", rescale=False).fit(disp="off")
        expected = twin.forecast().variance.iloc[-1, 0] ** 0.5 / 100 * twin.std_resid.std()
        assert paths[:, 0, asset].std() == pytest.approx(expected, rel=0.02)


def test_garch_keeps_the_dependence_between_assets_and_clusters_volatility(returns):
    paths = sm.create("garch").fit(returns).sample(4000)
    np.testing.assert_allclose(np.corrcoef(paths.reshape(-1, 3).T), np.corrcoef(returns.T), atol=0.06)
    assert np.corrcoef(np.abs(paths[:, 1:, 0]).ravel(), np.abs(paths[:, :-1, 0]).ravel())[0, 1] > 0.1


def test_garch_stays_bounded_on_a_stock_whose_fit_is_explosive():
    """Persistent volatility and a few crashes, which leave residuals far larger than the Student-t expects."""
    rng = np.random.default_rng(3)
    variance, rows = 1.0, []
    for shock in rng.standard_t(3, 3000) / np.sqrt(3):
        rows.append(np.sqrt(variance) * shock)
        variance = 0.01 + 0.12 * min(rows[-1] ** 2, 9 * variance) + 0.9 * variance
    rows = 0.02 * np.array(rows) / np.std(rows)
    paths = sm.create("garch").fit(rows).sample(200, horizon=2520)
    assert 0.5 < paths.std() / rows.std() < 1.5
    assert np.abs(paths).max() < 2 * np.abs(rows).max()


@pytest.mark.parametrize("scaler", ["identity", "standard", "minmax"])
@pytest.mark.parametrize("moves", [1, 4, 200])
def test_garch_keeps_the_still_days_and_volatility_of_a_price_that_seldom_moves(returns, scaler, moves):
    rows = np.zeros(1000)
    rows[:: 1000 // moves] = returns[:moves, 0]
    paths = sm.create("garch", scaler=scaler).fit(rows).sample(5000)
    assert np.mean(np.abs(paths) > 1e-12) == pytest.approx(moves / 1000, rel=0.25)
    assert paths.std() == pytest.approx(rows.std(), rel=0.25)
