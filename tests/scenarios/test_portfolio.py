import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from synth_models.scenarios.portfolio import Portfolio

BOOK = Portfolio({"B": 1.3, "A": -0.3})


def test_a_portfolio_adds_simple_returns_of_compounded_days():
    chunks = [np.log(np.tile([[0.5, 1.1, 9], [1, 1.1, 9]], (200, 1, 1)))] * 2
    var, es, values = BOOK.simulate(chunks, ["A", "B", "C"], 0.975)
    np.testing.assert_allclose(values, np.tile([1, 1 + 0.15 + 0.13, 1 + 0.15 + 1.3 * 0.21], (400, 1)))
    assert var.contributions == pytest.approx({"B": -1.3 * 0.21, "A": -0.15}) == es.contributions
    assert var.error == 0


def test_normal_losses_give_the_known_values_contributions_and_errors():
    rng, covariance = np.random.default_rng(0), np.array([[4, -0.5], [-0.5, 1]])
    repeats = [BOOK.tail(rng.multivariate_normal([0, 0], covariance, 4000), 0.975) for _ in range(300)]
    z, shares = stats.norm.ppf(0.975), covariance.sum(1) / np.sqrt(covariance.sum())
    for estimates, multiple in zip(zip(*repeats, strict=True), (z, stats.norm.pdf(z) / 0.025), strict=True):
        parts = np.mean([list(estimate.contributions.values()) for estimate in estimates], axis=0)
        np.testing.assert_allclose(parts, multiple * shares, atol=0.03)
        spread = np.std([estimate.value for estimate in estimates])
        assert np.mean([estimate.error for estimate in estimates]) == pytest.approx(spread, rel=0.12)


@given(st.integers(0, 2**32 - 1), st.floats(0.8, 0.99), st.integers(0, 3))
def test_contributions_add_up_even_among_ties(seed, level, decimals):
    var, es = BOOK.tail(np.random.default_rng(seed).standard_t(3, (1000, 2)).round(decimals), level)
    assert es.value >= var.value - 1e-12
    for estimate in (var, es):
        assert sum(estimate.contributions.values()) == pytest.approx(estimate.value)
