"""The real yfinance, talking to a stand-in for Yahoo's chart service. No request leaves the process."""

import json
import sys
from datetime import datetime, time, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices
from synth_models.data.yahoo import download
from synth_models.errors import SynthError

yfinance = pytest.importorskip("yfinance")

NEW_YORK = "America/New_York"
NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}


def days(zone=NEW_YORK):
    """A hundred days, up to today at the exchange."""
    return [datetime.now(ZoneInfo(zone)).date() - timedelta(back) for back in reversed(range(100))]


def chart(zone=NEW_YORK, rows=slice(None)):
    """A reply as `yfinance.utils.parse_quotes` and `parse_actions` read it, with a dividend on day 50."""
    stamps = [int(datetime.combine(day, time(0), ZoneInfo(zone)).timestamp()) for day in days(zone)]
    stamps = [stamp + 10 * 3600 for stamp in stamps[:-1]] + stamps[-1:]  # today's bar has only just begun
    closes = [60.0 + day for day in range(100)]
    adjusted = [close - 0.5 * (day < 50) for day, close in enumerate(closes)]
    meta = {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone, "validRanges": ["1d", "max"]}
    return {
        "meta": meta | {"firstTradeDate": stamps[0], "regularMarketTime": stamps[-1]},
        "timestamp": stamps[rows],
        "events": {"dividends": {str(stamps[50]): {"amount": 0.5, "date": stamps[50]}}},
        "indicators": {
            "quote": [dict.fromkeys(("open", "high", "low", "close", "volume"), closes[rows])],
            "adjclose": [{"adjclose": adjusted[rows]}],
        },
    }


def reply(result):
    return 200, json.dumps({"chart": {"result": [result], "error": None}})


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))


@pytest.fixture
def service(monkeypatch):
    """`replies` has each ticker's answers, of which the last repeats, and `hourly` those for shorter bars, which a
    ticker lacks by default. `asked` and `waits` record what happened."""
    service = SimpleNamespace(replies={}, hourly={}, asked=[], waits=[])

    def request(session, method, url, params=None, **options):
        status, text = 200, "crumb"
        if "/chart/" in url:
            service.asked.append(params)
            answers = service.replies if params["interval"] == "1d" else service.hourly
            queue = answers.get(url.rpartition("/")[2], [(404, json.dumps(NOT_FOUND))])
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            if isinstance(answer, Exception):
                raise answer
            status, text = answer
        elif "/quote" in url:
            text = '{"quoteResponse": {"result": []}}'
        return SimpleNamespace(
            url=url, status_code=status, text=text, content=text.encode(), json=lambda: json.loads(text),
            raise_for_status=lambda: None,
        )  # fmt: skip

    monkeypatch.setattr(yfinance._http.requests.Session, "request", request)
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=service.waits.append))
    yfinance.data.YfData.cache_get.cache_clear()
    return service


def fetch(*tickers, **settings):
    return load_prices(DataSettings(yahoo=tickers, **settings), Path())


@pytest.mark.parametrize(("ticker", "zone"), [("KO", NEW_YORK), ("AIR.NZ", "Pacific/Auckland")])
def test_adjusted_closes_come_by_the_exchanges_day_without_todays(service, ticker, zone):
    service.replies[ticker] = [reply(chart(zone))]
    prices = fetch(ticker.lower())
    adjusted = chart(zone)["indicators"]["adjclose"][0]["adjclose"]
    assert prices.table.rows() == [(day, ticker, price) for day, price in zip(days(zone), adjusted, strict=True)][:-1]
    assert prices.sources == [{"name": "Yahoo Finance", "sha256": None, "price_column": "Adj Close"}]
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize(("hour", "kept"), [(12, False), (16, False), (18, True)])
def test_todays_bar_is_kept_once_the_session_is_well_over(service, monkeypatch, hour, kept):
    def today(hour):
        return datetime.combine(days()[-1], time(hour), ZoneInfo(NEW_YORK))

    session = {"start": int(today(9).timestamp()), "end": int(today(16).timestamp()), "gmtoffset": 0, "timezone": "ET"}
    result = chart()
    result["meta"]["currentTradingPeriod"] = {"regular": session}
    service.replies["KO"] = [reply(result)]
    monkeypatch.setattr(download, "datetime", SimpleNamespace(now=lambda zone: today(hour)))
    assert fetch("KO").table["timestamp"][-1] == days()[-1 if kept else -2]


