"""Backtests of a user's portfolio."""

import numpy as np
import pytest

import synth_models as sm
from synth_models.data.returns import Returns
from synth_models.evaluation import scorecard
from synth_models.models.capabilities import Capability
from synth_models.scenarios.portfolio import Portfolio
from synth_models.scenarios.track_record import NoBacktest, Validation, backtest, track_record

BOOK = Portfolio({"B": 1.3, "A": -0.3})


def dated(rows):
    return Returns(np.busday_offset("2015-01-01", np.arange(len(rows))), ("A", "B"), rows)


def stock(rng, shape):
    return rng.normal(0, 0.01, shape)


def thin_stock(rng, shape):
    return stock(rng, shape) * (rng.random(shape) < 0.03)


def bill_fund(rng, shape):
    return rng.normal(1.2e-4, 2e-5, shape)


def test_a_backtest_passes_a_fitting_model_fails_a_calm_one_and_never_looks_ahead(returns):
    rows = np.array(returns[:, :2])
    train = dated(rows[:700])
    garch = sm.create("garch").fit(train)
    calm = sm.create("gaussian").fit(dated(rows[:700] / 2))
    good, bad = (backtest(BOOK, model, train, dated(rows), 700, 0.95, 1000) for model in (garch, calm))
    assert (good.days, good.expected) == (500, pytest.approx(25))
    assert good.kupiec_p > 0.05 and good.es_test_p > 0.05
    assert bad.kupiec_p < 1e-4 and bad.es_test_p < 1e-4 and bad.fz0 > good.fz0
    rows[1000:] *= 5
    changed = backtest(BOOK, garch, train, dated(rows), 700, 0.95, 1000).daily_fz0 != good.daily_fz0
    assert not changed[:300].any() and changed[301:].all()


class KnownLaw:
    """Forecasts the same draws of `law` from every origin."""

    assets, symbols, seed = 2, ("A", "B"), 0

    def __init__(self, law):
        self.law = law

    def can(self, capability):
        return capability is Capability.HISTORY

    def forecast(self, returns, origins, paths, horizon, seed):
        draws = self.law(np.random.default_rng(seed), (paths, horizon, 2))
        return (draws for _ in origins)


@pytest.mark.parametrize("law", [stock, thin_stock, bill_fund])
def test_a_portfolio_and_the_scorecard_agree_on_the_same_book(law):
    # The scorecard's equal-weight book is a mean of what it is given, so it is given the portfolio's simple returns.
    rows = law(np.random.default_rng(1), (700, 2))
    card = scorecard.risk(rows.reshape(35, 20, 2), rows[:400], rows[400:], model=KnownLaw(law))

    model, history = KnownLaw(lambda *request: np.log1p(law(*request))), dated(np.log1p(rows))
    at_99, at_975 = (
        backtest(Portfolio({"A": 0.5, "B": 0.5}), model, history[:400], history, 400, level, 10_000)
        for level in (0.99, 0.975)
    )
    ours = {
        "breaches_99": at_99.breaches / 300,
        "kupiec_p": at_99.kupiec_p,
        "christoffersen_p": at_99.christoffersen_p,
        "breaches_975": at_975.breaches / 300,
        "es_test_p": at_975.es_test_p,
        "fz0": at_975.fz0,
    }
    assert ours == pytest.approx({name: card.metrics[f"{name}_1d_long_only"] for name in ours}, rel=1e-5)


@pytest.mark.parametrize("law", [thin_stock, bill_fund])
def test_a_holding_that_seldom_or_never_loses_gets_a_backtest(law):
    history = dated(law(np.random.default_rng(0), (700, 2)))
    validation = Validation("bootstrap", sm.create("bootstrap").fit(history[:600]), history.dates[599].item())
    record = track_record(Portfolio({"A": 1}), validation, history, 0.95)
    assert list(record.tests) == ["bootstrap", "garch"]
    assert np.isfinite([record.against_baseline.p_value, *(test.fz0 for test in record.tests.values())]).all()
    assert record.tests["bootstrap"].kupiec_p > 0.05


@pytest.mark.parametrize(
    ("days", "reason"), [(slice(619), "the start has 19 days"), (slice(600, None), "training days")]
)
def test_a_backtest_needs_days_on_both_sides_of_the_cut(returns, days, reason):
    history = dated(returns[:, :2])
    validation = Validation("gaussian", sm.create("gaussian").fit(history[:600]), history.dates[599].item())
    with pytest.raises(NoBacktest, match=reason):
        track_record(BOOK, validation, history[days], 0.95)
