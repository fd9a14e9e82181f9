"""volnet on laws that are known. Its histories, stresses and long paths are tested with the other stepwise models."""

import numpy as np
import pytest

import synth_models as sm

DAYS = 1200


@pytest.fixture(scope="module")
def awkward(returns):
    """A stock, one that follows it a day late, one that is often still, and a bill fund whose rate wanders."""
    rng = np.random.default_rng(1)
    follower = 0.4 * np.roll(returns[:, 0], 1) + rng.normal(0, 0.008, DAYS)
    still = np.where(rng.random(DAYS) < 0.4, 0, returns[:, 1])
    bill = 1e-4 * (1 + 0.8 * np.sin(np.arange(DAYS) / 150)) + rng.normal(0, 2e-5, DAYS)
    rows = np.column_stack([returns[:, 0], follower, still, bill])
    return rows, sm.create("volnet", steps=200).fit(rows)


def test_forecasts_track_the_true_volatility(awkward):
    rows, model = awkward
    variance = [1.0]
    for day in rows[:, 0] / 0.01:  # the recursion that made the returns
        variance.append(0.03 + 0.09 * day**2 + 0.88 * variance[-1])
    origins = range(100, DAYS, 10)
    forecast = [paths[:, 0, 0].std() for paths in model.forecast(rows, origins, 4000, horizon=1)]
    truth = 0.01 * np.sqrt(variance)[origins]
    assert np.log(forecast / truth).std() < np.log(truth).std() / 2
    assert np.mean(forecast / truth) == pytest.approx(1, abs=0.1)


def test_every_asset_keeps_its_volatility_however_small(awkward):
    rows, model = awkward
    np.testing.assert_allclose(model.sample(2000).std((0, 1)), rows.std(0), rtol=0.15)


def test_a_market_that_closes_earlier_follows_a_day_late(awkward):
    rows, model = awkward
    real, drawn = (
        np.corrcoef(x[:, :-1, 0].ravel(), x[:, 1:, 1].ravel())[0, 1] for x in (rows[None], model.sample(2000))
    )
    assert drawn == pytest.approx(real, abs=0.07) and real > 0.3


def test_a_price_that_is_often_still_stays_so(awkward):
    np.testing.assert_allclose((awkward[1].sample(2000) == 0).mean((0, 1)), [0, 0, 0.4, 0], atol=0.07)


def test_a_bill_fund_earns_the_current_rate(awkward):
    rows, model = awkward
    for day, rate in ((235, 1.8e-4), (707, 0.2e-4)):
        assert model.sample(1000, 5, history=rows[:day])[..., 3].mean() == pytest.approx(rate, abs=1.5e-5)


def test_the_shortest_history_with_more_assets_than_days_and_a_twin_gives_sound_paths():
    rng = np.random.default_rng(2)
    rows = 0.01 * (rng.standard_t(5, (123, 1)) + rng.standard_t(5, (123, 130)))
    rows[:, 1] = rows[:, 0]
    days = sm.create("volnet", steps=50).fit(rows).sample(100, 60).reshape(-1, 130)
    assert np.median(days.std(0) / rows.std(0)) == pytest.approx(1, abs=0.2)
    assert np.corrcoef(days[:, 0], days[:, 1])[0, 1] > 0.8


def test_cash_that_is_quoted_in_cents_earns_its_rate():
    rows = np.diff(np.log((50 * np.exp(np.arange(1001) * 0.01 / 252)).round(2)))  # still on four days in five
    assert sm.create("volnet", steps=100).fit(rows).sample(2000).mean() == pytest.approx(rows.mean(), rel=0.2)
