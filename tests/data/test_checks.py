"""The checks that stop prices from giving a wrong result."""

import numpy as np
import pytest

from synth_models.errors import SynthError
from tests.data.made_up import DAYS, csv, pasted


@pytest.mark.parametrize("price", [0, -47.5, np.inf])
def test_a_price_must_be_positive(load, prices, price):
    prices[3, 1] = prices[4, 2] = price
    with pytest.raises(SynthError, match=f"GE on 2023-01-05 is {price}, KO on 2023-01-06"):
        load(csv(prices))


def test_returns_are_not_prices(load, prices):
    with pytest.raises(SynthError, match="if these are returns"):
        load(csv(np.diff(np.log(prices), axis=0), DAYS[1:]))


def test_duplicates_must_agree(load, prices):
    assert "dropped 180 repeated rows" in load({"a.csv": csv(prices), "b.csv": csv(prices)}).notes
    with pytest.raises(SynthError, match="GE on 2023-01-03 has two prices"):
        load(csv(prices) + "2023-01-03,,49,\n")


@pytest.mark.parametrize("step", [np.timedelta64(7, "D"), np.timedelta64(30, "D"), np.timedelta64(4 * 3600_000, "ms")])
def test_prices_must_be_daily(load, prices, step):
    with pytest.raises(SynthError, match="not daily"):
        load(csv(prices, DAYS[0] + step * np.arange(len(DAYS))))


def test_large_moves_are_listed_with_the_line_that_accepts_them(load, prices):
    prices[10:, 0] /= 2
    prices[20:22, 2] *= 100
    with pytest.raises(SynthError, match=r"BA 2023-01-16 .*2:1 split.*KO 2023-01-30 .*factor of 100") as error:
        load(csv(prices))
    line = pasted(error, "accept_moves = ")
    assert line == {"accept_moves": ["BA 2023-01-16", "KO 2023-01-30", "KO 2023-02-01"]}
    assert len(load(csv(prices), **line).table) == prices.size
    with pytest.raises(SynthError, match=r"or more: KO 2023-02-01 [^;]*\)\. Correct"):
        load(csv(prices), accept_moves=line["accept_moves"][:2])


def test_a_large_move_begins_at_a_factor_of_1_8(load):
    assert len(load("Date,KO\n2023-01-02,10\n2023-01-03,17.9\n").table) == 2
    for before, after in ((10, 18), (18, 10)):
        with pytest.raises(SynthError, match="KO 2023-01-03"):
            load(f"Date,KO\n2023-01-02,{before}\n2023-01-03,{after}\n")


def test_stale_runs_are_reported(load, prices):
    prices[10:14, 0], prices[20:27, 1] = prices[10, 0], prices[20, 1]
    assert load(csv(prices)).notes[-1].endswith("the longest: GE (7 days from 2023-01-30)")
