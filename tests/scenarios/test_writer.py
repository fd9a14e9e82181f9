"""Scenario files, and the lineage that they carry."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from synth_models import SynthError
from synth_models.scenarios import writer
from synth_models.scenarios.reader import read_scenarios
from synth_models.scenarios.writer import check_room, long_tables, read_lineage, sidecar, write_scenarios
from tests.scenarios.made_up import CLOSES, DATES, LONG, PATHS, SYMBOLS, tables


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
