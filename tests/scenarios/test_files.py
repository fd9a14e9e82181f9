import csv
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from synth_models import SynthError
from synth_models.scenarios import reader, writer
from synth_models.scenarios.reader import read_scenarios
from synth_models.scenarios.writer import check_room, long_tables, read_lineage, sidecar, write_scenarios

SYMBOLS = ("GE", "KO", "T")
PATHS = np.random.default_rng(0).normal(0, 0.01, (12, 11, 3))
DATES = np.busday_offset("2024-01-02", np.arange(11))
CLOSES = np.array([10.0, 20, 1500])


def tables():
    return long_tables([PATHS[:5], PATHS[5:]], DATES, SYMBOLS, CLOSES)


LONG = pl.concat(tables())
WIDE = LONG.pivot("symbol", index=["path", "step"], values="log_return")
BARE = LONG.drop("date", "price")


def read(table, folder, *options, **csv_options):
    table.write_csv(path := folder / "s.csv", **csv_options)
    return read_scenarios(path, SYMBOLS, *options)


def test_the_table_compounds_from_the_closes_however_it_is_batched(monkeypatch):
    assert LONG.columns == ["path", "step", "date", "symbol", "log_return", "price"]
    row = LONG.row(by_predicate=(pl.col("path") == 7) & (pl.col("step") == 3) & (pl.col("symbol") == "KO"))
    assert row[2:] == (DATES[2].item(), "KO", PATHS[7, 2, 1], pytest.approx(20 * np.exp(PATHS[7, :3, 1]).prod()))
    monkeypatch.setattr(writer, "BATCH_ROWS", 70)
    assert len(batches := list(tables())) == 7 and pl.concat(batches).equals(LONG)


@pytest.mark.parametrize("name", ["s.parquet", "s [1].CSV"])
def test_files_suit_ordinary_readers_and_carry_their_lineage(tmp_path, name):
    write_scenarios(path := tmp_path / name, tables(), {"seed": 3})
    assert read_lineage(path).items() >= {"format": 1, "seed": 3}.items()
    frame = (pd.read_parquet if name.endswith("parquet") else pd.read_csv)(path)
    assert list(frame) == LONG.columns and list(frame["symbol"]) == LONG["symbol"].to_list()
    np.testing.assert_allclose(frame["price"], LONG["price"])
    np.testing.assert_array_equal(read_scenarios(path, SYMBOLS).paths, PATHS)


@pytest.mark.parametrize("name", ["s.parquet", "s.csv"])
def test_a_write_that_is_cut_off_leaves_the_old_file(tmp_path, name):
    def cut_off():
        yield LONG
        raise KeyboardInterrupt

    write_scenarios(tmp_path / name, tables(), {"seed": 1})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        write_scenarios(tmp_path / name, cut_off(), {"seed": 2})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_lineage_that_is_absent_later_or_of_other_rows_is_refused(tmp_path):
    LONG.write_parquet(tmp_path / "plain.parquet")
    with pytest.raises(SynthError, match="has no lineage"):
        read_lineage(tmp_path / "plain.parquet")
    write_scenarios(path := tmp_path / "s.csv", tables(), {})
    with path.open("a") as file:
        csv.writer(file).writerow(LONG.row(0))
    with pytest.raises(SynthError, match="has changed since"):
        read_lineage(path)
    sidecar(path).write_text(json.dumps({"format": 2}))
    with pytest.raises(SynthError, match="upgrade"):
        read_lineage(path)
    sidecar(path).unlink()
    with pytest.raises(SynthError, match=r"beside it, in s\.csv\.lineage\.json"):
        read_lineage(path)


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


def test_symbols_stay_text_in_a_spreadsheet_and_are_read_back(tmp_path):
    symbols = ("=1+1", "@ES", "^GSPC")
    write_scenarios(path := tmp_path / "s.csv", long_tables([PATHS], DATES, symbols, CLOSES), {})
    assert set(pl.read_csv(path)["symbol"]) == {"'=1+1", "'@ES", "^GSPC"}
    found = read_scenarios(path, symbols)
    assert found.symbols == symbols
    np.testing.assert_array_equal(found.paths, PATHS)


@pytest.mark.parametrize("name", ["s.csv", "s.parquet"])
def test_a_file_is_refused_only_if_it_would_about_fill_the_disk(tmp_path, monkeypatch, name):
    paths = np.random.default_rng(0).normal(0, 0.01, (2000, 11, 3))
    write_scenarios(tmp_path / name, long_tables([paths], DATES, SYMBOLS, CLOSES), {})
    size, out = (tmp_path / name).stat().st_size, tmp_path / "new" / name
    monkeypatch.setattr(writer.shutil, "disk_usage", lambda folder: SimpleNamespace(free=1.1 * size))
    check_room(out, 2000, 11, SYMBOLS)
    monkeypatch.setattr(writer.shutil, "disk_usage", lambda folder: SimpleNamespace(free=size - 1))
    with pytest.raises(SynthError, match=r"2,000 paths .* need about [\d.]+ MB .* has [\d.]+ MB of free space"):
        check_room(out, 2000, 11, SYMBOLS)
