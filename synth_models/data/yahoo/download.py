"""Adjusted closes from Yahoo Finance, through the optional yfinance package."""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from json import JSONDecodeError
from typing import Any

import polars as pl

from synth_models.data.periods import Period
from synth_models.data.price_files.rows import Reading, check_limits
from synth_models.data.settings import DataSettings
from synth_models.data.yahoo.repairs import Bars, review
from synth_models.errors import SynthError, Unavailable
from synth_models.wording import first_line

RETRY_WAITS = (2, 10, 30)  # seconds before each new try after a rate limit
# Days by which a history may begin after the first trade, and end before the last, that Yahoo itself reports.
MAX_LATE_START = 31
MAX_EARLY_END = 10
CLOSE_DELAY = timedelta(hours=1)  # after the close, for its auction and for delayed quotes
CACHE_AGE = timedelta(minutes=31)  # yfinance reuses its reply to a request that ends over half an hour ago
MAX_YEARS = 98  # yfinance asks for no more than 99


@dataclass(frozen=True, eq=False)
class _History:
    bars: Bars
    metadata: Any  # of the last reply, as yfinance gives it


def read_yahoo(settings: DataSettings) -> Reading:
    """The whole, repaired history of each ticker, since every dividend rescales all of it. If one fails, all do.

    Tickers are fetched one by one: `yfinance.download` logs a failure and returns an empty column for it.
    """
    try:
        import yfinance
    except ImportError:
        raise SynthError('Yahoo prices need the yfinance extra: pip install ".[yfinance]" in the checkout') from None

    tickers = [ticker for ticker in settings.yahoo if settings.wants(ticker)]
    check_limits(symbols=len(tickers))
    reading = Reading(symbols=set(settings.yahoo), columns={"Adj Close"})
    for ticker in tickers:
        table, notes = _fetch(yfinance, ticker, settings)
        reading.tables.append(table.filter(pl.col("timestamp").is_between(*settings.period)))
        reading.notes += notes
    return reading


def _fetch(yfinance: Any, ticker: str, settings: DataSettings) -> tuple[pl.DataFrame, list[str]]:
    """A ticker's prices and notes. Waits out rate limits, and names the ticker in any other failure."""
    for wait in (0, *RETRY_WAITS):
        time.sleep(wait)
        try:
            return _read(yfinance, ticker, settings)
        except yfinance.exceptions.YFRateLimitError:
            continue
        except SynthError:
            raise
        except Exception as error:  # yfinance passes on whatever its HTTP client or a malformed reply raises
            raise Unavailable(f"Yahoo gave no prices for {ticker} ({_cause(error)})") from error
        finally:
            # The next reading must ask again. yfinance has no public call that clears its cache of replies.
            yfinance.data.YfData.cache_get.cache_clear()
    tries = len(RETRY_WAITS) + 1
    raise Unavailable(f"Yahoo's rate limit stopped {ticker} {tries} times in {sum(RETRY_WAITS)} s; try again later")


def _read(yfinance: Any, ticker: str, settings: DataSettings) -> tuple[pl.DataFrame, list[str]]:
    """One reply is read twice: as it is, to see that it is whole, and then with yfinance's repair."""
    end = datetime.now(UTC) - CACHE_AGE
    history = _history(yfinance, ticker, end)
    plain = history.bars
    if not plain.empty:
        last_day = _last_finished_day(datetime.now(plain.index.tz), history.metadata)
        plain = plain[plain.index.date <= last_day]
    if plain.empty or plain["Close"].isna().all():
        raise Unavailable(f"Yahoo gave no prices for {ticker}: its reply was empty")
    if lack := _what_is_missing(plain, history.metadata, settings.period):
        raise Unavailable(f"Yahoo's reply for {ticker} is partial: {lack}")

    repaired, failures = _repair(yfinance, ticker, end, plain)
    closes, notes = review(ticker, plain, repaired[repaired.index.date <= last_day], settings)
    prices = pl.Series(closes.to_numpy(), dtype=pl.Float64, nan_to_null=True)
    table = pl.DataFrame({"timestamp": list(closes.index.date), "symbol": ticker, "adj_close": prices})
    return table, failures + notes


def _history(yfinance: Any, ticker: str, end: datetime, repair: bool = False, strict: bool = True) -> _History:
    """All daily bars up to `end`. Unless `strict`, a failed request gives no bars."""
    hidden = yfinance.config.debug.hide_exceptions
    yfinance.config.debug.hide_exceptions = not strict
    try:
        source = yfinance.Ticker(ticker)
        # With auto_adjust off, the adjusted close comes under its own name and cannot be taken for the plain one.
        bars = source.history(period="max", end=end, interval="1d", auto_adjust=False, actions=True, repair=repair)
        return _History(bars, source.get_history_metadata())
    finally:
        yfinance.config.debug.hide_exceptions = hidden


def _repair(yfinance: Any, ticker: str, end: datetime, plain: Bars) -> tuple[Bars, list[str]]:
    """The bars as far as yfinance can repair them, and a note if that is not all the way.

    The repair may ask for hourly bars and exchange rates. If Yahoo has none, or the repair fails on these very bars,
    a later try would do no better. A failed connection is passed on.
    """
    try:
        try:
            return _history(yfinance, ticker, end, repair=True).bars, []
        except yfinance.exceptions.YFPricesMissingError:
            bars = _history(yfinance, ticker, end, repair=True, strict=False).bars
    except (OSError, JSONDecodeError, yfinance.exceptions.YFException):
        raise
    except Exception as error:
        return plain, [f"{ticker} is not repaired: yfinance's repair failed ({_cause(error)})"]
    if bars.empty:
        raise Unavailable(f"Yahoo gave no prices for {ticker} to repair")
    return bars, [f"{ticker} is repaired only in part: Yahoo lacks hourly bars or exchange rates that the repair needs"]


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def _last_finished_day(now: datetime, metadata: Any) -> date:
    """Today at the exchange if the reply says that its session is well over, or else yesterday."""
    close = metadata.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    if close is not None and close.date() == now.date() and close + CLOSE_DELAY < now:
        return now.date()
    return now.date() - timedelta(days=1)


def _what_is_missing(bars: Bars, metadata: Any, period: Period) -> str | None:
    """What a reply lacks, by its own account, of the prices in `period`."""
    unadjusted = int((bars["Adj Close"].isna() & bars["Close"].notna()).sum())
    if unadjusted:
        return f"{unadjusted:,} of its days have no adjusted close"
    # If a reply has no adjusted closes at all, yfinance puts the plain ones in their place.
    if bars["Dividends"].iloc[1:].any() and bars["Adj Close"].equals(bars["Close"]):
        return "its closes are not adjusted for its dividends"

    first, last = bars["Close"].dropna().index[[0, -1]].date
    if first_trade := metadata.get("firstTradeDate"):
        days_late = (first - max(first_trade.date(), period.first)).days
        reaches_limit = date.today().year - first.year >= MAX_YEARS
        if days_late > MAX_LATE_START and not reaches_limit:
            return f"it begins on {first}, not {first_trade.date()}"
    if last_trade := metadata.get("regularMarketTime"):
        days_early = (min(last_trade.date(), period.last) - last).days
        if days_early > MAX_EARLY_END:
            return f"it ends on {last}, not {last_trade.date()}"
    return None
