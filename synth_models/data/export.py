"""The one way in which tables are written as CSV."""

from pathlib import Path
from typing import IO

import polars as pl

from synth_models.data.symbols import spreadsheet_text


def write_csv(table: pl.DataFrame, out: Path | IO[bytes], header: bool = True) -> None:
    """Write a table with a column `symbol`, whose cells stay text in a spreadsheet."""
    spellings = {name: spreadsheet_text(name) for name in table["symbol"].unique()}
    escaped = {name: text for name, text in spellings.items() if text != name}
    if escaped:
        table = table.with_columns(pl.col("symbol").replace(escaped))
    table.write_csv(out, include_header=header)
