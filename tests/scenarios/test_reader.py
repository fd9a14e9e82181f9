"""Scenarios that were made elsewhere."""

import gzip
import re

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from synth_models import SynthError
from synth_models.data.tables import delimited
from synth_models.scenarios import reader
from synth_models.scenarios.reader import read_scenarios
from tests.scenarios.made_up import LONG, PATHS, SYMBOLS

WIDE = LONG.pivot("symbol", index=["path", "step"], values="log_return")
BARE = LONG.drop("date", "price")


def read(table, folder, *options, **csv_options):
    table.write_csv(path := folder / "s.csv", **csv_options)
    return read_scenarios(path, SYMBOLS, *options)


@pytest.mark.parametrize(
    "table",
    [
        BARE.sample(fraction=1, shuffle=True, seed=0),
        BARE.with_columns(pl.col("symbol").str.to_lowercase()).rename({"path": "Scenario", "symbol": " Ticker"}),
        LONG.drop("step"),
        LONG.drop("step").cast({"date": pl.Int32}),
        BARE.select("path", "step", "symbol", simple_return=pl.col("log_return").exp() - 1),
        BARE.with_columns((100 * pl.col("log_return")).cast(pl.String) + "%"),
        WIDE.select("T", "step", "KO", "path", "GE"),
        pl.concat([WIDE, WIDE.filter(step=1).select("path", pl.col("step") - 1)], how="diagonal"),
    ],
)
@pytest.mark.parametrize(
    "style", [{}, {"separator": ";", "decimal_comma": True, "include_bom": True, "line_terminator": "\r"}]
)
def test_layouts_give_the_same_paths(tmp_path, table, style):
    np.testing.assert_allclose(read(table, tmp_path, **style).paths, PATHS, atol=1e-12)


@pytest.mark.parametrize(
    "table", [LONG.drop("log_return"), LONG.pivot("symbol", index=["path", "date"], values="price")]
)
def test_prices_give_one_return_fewer(tmp_path, table):
    np.testing.assert_allclose(read(table, tmp_path).paths, PATHS[:, 1:], atol=1e-12)


def test_symbols_are_matched_by_name(tmp_path):
    found = read(BARE.with_columns(pl.col("symbol").replace({"GE": "T", "T": "GE", "KO": "IBM"})), tmp_path)
    assert found.symbols == ("GE", "T")
    np.testing.assert_array_equal(found.paths, PATHS[..., [2, 0]])
    assert "lacks KO" in found.notes[0] and "IBM" in found.notes[1]


def test_a_large_file_is_thinned_to_whole_paths(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_VALUES", 140)
    np.save(tmp_path / "s.npy", PATHS)
    for found in (read(BARE, tmp_path), read_scenarios(tmp_path / "s.npy", SYMBOLS)):
        assert "Read 4 of the 12 paths, chosen at random." in found.notes
        assert (found.paths[:, None] == PATHS).all((2, 3)).sum() == 4


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (BARE[1:], "1 of its log returns are missing.*GE"),
        (BARE[3:], "path 0 has 10 and path 1 has 11"),
        (BARE.filter(pl.col("step") != 4), "path 0 lacks step 4"),
        (pl.concat([BARE, BARE[4]]), "two rows for path 0, step 2, symbol KO"),
        (BARE.drop("path"), "a column named path"),
        (BARE.drop("step"), "no column step or date"),
        (BARE.rename({"log_return": "return"}), "--values"),
        (BARE.rename({"log_return": "price"}), "prices are missing or impossible"),
        (BARE.with_columns(log_return=pl.lit("abc")), "path 0, step 1, symbol GE: 'abc' is not a number"),
        (LONG.filter(pl.col("step") % 5 == 1).drop("step"), "7 or more days apart"),
        (BARE.with_columns(pl.col("symbol") + "X"), "none of its symbols"),
        (WIDE.with_columns(ge=0.0), "two columns for one symbol"),
        (BARE.clear(), "has no rows"),
        (pl.DataFrame({"a": [1]}), "no header"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, table, words):
    with pytest.raises(SynthError, match=words):
        read(table, tmp_path)


def test_arrays_are_named_by_the_user_and_never_unpickled(tmp_path):
    np.save(path := tmp_path / "s.npy", PATHS[..., ::-1])
    np.testing.assert_array_equal(read_scenarios(path, SYMBOLS, None, ["t", "KO", "GE"]).paths, PATHS)
    with pytest.raises(SynthError, match=r"\[12, 11, 3\], not .* 2 assets"):
        read_scenarios(path, SYMBOLS[:2])
    np.save(path, PATHS.astype(object))
    with pytest.raises(SynthError, match="Python objects"):
        read_scenarios(path, SYMBOLS)


def with_line(text, number, line):
    lines = text.splitlines()
    return "\n".join([*lines[:number], line, *lines[number:]])


def as_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Cover").write("A1", "Scenarios")
        WIDE.write_excel(book, "Paths", position="A3")


TEXT = WIDE.write_csv()
SAVED = {
    "gzip": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "workbook": as_workbook,
    "long title": lambda path: path.write_text('"Run 7,\nof the 5"" model"\n' + "A remark\n" * 30 + TEXT),
    "units": lambda path: path.write_text(with_line(TEXT, 1, "-,day,log,log,log")),
    "empty rows": lambda path: path.write_text(with_line(TEXT, 9, " , ,, ,\n")),
    "spaces before quotes": lambda path: path.write_text(WIDE.write_csv(quote_style="always").replace(",", ", ")),
    "brackets": lambda path: path.write_text(re.sub(r",-(0[\d.]+)", r",(\1)", TEXT)),
    "minus last": lambda path: path.write_text(re.sub(r",-(0[\d.]+)", r",\1-", TEXT)),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_read_as_people_save_it(tmp_path, form):
    SAVED[form](path := tmp_path / "scenarios")
    np.testing.assert_allclose(read_scenarios(path, SYMBOLS).paths, PATHS, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_line(TEXT, 1, ",,%,%,%"), "gives the unit '%'"),
        (LONG.drop("date").write_csv().replace(",KO,0.", ",KO,0,", 1), r"line \d+ has more cells than the header"),
        (with_line(TEXT, 120, '"0,0,0,0,0'), "line 121 has a quote that is not closed"),
    ],
    ids=["percent", "comma", "quote"],
)
def test_text_that_would_be_misread_is_refused(tmp_path, text, words):
    (path := tmp_path / "s.csv").write_text(text)
    with pytest.raises(SynthError, match=words):
        read_scenarios(path, SYMBOLS)


@pytest.mark.parametrize("limit", [140, 10**7])
def test_the_paths_read_do_not_depend_on_the_blocks(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reader, "MAX_VALUES", limit)
    shuffled = BARE.sample(fraction=1, shuffle=True, seed=0)
    whole = read(shuffled, tmp_path).paths
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1000)
    np.testing.assert_array_equal(read(shuffled, tmp_path).paths, whole)


def test_an_impossible_date_is_named(tmp_path):
    days = LONG["date"].to_physical().scatter(200, 2**31 - 1)
    LONG.drop("step").with_columns(date=days.cast(pl.Date)).write_parquet(path := tmp_path / "s.parquet")
    with pytest.raises(SynthError, match=r"row 201: .* outside the years 1 to 9999"):
        read_scenarios(path, SYMBOLS)
