"""Where prices come from, which of them are kept, and the limits."""

import gzip
import hashlib
import subprocess
import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from synth_models.data import sources
from synth_models.data.panel import log_returns
from synth_models.data.price_files import rows
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices, watched_files, would_read
from synth_models.data.tables import sheets
from synth_models.errors import SynthError
from tests.data.made_up import csv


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


def test_too_many_symbols_are_refused_unless_some_are_chosen(load):
    market = pl.DataFrame({"date": date(2023, 1, 2), "symbol": [f"S{n}" for n in range(2001)], "close": 5.0})
    with pytest.raises(SynthError, match=r"2,001 symbols .*--symbols"):
        load({"market.parquet": market.write_parquet})
    assert len(load({"market.parquet": market.write_parquet}, symbols=["S1", "S2"]).table) == 2


@pytest.mark.parametrize(
    ("module", "limit", "file"),
    [(sheets, "MAX_BYTES", "a.csv"), (sheets, "MAX_BYTES", "a.csv.gz"), (sheets, "MAX_COLUMNS", "a.csv"),
     (sheets, "MAX_PARQUET_ROWS", "a.parquet"), (rows, "MAX_PRICES", "a.csv"), (rows, "MAX_PRICES", "a.parquet"),
     (sources, "MAX_FILES", "a.csv")],
)  # fmt: skip
def test_each_limit_is_enforced(load, prices, monkeypatch, module, limit, file):
    text = csv(prices).encode()
    files = {"a.csv": text, "a.csv.gz": gzip.compress(text), "a.parquet": pl.read_csv(text).write_parquet}
    monkeypatch.setattr(module, limit, len(text) - 1 if limit == "MAX_BYTES" else 0)
    with pytest.raises(SynthError, match="limit"):
        load({file: files[file]})


def test_a_project_in_its_folder_of_prices_does_not_read_its_own_files(tmp_path):
    own = ["store/objects/prices/a.parquet", "reports/b.csv", "study/c.csv"]
    for name in ["synth.toml", "study/synth.toml", "more/store/KO.csv", *own]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    settings = DataSettings(prices=["."])
    assert watched_files(settings, tmp_path) == [tmp_path / "more/store/KO.csv"]
    assert [would_read(settings, tmp_path, tmp_path / name) for name in ["new.csv", *own]] == [True] + [False] * 3