def test_the_whole_history_is_asked_for_whatever_the_start(service):
    service.replies["KO"] = [reply(chart())]
    assert fetch("KO", start=days()[90]).table["timestamp"].to_list() == days()[90:-1]
    assert service.asked[-1]["period1"] < 0 and service.asked[-1]["interval"] == "1d"


def without_adjustment(replacement):
    result = chart()
    result["indicators"] = {"quote": result["indicators"]["quote"]} | replacement
    return reply(result)


FAILURES = {
    "No data found|no timezone": (404, json.dumps(NOT_FOUND)),
    "no price data": reply(chart() | {"indicators": {"quote": [{}]}}),
    "empty": reply(chart(rows=slice(-1, None)) | {"events": {}}),
    "begins on": reply(chart(rows=slice(40, None))),
    "ends on": reply(chart(rows=slice(80))),
    "not adjusted for its dividends": without_adjustment({}),
    "99 of its days have no adjusted close": without_adjustment({"adjclose": [{"adjclose": [None] * 100}]}),
    "JSONDecodeError|DOWN": (503, "<html>Will be right back</html>"),
    "JSONDecodeError": (200, reply(chart())[1][:500]),
    "TimeoutError": TimeoutError("timed out"),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_one_bad_reply_fails_the_whole_fetch(service, cause):
    service.replies = {"KO": [reply(chart())], "GE": [FAILURES[cause]]}
    with pytest.raises(SynthError, match=f"Yahoo.* for GE.*({cause})"):
        fetch("KO", "GE")


def test_a_late_beginning_before_the_start_does_no_harm(service):
    service.replies["KO"] = [reply(chart(rows=slice(40, None)))]
    assert len(fetch("KO", start=days()[40]).table) == 59


def test_a_rate_limit_is_retried_and_then_named(service):
    limited = (429, "Too Many Requests")
    service.replies = {"KO": [*[limited] * 4, reply(chart())], "GE": [limited]}  # yfinance itself asks twice
    assert len(fetch("KO").table) == 99 and service.waits == [0, 2, 10]
    with pytest.raises(SynthError, match="rate limit stopped GE 4 times"):
        fetch("GE")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with pytest.raises(SynthError, match="the yfinance extra"):
        fetch("KO")


class History:
    """Two hundred days of a stock that pays a dividend on day 60 and day 150, to which a test adds a fault."""

    def __init__(self, currency="USD", dividend=0.01):
        rng = np.random.default_rng(0)
        today = datetime.now(ZoneInfo(NEW_YORK)).date()
        self.days = [today - timedelta(200 - day) for day in range(200)]
        self.stamps = [int(datetime.combine(day, time(10), ZoneInfo(NEW_YORK)).timestamp()) for day in self.days]
        self.returns = rng.normal(0, 0.003, 200)
        self.adjusted = 500 * np.exp(self.returns.cumsum())
        self.close = self.adjusted / (1 - dividend) ** np.sum([np.arange(200) < day for day in (60, 150)], axis=0)
        self.low, self.high = self.close * 0.999, self.close * 1.001
        self.volume = rng.integers(90_000, 110_000, 200).astype(float)
        self.meta = chart()["meta"] | {"currency": currency, "firstTradeDate": self.stamps[0]}
        self.events = {"dividends": {}, "splits": {}, "capitalGains": {}}
        for day in (60, 150):
            self.add("dividends", day, amount=dividend * self.close[day - 1])

    def add(self, kind, day, **details):
        self.events[kind][str(self.stamps[day])] = {"date": self.stamps[day]} | details

    def scale(self, rows, factor):
        for prices in (self.close, self.adjusted, self.low, self.high):
            prices[rows] *= factor

    def reply(self):
        quote = {"open": self.close, "high": self.high, "low": self.low, "close": self.close, "volume": self.volume}
        indicators = {"quote": [{name: values.tolist() for name, values in quote.items()}]}
        indicators["adjclose"] = [{"adjclose": self.adjusted.tolist()}]
        meta = self.meta | {"regularMarketPrice": self.close[-1]}
        events = {kind: found for kind, found in self.events.items() if found}
        return reply({"meta": meta, "timestamp": self.stamps, "events": events, "indicators": indicators})

    def fetch(self, service, **settings):
        """The log returns of days 1 to 199, or from the start that is set, and the notes in the lineage."""
        service.replies["KO"] = [self.reply()]
        prices = fetch("KO", **settings)
        notes = prices.sources[0].get("notes", [])
        assert all(f"Yahoo Finance: {note}" in prices.notes for note in notes)
        return np.diff(np.log(prices.table["adj_close"])), " ".join(notes)


def dividend_too_large(history):
    history.add("dividends", 150, amount=0.375 * history.close[149])
    history.adjusted[:150] *= 0.625 / (1 - 0.00375)  # a false +60% day


def dividend_not_applied(history):
    history.adjusted[:150] *= history.close[149] / history.adjusted[149]


def split_not_applied(history):
    history.add("splits", 100, numerator=3, denominator=2, splitRatio="3:2")
    history.scale(slice(100), 1.5)
    history.volume[:100] /= 1.5
    history.add("dividends", 60, amount=0.00375 * history.close[59])


def other_unit(history):
    history.scale(100, 100)


def as_fund(history, gain):
    """yfinance repairs no dividend of a fund that has paid out capital gains."""
    history.meta["instrumentType"] = "MUTUALFUND"
    history.add("capitalGains", 60, amount=gain)


@pytest.mark.parametrize("currency", ["USD", "GBp"])
def test_sound_prices_come_unchanged_from_one_request(service, currency):
    history = History(currency)
    service.replies["KO"] = [history.reply()]
    prices = fetch("KO")
    assert prices.table["adj_close"].to_list() == history.adjusted.tolist()
    assert len(prices.notes) == 1 and sum("period1" in asked for asked in service.asked) == 1


@pytest.mark.parametrize(
    ("fault", "rows"),
    [(dividend_too_large, [150]), (dividend_not_applied, [150]), (split_not_applied, [100]), (other_unit, [100, 101])],
)
def test_known_faults_are_repaired_and_their_days_listed(service, fault, rows):
    fault(history := History(dividend=0.00375))
    returns, notes = history.fetch(service)
    np.testing.assert_allclose(returns, history.returns[1:], atol=1e-6)
    assert [row for row, day in enumerate(history.days) if str(day) in notes] == rows


def test_an_accepted_move_is_not_repaired_and_a_repair_before_the_start_is_not_listed(service):
    dividend_too_large(history := History(dividend=0.00375))
    returns, notes = history.fetch(service, accept_moves=f"KO {history.days[150]}")
    np.testing.assert_allclose(returns, np.diff(np.log(history.adjusted)), atol=1e-9)
    assert notes == history.fetch(service, start=history.days[150])[1] == ""


@pytest.mark.parametrize(("fault", "dividend"), [(dividend_too_large, 0.00375), (dividend_not_applied, 0.08)])
def test_a_false_move_that_the_repair_skips_is_refused_until_accepted(service, fault, dividend):
    fault(history := History(dividend=dividend))
    as_fund(history, gain=0.001)
    with pytest.raises(SynthError, match=rf'did not repair.*dividend.*accept_moves = \["KO {history.days[150]}"\]'):
        history.fetch(service)
    assert len(history.fetch(service, accept_moves=f"KO {history.days[150]}")[0]) == 199


def test_a_repair_that_fails_is_named_and_the_prices_are_still_checked(service, monkeypatch):
    monkeypatch.setattr(yfinance.scrapers.history.PriceHistory, "_fix_bad_div_adjust", lambda *_: 1 / 0)
    dividend_not_applied(history := History(dividend=0.00375))
    notes = history.fetch(service)[1]
    assert "KO is not repaired" in notes and f"leaves out a dividend: {history.days[150]}" in notes
    split_not_applied(history)
    with pytest.raises(SynthError, match="like a split that was not applied"):
        history.fetch(service)


def test_a_bad_close_is_rebuilt_from_hourly_bars_or_else_named(service):
    sound, history = History(), History()
    history.close[100] *= 1.1
    history.adjusted[100] *= 1.1
    notes = history.fetch(service)[1]
    assert "repaired only in part" in notes and f"outside the day's range: {history.days[100]}" in notes

    service.hourly["KO"] = [TimeoutError("timed out")]
    with pytest.raises(SynthError, match="TimeoutError"):
        history.fetch(service)

    service.hourly["KO"] = [sound.reply()]
    returns, notes = history.fetch(service)
    np.testing.assert_allclose(returns, sound.returns[1:], atol=1e-6)
    assert notes.startswith(f"repaired 2 returns of KO: {history.days[100]}")
