"""Each statistic against an independent implementation, a closed form or a published value."""

import numpy as np
import pytest
from arch.covariance.kernel import Bartlett
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from synth_models.data.sequences import windows
from synth_models.evaluation import scorecard
from synth_models.evaluation.fidelity import facts
from synth_models.evaluation.fidelity.classifier import blocked_auc, blocked_folds
from synth_models.evaluation.fidelity.neighbours import two_nearest
from synth_models.evaluation.noise import long_run_variance, placements, resampled_means
from synth_models.evaluation.ranking import diebold_mariano
from synth_models.evaluation.risk import backtests, losses

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def autoregression(rng, shape, rho):
    series = rng.standard_normal(shape)
    for day in range(1, len(series)):
        series[day] = rho * series[day - 1] + np.sqrt(1 - rho**2) * series[day]
    return series


@pytest.mark.parametrize(
    ("days", "level", "accepted"),
    [(510, 0.01, (2, 10)), (1000, 0.01, (5, 16)), (255, 0.05, (7, 20)), (1000, 0.05, (38, 64))],
)
def test_kupiec_accepts_the_counts_of_his_table(days, level, accepted):
    counts = np.flatnonzero(backtests.kupiec(np.arange(days + 1), days, level) >= 0.05)
    assert (counts[0], counts[-1]) == accepted


def test_kupiec_notices_a_doubled_rate_a_quarter_of_the_time_in_a_year():
    expected = stats.binom.pmf(0, 250, 0.02) + stats.binom.sf(6, 250, 0.02)
    assert backtests.kupiec_power(250, 0.01) == pytest.approx(expected)


@given(seeds)
def test_christoffersen_is_the_g_test_of_the_transition_table(rng):
    hits = autoregression(rng, 400, rng.uniform(0, 0.5)) > 1
    table = stats.contingency.crosstab(hits[:-1], hits[1:]).count
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    assert backtests.christoffersen(hits) == pytest.approx(expected)


def test_no_breach_is_no_sign_of_clustering():
    assert backtests.christoffersen(np.zeros(250, bool)) == 1


def test_basel_zones_are_those_of_the_accord():
    assert backtests.basel_zone(np.arange(12), 250).tolist() == [0] * 5 + [1] * 5 + [2] * 2


def test_the_es_tests_have_their_size_and_notice_understated_losses():
    outcomes = np.random.default_rng(0).standard_normal((250, 4000))
    var = stats.norm.ppf(0.025)
    z2 = backtests.acerbi_szekely(outcomes, var, -stats.norm.pdf(var) / 0.025, 0.025)
    assert z2.mean() == pytest.approx(0, abs=0.02)
    assert np.quantile(z2, 0.05) == pytest.approx(-0.70, abs=0.05)  # Acerbi and Szekely's critical value
    right, wrong = (backtests.du_escanciano(stats.norm.cdf(outcomes * scale), 0.025) < 0.05 for scale in (1, 1.3))
    assert right.mean() == pytest.approx(0.05, abs=0.015)
    assert wrong.mean() > 0.9


@given(seeds)
def test_uniformity_is_the_ks_distance(rng):
    pit = rng.beta(2, 1.5, (50, 2))
    assert backtests.uniformity(pit) == pytest.approx([stats.kstest(column, "uniform").statistic for column in pit.T])


@pytest.mark.parametrize("level", [0.01, 0.2])
def test_breach_limits_are_binomial_quantiles(level):
    limits = 1000 * np.array(backtests.breach_limits(level, 1000, 0.025))
    assert limits == pytest.approx(stats.binom.ppf([0.025, 0.975], 1000, level), abs=1.001)


def test_var_es_and_crps_of_a_normal_law():
    law, var = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000), stats.norm.ppf(0.025)
    assert losses.var_es(law) == pytest.approx((var, -stats.norm.pdf(var) / 0.025), abs=1e-3)
    y = np.array([-3, 0, 0.7])
    closed = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    assert losses.crps(y, law) == pytest.approx(closed, abs=1e-4)


def test_fz0_is_least_at_the_true_var_and_es():
    law = stats.t(5)
    var, outcomes = law.ppf(0.025), law.ppf((np.arange(100_000) + 0.5) / 100_000)
    es = integrate.quad(lambda x: x * law.pdf(x), -np.inf, var)[0] / 0.025
    least = losses.fz0(outcomes, var, es).mean()
    assert least == pytest.approx(np.log(-es), abs=1e-3)
    for one, other in [(0.9, 1), (1.1, 1), (1, 0.9), (1, 1.1), (0.9, 0.9), (1.1, 1.1)]:
        assert losses.fz0(outcomes, var * one, es * other).mean() > least


