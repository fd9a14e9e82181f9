"""Jitter retrains nothing, and a revision is never taken for it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_models.data.returns import Returns
from synth_models.data.revisions import keep_previous
from tests.data import made_up

DAYS = np.busday_offset("2015-01-05", np.arange(1500))
# A daily volatility, and the share of itself by which re-adjustment moves a price.
ASSETS = {"coin": (0.05, 2e-5), "stock": (0.015, 2e-5), "bonds": (0.002, 2e-5), "bills": (1e-4, 1e-6)}


def one(values, days=DAYS):
    return Returns(days[: len(values)], ("A",), values[:, None])


def download(returns, jitter, rng):
    """The returns of prices that a vendor has rescaled, jittered, and stored in single precision."""
    prices = rng.uniform(50, 100) * np.exp(np.r_[0, returns].cumsum())
    prices *= 1 + rng.uniform(-jitter, jitter, len(prices))
    return np.diff(np.log(prices.astype(np.float32).astype(float)))


@pytest.mark.parametrize(("volatility", "jitter"), [*ASSETS.values(), (0, 0)], ids=[*ASSETS, "peg"])
def test_jitter_changes_nothing_even_across_dropped_days(volatility, jitter):
    for rng in np.random.default_rng(0).spawn(30):
        true = 1e-5 + volatility * rng.standard_t(5, len(DAYS))
        kept = rng.random(len(DAYS)) > rng.choice([0, 0.05, 0.3])
        previous, new = (one(download(true, jitter, rng))[kept] for _ in range(2))
        assert new.digest != previous.digest == keep_previous(new, previous).digest


def test_two_years_of_daily_downloads_change_no_recorded_return():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 0.015, 700)
    recorded = one(download(true[:200], 2e-5, rng))
    for days in range(201, 701):
        previous, recorded = recorded, keep_previous(one(download(true[:days], 2e-5, rng)), recorded)
        assert recorded[:-1].digest == previous.digest


@pytest.mark.parametrize(("volatility", "jitter"), ASSETS.values(), ids=ASSETS)
def test_a_one_signed_change_is_taken_wherever_it_lies(volatility, jitter):
    for rng in np.random.default_rng(1).spawn(30):
        true = rng.normal(0, volatility, len(DAYS))
        length = rng.choice([30, 250, len(DAYS)])
        rows = rng.integers(len(DAYS) - length + 1) + np.arange(length)
        revised = true.copy()
        revised[rows] += rng.choice([-1, 1]) * rng.uniform(1.5, 4) * jitter
        previous, new = one(download(true, jitter, rng)), one(download(revised, jitter, rng))
        np.testing.assert_array_equal(keep_previous(new, previous).values[rows], new.values[rows])


@pytest.mark.parametrize("change", [np.full(1500, 1e-7), 6e-5 * (np.arange(1500) % 500 == 9)], ids=["daily", "rare"])
def test_without_jitter_the_least_drift_is_taken_and_spares_other_assets(change):
    rng = np.random.default_rng(2)
    old = rng.normal(0, 0.03, (len(DAYS), 2))
    new = np.column_stack([old[:, 0] + change, download(old[:, 1], 1e-5, rng)])
    kept = keep_previous(Returns(DAYS, ("A", "B"), new), Returns(DAYS, ("A", "B"), old))
    np.testing.assert_array_equal(kept.values, np.column_stack([new[:, 0], old[:, 1]]))


def test_a_bill_funds_corrections_are_measured_against_its_own_moves():
    noise = np.random.default_rng(3).normal(0, 1e-4, len(DAYS))
    previous, corrected = one(noise + 0.0003 / 252), one(noise + 0.023 / 252)
    assert keep_previous(corrected, previous).digest == corrected.digest
    one_price = one(previous.values[:, 0] + np.diff(5e-5 * (np.arange(1501) == 700)))
    assert keep_previous(one_price, previous).digest == one_price.digest != previous.digest


@given(seed=st.integers(0, 1000), scale=st.floats(0.9, 1.0))
def test_jitter_keeps_the_previous_returns_and_a_revision_does_not(panel, seed, scale):
    prices = made_up.walk(len(made_up.DAYS))
    previous, _ = panel(made_up.csv(prices[:-1], made_up.DAYS[:-1]))
    prices *= scale * (1 + np.random.default_rng(seed).uniform(-2e-5, 2e-5, prices.shape))
    new, _ = panel(made_up.csv(prices))
    kept = keep_previous(new, previous)
    assert new[:-1].digest != previous.digest == kept[:-1].digest
    assert kept[-1:].digest == new[-1:].digest
    prices[30, 1] *= 1.0005
    revised = keep_previous(panel(made_up.csv(prices))[0], previous)
    assert np.argwhere(revised[:-1].values != previous.values).tolist() == [[29, 1], [30, 1]]


def test_small_changes_cannot_add_up_unseen():
    kept = Returns(made_up.DAYS[:1], ("KO",), np.zeros((1, 1)))
    for step in range(1, 101):
        kept = keep_previous(Returns(kept.dates, kept.symbols, np.full((1, 1), step * 3e-5)), kept)
    assert kept.values.item() == pytest.approx(3e-3, abs=1e-4)
