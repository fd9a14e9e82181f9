"""Sources, checks, limits and the policy for missing days."""

import gzip
import hashlib
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipelines.cli import prices as commands
from synth_models.data import sources
from synth_models.data.panel import build_panel, log_returns
from synth_models.data.price_files import reader, sheets
from synth_models.data.returns import Returns
from synth_models.data.revisions import keep_previous
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices, watched_files, would_read
from synth_models.errors import SynthError

DAYS = np.busday_offset("2023-01-02", np.arange(60))


@pytest.fixture
def prices():
    return walk(len(DAYS))


def walk(days):
    return 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, (days, 3)).cumsum(axis=0))


def csv(prices, days=DAYS, symbols=("BA", "GE", "KO")):
    return pl.DataFrame({"date": days, **dict(zip(symbols, prices.T, strict=True))}).write_csv()


@pytest.fixture(scope="session")
def panel(load):
    def panel(text, **settings):
        returns, notes = log_returns(load(text, **settings).table, DataSettings(**settings))
        return returns, "\n".join(notes)

    return panel


def pasted(error, start):
    """The settings that a message offers, from `start` to its end or its flag."""
    return tomllib.loads(start + str(error.value).rpartition(start)[2].partition(" (--")[0])


def test_the_demo_is_six_stocks_and_says_whose_they_are():
    demo = load_prices(DataSettings(end="2005-12-31"), Path())
    returns, _ = log_returns(demo.table, DataSettings())
    assert returns.symbols == sources.DEMO_SYMBOLS
    assert (returns.dates[0], returns.dates[-1]) == (date(2000, 1, 4), date(2005, 12, 30))
    assert date(2001, 9, 17) in returns.dates
    assert "skfolio" in demo.notes[0] and "examples only" in demo.notes[0]
    with pytest.raises(SynthError, match=r"no prices .* to 1995-01-01"):
        load_prices(DataSettings(end="1995-01-01"), Path())


def test_settings_and_watching_need_no_polars():
    script = "import sys, synth_models.data.sources, synth_models.data.panel; sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_column_used_is_recorded_and_a_plain_close_is_named(load):
    both, plain = "Date,Close,Adj Close\n2023-01-02,2,1\n", "Date,Close,Split-adj. closing\n2023-01-02,2,1\n"
    read = load({"BA.csv": both, "KO.csv": plain})
    assert read.sources == [
        {"name": "BA.csv", "sha256": hashlib.sha256(both.encode()).hexdigest(), "price_column": "Adj Close"},
        {"name": "KO.csv", "sha256": hashlib.sha256(plain.encode()).hexdigest(), "price_column": "Close"},
    ]
    assert ["plain close" in note for note in read.notes[:2]] == [False, True]
    assert "if 'Split-adj. closing' is the adjusted close" in read.notes[2]


def test_symbols_and_days_are_chosen_before_the_checks(load, prices):
    prices[:, 0], prices[0] = -1, 0
    for chosen in ({"symbols": ["ko", "ge"]}, {"exclude": "ba"}):
        table = load(csv(prices), start="2023-01-03", end="2023-01-04", **chosen).table
        assert table["adj_close"].to_list() == prices[1:3, 1:].T.ravel().tolist()
    with pytest.raises(SynthError, match="no prices for IBM; the symbols found are BA, GE, KO"):
        load(csv(prices), symbols=["KO", "IBM"])


