"""Prices that are refused leave the last good state to serve, and its users are told."""

import re
from datetime import date

import polars as pl
import pytest

from pipelines.market import Market
from pipelines.planning.caveats import latest_prices
from pipelines.project.references import Failure
from pipelines.project.tasks import INGEST
from tests.pipelines.desk import DAYS, prices, revised

pytestmark = pytest.mark.filterwarnings("ignore::pipelines.market.Caveat")

SHORTENED = {
    "cut short": (prices().filter(pl.col("timestamp") < date(2020, 1, 1)), "end on 2019-12-31, not 2021-06-21"),
    "the last years": (
        prices(DAYS + 5).filter(pl.col("timestamp") >= date(2019, 7, 1)),
        "start on 2019-07-02, not 2018-01-03",
    ),
    "a blank column": (
        prices().pivot("symbol", index="timestamp").with_columns(BBB=None),
        "BBB has no prices any more",
    ),
}


@pytest.mark.parametrize("case", SHORTENED)
def test_a_shortened_file_is_refused_and_risk_stays_as_it_was(desk, case):
    table, words = SHORTENED[case]
    es, data = Market(desk.root).risk("equal", backtest=False).es, desk.plan.data
    desk.write(table)
    assert words in Market(desk.root).caveats[0]
    assert words in desk.do("ingest")
    assert desk.plan.data == data and desk.plan.published
    assert Market(desk.root).risk("equal", backtest=False).es == es


def test_the_step_that_the_message_gives_accepts_the_change_once(desk):
    desk.write(SHORTENED["the last years"][0])
    refused = desk.synth("run")
    assert refused.returncode == 1
    (step,) = re.findall("`synth (.*?)`", refused.stderr)
    assert desk.synth(*step.split()).returncode == 0
    assert desk.plan.data.train.start == date(2019, 7, 2) and desk.champion.champion.version == "2"
    desk.write(prices().filter(pl.col("timestamp") >= date(2020, 1, 1)))
    assert "not 2019-07-02" in desk.do("ingest")


def test_a_rolling_window_and_a_change_of_settings_need_no_acceptance(desk):
    desk.write(prices(DAYS + 3).filter(pl.col("timestamp") >= date(2018, 1, 5)))
    assert desk.do("ingest") is None
    desk.configure(data={"prices": ["prices.csv"], "start": date(2019, 1, 1)})
    assert desk.do("ingest") is None
    prices(500).filter(symbol="AAA").write_csv(desk.root / "other.csv")
    desk.configure(data={"prices": ["other.csv"]})
    assert desk.do("ingest") is None and desk.plan.data.assets == 1


def test_risk_says_that_the_prices_were_refused_why_and_how_old_its_close_is(desk):
    desk.write(revised(prices(DAYS + 5), 20, -1))
    age = f"{(date.today() - date(2021, 6, 21)).days:,} days old"
    for _ in ("before the pipeline has tried them", "and after"):
        caveat = Market(desk.root).caveats[0]
        assert all(words in caveat for words in ("were refused", "2021-06-21", age, "AAA on 2018-01-30"))
        assert "synth run" not in caveat
        desk.do("ingest")


def test_a_remote_source_that_failed_is_named_without_being_asked(desk):
    desk.configure(data={"yahoo": ["AAA", "BBB"]})
    failure = Failure(inputs=desk.plan.inputs(INGEST), message="Yahoo's rate limit")
    desk.project.records.failure(INGEST).write(failure)
    data, words = latest_prices(desk.project)
    assert data == desk.plan.data and "could not be read" in words and words.endswith("Yahoo's rate limit")


def test_a_damaged_store_lets_no_shortened_file_through(desk):
    for path in desk.root.glob("store/objects/returns/*"):
        path.write_bytes(b"damaged")
    desk.write(SHORTENED["cut short"][0])
    assert "2 symbols and 520 returns to 2019-12-31, where there were 2 and 904" in desk.do("ingest")


def test_accepting_the_returns_alone_in_dagster_ends_the_refusal(desk):
    desk.write(SHORTENED["cut short"][0])
    assert desk.do("ingest")
    desk.materialize("log_returns", accept_prices=True)
    assert latest_prices(desk.project) == (desk.plan.data, "") and desk.plan.data.holdout.end.year == 2019
