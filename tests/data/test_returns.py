"""Dated returns, and the arrays and frames that users pass in their place."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from synth_models import SynthError
from synth_models.data.returns import Returns, as_matrix


def test_the_digest_sees_dates_symbols_and_each_value_but_not_memory_order(returns):
    dates, symbols = np.busday_offset("2010-01-04", np.arange(len(returns))), ("A", "B", "C")
    edited = returns.copy()
    edited[700, 1] = np.nextafter(edited[700, 1], 1)
    others = [(dates + 7, symbols, returns), (dates, symbols[::-1], returns), (dates, symbols, edited)]
    digest = Returns(dates, symbols, returns).digest
    assert digest == Returns(dates, symbols, np.asfortranarray(returns)).digest
    assert digest not in {Returns(*other).digest for other in others}


def test_frames_give_their_numbers_and_names_without_their_dates(returns):
    dates = pd.bdate_range("2010-01-04", periods=len(returns))
    indexed = pd.DataFrame(returns, index=dates, columns=list("ABC"))
    for frame in (indexed, indexed.reset_index(), pl.from_pandas(indexed.reset_index())):
        values, symbols = as_matrix(frame)
        np.testing.assert_array_equal(values, returns)
        assert symbols == ("A", "B", "C")
        with pytest.raises(SynthError, match="oldest first"):
            as_matrix(frame[::-1])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pl.DataFrame({"GE": [0.1, None]}), "row 1 of GE"),
        (pl.DataFrame({"symbol": ["GE"], "value": [0.1]}), "not numeric: symbol"),
        (np.zeros((2, 2, 2)), "shaped"),
        ([], "shaped"),
        ("prices.csv", "must be numbers"),
        (np.zeros((5, 2001)), "limits"),
    ],
)
def test_bad_returns_get_a_message_that_names_the_cause(bad, message):
    with pytest.raises(SynthError, match=message):
        as_matrix(bad)


def test_returns_select_symbols_in_the_order_given():
    returns = Returns(np.arange(2).astype("datetime64[D]"), ("A", "B", "C"), np.arange(6.0).reshape(2, 3))
    chosen = returns.select(["C", "A"])
    assert chosen.symbols == ("C", "A")
    assert chosen.values.tolist() == [[2, 0], [5, 3]]
    with pytest.raises(SynthError, match="no returns for D; the symbols are A, B, C"):
        returns.select(["A", "D"])
