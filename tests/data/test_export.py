"""Tables written as CSV."""

import polars as pl

from pipelines.cli import prices as commands
from tests.data.made_up import DAYS


def test_written_symbols_stay_text_in_a_spreadsheet_and_are_read_back(load, tmp_path):
    formulas, ordinary = ["=1+1", "+CL", "-2+3", "@SUM(A1)", '=T("A,B")'], ["^GSPC", "EURUSD=X", "BRK-B", "'T HOOFT"]
    symbols = [*formulas, *ordinary, "A;=1+1"]
    table = pl.DataFrame({"date": DAYS[:3]}).join(pl.DataFrame({"symbol": symbols, "adj_close": 5.0}), how="cross")
    table.write_parquet(tmp_path / "in.parquet")
    commands.data([tmp_path / "in.parquet"], tmp_path / "out.csv")
    cells = set(pl.read_csv(tmp_path / "out.csv")["symbol"])
    assert cells == {*(f"'{name}" for name in formulas), *ordinary, "A;'=1+1"}
    assert set(load((tmp_path / "out.csv").read_bytes()).table["symbol"]) == set(symbols)
