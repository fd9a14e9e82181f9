"""A market with no project around it."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import synth_models as sm
from synth_models.data.returns import Returns
from synth_models.scenarios.market import Calibration, Market
from synth_models.scenarios.writer import read_lineage

DAYS = np.busday_offset("2020-01-01", np.arange(500))
CUT, LAST = DAYS[449].item(), DAYS[-1].item()


@pytest.fixture(scope="module")
def calibration(returns):
    real = Returns(DAYS, ("A", "B"), returns[:500, :2])
    wide = pl.DataFrame(100 * np.exp(real.values.cumsum(0)), ["A", "B"]).with_columns(timestamp=DAYS)
    prices = wide.unpivot(index="timestamp", variable_name="symbol", value_name="adj_close")
    return Calibration("garch", "ours", sm.create("garch").fit(real[:450]), CUT, real, lambda: prices)


def test_paths_continue_the_history_and_the_closes_of_a_past_day_under_stress(calibration, tmp_path):
    market = Market(calibration, as_of="2021-10-03", volatility=2)  # a Sunday
    history = calibration.returns.values[np.datetime64("2021-10-01") >= DAYS]
    assert (market.day, market.in_sample) == (date(2021, 10, 1), False)
    expected = calibration.model.sample(3, 5, history=history, volatility=2, seed=4)
    np.testing.assert_array_equal(market.returns(3, 5, seed=4), expected)

    lineage = market.write(tmp_path / "s.parquet", 3, 5, seed=4)
    table = pl.read_parquet(tmp_path / "s.parquet")
    assert table.equals(market.table(3, 5, seed=4)) and table["date"][0] == date(2021, 10, 4)
    np.testing.assert_allclose(table["price"], 100 * np.exp(history.sum(0) + expected.cumsum(1)).ravel())
    assert read_lineage(tmp_path / "s.parquet") == {"format": 1} | lineage


def test_risk_is_backtested_on_the_days_after_training_and_reads_no_prices(calibration):
    without_prices = replace(calibration, read_prices=pytest.fail)
    record = Market(without_prices).risk("equal", paths=400).backtest
    assert (record.start, record.end, record.tests["garch"].days) == (DAYS[450].item(), LAST, 50)
    at_the_cut = Market(calibration, as_of=CUT).risk("equal", paths=400)
    assert at_the_cut.backtest is None and at_the_cut.notes[0].startswith("No backtest")