@given(seeds, st.integers(0, 30))
def test_long_run_variance_matches_arch(rng, lags):
    series = autoregression(rng, 200, 0.5)
    assert long_run_variance(series, lags) == pytest.approx(Bartlett(series, bandwidth=lags).cov.long_run.item())


def test_diebold_mariano_keeps_its_size_when_losses_cluster():
    gaps = autoregression(np.random.default_rng(0), (1000, 1000), 0.6).T
    p_values = np.array([[diebold_mariano(gap + shift, 0 * gap).p_value for gap in gaps] for shift in (0, 0.25)])
    size, power = np.mean(p_values < 0.05, axis=1)
    assert 0.03 < size < 0.09
    assert power > 0.9


def test_the_block_bootstrap_sees_the_noise_of_dependent_days():
    rng = np.random.default_rng(0)
    spreads = resampled_means(autoregression(rng, (2000, 30), 0.8), rng).std(0)
    assert spreads.mean() == pytest.approx(np.sqrt(1.8 / 0.2 / 2000), rel=0.1)


@given(seeds)
def test_placements_give_the_auc(rng):
    low, high = rng.integers(6, size=30), rng.integers(8, size=20)
    assert placements(low, high).mean() == pytest.approx(roc_auc_score([0] * 30 + [1] * 20, np.r_[low, high]))


@given(seeds)
def test_two_nearest_matches_scipy(rng):
    points, references = rng.normal(size=(20, 5)), rng.normal(size=(30, 5))
    assert two_nearest(points, references) == pytest.approx(np.sort(cdist(points, references))[:, :2].T)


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


def test_facts_match_their_plain_twins(returns):
    found = facts.measure(returns.T[:, None] * 100, 24, np.eye(3))
    z, size = stats.zscore(returns), stats.zscore(np.abs(returns))
    assert found["skew"] == pytest.approx(stats.skew(returns))
    assert found["kurtosis"] == pytest.approx(stats.kurtosis(returns, fisher=False))
    assert found["correlation"] == pytest.approx(np.corrcoef(returns.T))
    assert found["es"][0] == pytest.approx(-100 * np.sort(returns, 0)[:12].mean(0))
    assert found["window_volatility"] == pytest.approx(100 * windows(returns, 24).sum(1).std(0))
    swings = np.abs(stats.zscore(windows(returns, 24).sum(1)))
    assert found["window_tails"] == pytest.approx(np.quantile(swings, 0.98, axis=0) / swings.mean(0), rel=0.02)
    for name, early, late in [("acf", z, z), ("abs_acf", size, size), ("leverage", z, size)]:
        assert found[name][:, 2] == pytest.approx(np.mean(early[:-3] * late[3:], axis=0))
    crashes = stats.rankdata(returns, axis=0) <= 60
    assert found["lower_dependence"][0, 1] == pytest.approx(crashes[crashes[:, 0], 1].mean())
    value = np.pad(windows(returns, 24).mean(2).cumsum(1), [(0, 0), (1, 0)])
    assert found["drawdown"][0] == pytest.approx(100 * (np.maximum.accumulate(value, 1) - value).max(1).mean())


def test_short_windows_do_not_hide_slow_dependence():
    paths = autoregression(np.random.default_rng(0), (24, 4000, 1), 0.95).T
    assert facts.measure(paths, 24, np.eye(1))["acf"][0] == pytest.approx(0.95 ** np.arange(1, 24), abs=0.03)


def test_the_forecaster_of_returns_is_least_squares(returns):
    train, holdout = returns[:900, :1], returns[900:, :1]
    fit, test = (windows(rows / train.std(), 24)[..., 0] for rows in (train, np.vstack([train[-19:], holdout])))
    errors = LinearRegression().fit(fit[:, 14:19], fit[:, 21]).predict(test[:, 14:19]) - test[:, 21]
    metrics = scorecard.utility(windows(train, 24), train, holdout).metrics
    assert metrics["step3_rmse_real"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert metrics["step3_tstr_ratio"] == pytest.approx(1)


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
