"""Each backtest against an independent implementation, a closed form or a published value."""

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from synth_models.evaluation.risk import backtests
from tests.evaluation.laws import autoregression, seeds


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