def test_a_folder_is_read_without_its_clutter(load, tmp_path):
    names = ["a/KO.csv.gz", "GE.TSV", "README.txt", "~$GE.xlsx", ".hidden/X.csv", "mlruns/Y.csv", "notes.md"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert watched_files(DataSettings(prices=[".", "GE.TSV"]), tmp_path) == [tmp_path / "GE.TSV", tmp_path / names[0]]
    files = {"KO.csv": "Date,Close\n2023-01-02,5\n", "GONE.csv": ""}
    assert "GONE.csv: skipped, since it is empty" in load(files, exclude="GONE").notes
    for settings, message in (({}, "GONE.csv: .*empty"), ({"prices": "no.csv"}, "no.csv does not exist")):
        with pytest.raises(SynthError, match=message):
            load(files, **settings)


@pytest.mark.parametrize(
    "settings",
    [{"yahoo": "BA KO"}, {"yahoo": "../x"}, {"symbols": " "}, {"encoding": "ansi-ish"}, {"accept_moves": "KO"},
     {"start": "2023-02-01", "end": "2023-01-01"}],
)  # fmt: skip
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        DataSettings(**settings)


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


@given(seed=st.integers(0, 1000), scale=st.floats(0.9, 1.0))
def test_jitter_keeps_the_previous_returns_and_a_revision_does_not(panel, seed, scale):
    prices = walk(len(DAYS))
    previous, _ = panel(csv(prices[:-1], DAYS[:-1]))
    prices *= scale * (1 + np.random.default_rng(seed).uniform(-2e-5, 2e-5, prices.shape))
    new, _ = panel(csv(prices))
    kept = keep_previous(new, previous)
    assert new[:-1].digest != previous.digest == kept[:-1].digest
    assert kept[-1:].digest == new[-1:].digest
    prices[30, 1] *= 1.0005
    revised = keep_previous(panel(csv(prices))[0], previous)
    assert np.argwhere(revised[:-1].values != previous.values).tolist() == [[29, 1], [30, 1]]


def test_small_changes_cannot_add_up_unseen():
    kept = Returns(DAYS[:1], ("KO",), np.zeros((1, 1)))
    for step in range(1, 101):
        kept = keep_previous(Returns(kept.dates, kept.symbols, np.full((1, 1), step * 3e-5)), kept)
    assert kept.values.item() == pytest.approx(3e-3, abs=1e-4)


def test_too_many_symbols_are_refused_unless_some_are_chosen(load):
    market = pl.DataFrame({"date": date(2023, 1, 2), "symbol": [f"S{n}" for n in range(2001)], "close": 5.0})
    with pytest.raises(SynthError, match=r"2,001 symbols .*--symbols"):
        load({"market.parquet": market.write_parquet})
    assert len(load({"market.parquet": market.write_parquet}, symbols=["S1", "S2"]).table) == 2


@pytest.mark.parametrize(
    ("module", "limit", "file"),
    [(sheets, "MAX_BYTES", "a.csv"), (sheets, "MAX_BYTES", "a.csv.gz"), (sheets, "MAX_COLUMNS", "a.csv"),
     (sheets, "MAX_PARQUET_ROWS", "a.parquet"), (reader, "MAX_PRICES", "a.csv"), (reader, "MAX_PRICES", "a.parquet"),
     (sources, "MAX_FILES", "a.csv")],
)  # fmt: skip
def test_each_limit_is_enforced(load, prices, monkeypatch, module, limit, file):
    text = csv(prices).encode()
    files = {"a.csv": text, "a.csv.gz": gzip.compress(text), "a.parquet": pl.read_csv(text).write_parquet}
    monkeypatch.setattr(module, limit, len(text) - 1 if limit == "MAX_BYTES" else 0)
    with pytest.raises(SynthError, match="limit"):
        load({file: files[file]})


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused(load):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write("A1", "Date")
            sheet.write("BA1000000", "stray")

    with pytest.raises(SynthError, match="reaches to cell BA1000000"):
        load({"a.xlsx": write})


def test_a_project_in_its_folder_of_prices_does_not_read_its_own_files(tmp_path):
    own = ["store/objects/prices/a.parquet", "reports/b.csv", "study/c.csv"]
    for name in ["synth.toml", "study/synth.toml", "more/store/KO.csv", *own]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    settings = DataSettings(prices=["."])
    assert watched_files(settings, tmp_path) == [tmp_path / "more/store/KO.csv"]
    assert [would_read(settings, tmp_path, tmp_path / name) for name in ["new.csv", *own]] == [True] + [False] * 3


def test_written_symbols_stay_text_in_a_spreadsheet_and_are_read_back(load, tmp_path):
    formulas, ordinary = ["=1+1", "+CL", "-2+3", "@SUM(A1)", '=T("A,B")'], ["^GSPC", "EURUSD=X", "BRK-B", "'T HOOFT"]
    symbols = [*formulas, *ordinary, "A;=1+1"]
    table = pl.DataFrame({"date": DAYS[:3]}).join(pl.DataFrame({"symbol": symbols, "adj_close": 5.0}), how="cross")
    table.write_parquet(tmp_path / "in.parquet")
    commands.data([tmp_path / "in.parquet"], tmp_path / "out.csv")
    cells = set(pl.read_csv(tmp_path / "out.csv")["symbol"])
    assert cells == {*(f"'{name}" for name in formulas), *ordinary, "A;'=1+1"}
    assert set(load((tmp_path / "out.csv").read_bytes()).table["symbol"]) == set(symbols)


def test_the_panel_warns_of_prices_that_have_stopped(load):
    def warning(*last_days):
        rows = [f"2021-03-{day:02},{name},{100 + day}" for name, last in last_days for day in range(1, last + 1)]
        return build_panel(load("\n".join(["date,symbol,close", *rows])).table, DataSettings()).warning

    assert warning(("A", 10), ("B", 9), ("C", 11)).startswith(
        "Prices go on to 2021-03-11, but end for B on 2021-03-09, A on 2021-03-10. "
    )
    assert warning(("A", 12), ("B", 14)) == ""  # a Friday and a Sunday
