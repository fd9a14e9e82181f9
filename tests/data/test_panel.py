"""The policy for missing days and unequal histories."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_models.data.panel import build_panel
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from tests.data.made_up import DAYS, csv, pasted, walk


def test_filled_weekends_are_reported(panel, prices):
    days = np.arange(DAYS[0], DAYS[-1])
    _, notes = panel(csv(prices[DAYS.searchsorted(days, "right") - 1], days))
    assert "kept 22 days on which no price moved, from 2023-01-07" in notes


@given(st.sets(st.tuples(st.integers(0, 59), st.integers(0, 2)), max_size=5))
def test_a_return_needs_every_price_on_two_adjacent_days(panel, holes):
    prices = walk(len(DAYS))
    for day, asset in holes:
        prices[day, asset] = np.nan if np.isnan(prices[day]).sum() < 2 else prices[day, asset]
    twin = np.diff(np.log(prices), axis=0)
    whole = ~np.isnan(twin).any(axis=1)
    returns, notes = panel(csv(prices))
    assert returns.dates.tolist() == DAYS[1:][whole].tolist()
    np.testing.assert_allclose(returns.values, twin[whole], atol=1e-14)
    assert ("dropped" in notes) == bool(holes)


@pytest.mark.parametrize(
    ("absent", "kept", "note"), [(1, True, ""), (4, True, "kept 1 return"), (5, False, "long gap")]
)
def test_a_closure_is_one_day_and_a_long_gap_is_not(panel, prices, absent, kept, note):
    rows = np.delete(np.arange(len(DAYS)), np.arange(11, 11 + absent))
    returns, notes = panel(csv(prices[rows], DAYS[rows]))
    assert (DAYS[11 + absent] in returns.dates, len(returns)) == (kept, len(rows) - 2 + kept)
    assert note in notes if note else not notes


def test_a_weekly_stretch_gives_no_daily_returns(panel, prices):
    rows = np.r_[0:20:5, 20:60]
    returns, _ = panel(csv(prices[rows], DAYS[rows]))
    assert returns.dates.tolist() == DAYS[21:].tolist()


def test_one_symbols_weekends_cost_the_others_nothing(panel):
    days = np.arange(DAYS[0], DAYS[-1] + 1)
    prices = walk(len(days))
    prices[~np.is_busday(days), 1:] = np.nan
    returns, notes = panel(csv(prices, days))
    assert returns.dates.tolist() == DAYS[1:].tolist() and "dropped 22 weekend days" in notes


def test_a_slightly_short_history_is_named(panel, prices):
    prices[:6, 1] = np.nan
    returns, notes = panel(csv(prices))
    assert returns.dates[0] == DAYS[7] and "dropped 6 days" in notes and "GE runs from 2023-01-10" in notes


def test_a_short_history_needs_the_users_choice(panel, prices):
    prices[:40, 1] = np.nan
    with pytest.raises(SynthError, match="would cost 40 of the 60 days") as error:
        panel(csv(prices))
    assert panel(csv(prices), **pasted(error, "exclude = "))[0].values.shape == (59, 2)
    assert panel(csv(prices), **pasted(error, "start = "))[0].values.shape == (19, 3)


def test_a_history_full_of_holes_is_refused(panel, prices):
    prices[1:-1:5, 1] = prices[3:-1:5, 2] = np.nan
    with pytest.raises(SynthError, match=r"GE lacks 12 .*--exclude"):
        panel(csv(prices))


def test_the_panel_warns_of_prices_that_have_stopped(load):
    def warning(*last_days):
        rows = [f"2021-03-{day:02},{name},{100 + day}" for name, last in last_days for day in range(1, last + 1)]
        return build_panel(load("\n".join(["date,symbol,close", *rows])).table, DataSettings()).warning

    assert warning(("A", 10), ("B", 9), ("C", 11)).startswith(
        "Prices go on to 2021-03-11, but end for B on 2021-03-09, A on 2021-03-10. "
    )
    assert warning(("A", 12), ("B", 14)) == ""  # a Friday and a Sunday
