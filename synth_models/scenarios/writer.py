"""Scenarios as a long table of dated prices, and the files that hold it together with its lineage."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synth_models.data.export import write_csv
from synth_models.digests import sha256
from synth_models.errors import SynthError
from synth_models.files import atomic
from synth_models.wording import byte_size, count

FORMAT = 1
"""Of the lineage. A file of a later format is refused."""
KEY = "synthmarket.lineage"  # in a Parquet file's footer
PARQUET_MAGIC = b"PAR1"
BATCH_ROWS = 2**19
"""The rows that are built and written at once. More take memory, and fewer take time."""
VALUE_COLUMNS = ("log_return", "price")

# Bytes a row, a little above what is usual, so that a file that passes also fits.
PARQUET_ROW = 17  # two doubles; the labels compress to almost nothing
CSV_ROW = 57  # a date, two doubles in full and the separators, without the path, step and symbol

Lineage = dict[str, Any]


def long_tables(
    chunks: Iterable[np.ndarray], dates: np.ndarray, symbols: Sequence[str], closes: np.ndarray
) -> Iterator[pl.DataFrame]:
    """Batches of whole paths, with the columns path, step, date, symbol, log_return and price.

    `chunks` are log returns [some paths, dates, symbols] that follow the prices `closes` [symbols]. Paths count from 0
    and steps from 1.
    """
    path_labels = _path_labels(dates, symbols)
    rows_per_path = len(path_labels)
    labels = path_labels.clear()
    first_path = 0
    for batch in _batches(chunks, paths=max(1, BATCH_ROWS // rows_per_path)):
        if len(labels) < batch.size:  # else an earlier batch's labels serve
            labels = path_labels[np.tile(np.arange(rows_per_path), len(batch))]
        path_numbers = np.arange(first_path, first_path + len(batch))
        prices = closes * np.exp(batch.cumsum(1))
        yield labels.head(batch.size).select(
            pl.Series("path", path_numbers.repeat(rows_per_path)),
            pl.all(),
            log_return=pl.Series(batch.ravel()),
            price=pl.Series(prices.ravel()),
        )
        first_path += len(batch)


def check_room(path: Path, paths: int, horizon: int, symbols: Sequence[str]) -> None:
    """Refuse a file of scenarios that its disk has no room for. A file that it replaces stays until it is whole."""
    rows = paths * horizon * len(symbols)
    row_bytes: float = PARQUET_ROW
    if _suffix(path) == ".csv":
        symbol_bytes = len("".join(symbols).encode()) / len(symbols)
        row_bytes = CSV_ROW + len(str(paths)) + len(str(horizon)) + symbol_bytes
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    needed = rows * row_bytes
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise SynthError(
            f"{count(paths, 'path')} x {count(horizon, 'day')} x {count(len(symbols), 'asset')} need about "
            f"{byte_size(needed)} as {path.name}, and {folder} has {byte_size(free)} of free space: "
            "ask for fewer paths or days, or write to another disk"
        )


def write_scenarios(path: Path, tables: Iterable[pl.DataFrame], lineage: Lineage) -> None:
    """Write Parquet or CSV, by the suffix, from the batches of `long_tables`. The file appears whole or not at all."""
    write = _write_csv if _suffix(path) == ".csv" else _write_parquet
    write(path, iter(tables), {"format": FORMAT} | lineage)


def sidecar(path: Path) -> Path:
    """Where a CSV file's lineage lies. Inside the file, a comment or a seventh column would trip ordinary readers."""
    return path.with_name(f"{path.name}.lineage.json")


def read_lineage(path: Path) -> Lineage:
    """The lineage that `write_scenarios` gave a file."""
    with path.open("rb") as file:
        is_parquet = file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC
    try:
        text = pl.read_parquet_metadata(path)[KEY] if is_parquet else sidecar(path).read_bytes()
        lineage = json.loads(text)
        is_later_format = lineage["format"] > FORMAT
    except FileNotFoundError:
        raise SynthError(f"{path} has no lineage: that of a CSV file lies beside it, in {sidecar(path).name}") from None
    except (pl.exceptions.PolarsError, KeyError, TypeError, ValueError):
        raise SynthError(f"{path} has no lineage: it is damaged, or `synth sample` did not write it") from None
    if is_later_format:
        raise SynthError(f"the lineage of {path} has format {lineage['format']}: upgrade synthmarket to read it")
    if not is_parquet and lineage.get("sha256") != sha256(path):
        raise SynthError(f"{path} has changed since it was sampled, so {sidecar(path).name} no longer describes it")
    return lineage


def _path_labels(dates: np.ndarray, symbols: Sequence[str]) -> pl.DataFrame:
    """The columns step, date and symbol of one path."""
    steps = np.arange(1, len(dates) + 1, dtype=np.int32)
    symbol_numbers = np.tile(np.arange(len(symbols)), len(dates))
    return pl.DataFrame(
        {
            "step": steps.repeat(len(symbols)),
            "date": dates.repeat(len(symbols)),
            "symbol": pl.Series(symbols).gather(symbol_numbers),
        }
    )


def _batches(chunks: Iterable[np.ndarray], paths: int) -> Iterator[np.ndarray]:
    """The chunks, cut into pieces of at most `paths` paths."""
    for chunk in chunks:
        for first in range(0, len(chunk), paths):
            yield chunk[first : first + paths]


def _suffix(path: Path) -> str:
    if path.suffix.lower() not in (".parquet", ".csv") or path.is_dir():
        raise SynthError(f"scenarios go to a file whose name ends in .parquet or .csv, which {path} is not")
    return path.suffix.lower()


def _write_parquet(path: Path, tables: Iterator[pl.DataFrame], lineage: Lineage) -> None:
    from pyarrow.parquet import ParquetWriter  # slow to load, and CSV does without

    batches = (table.to_arrow() for table in tables)
    first = next(batches)
    # Only the labels are compressed: random floats neither repeat nor compress.
    labels = [name for name in first.column_names if name not in VALUE_COLUMNS]
    options = {"use_dictionary": labels, "compression": dict.fromkeys(labels, "snappy"), "write_statistics": ["path"]}
    with atomic(path) as scratch, ParquetWriter(scratch, first.schema, store_schema=False, **options) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)
        writer.add_key_value_metadata({KEY: json.dumps(lineage)})


def _write_csv(path: Path, tables: Iterator[pl.DataFrame], lineage: Lineage) -> None:
    with atomic(sidecar(path)) as sidecar_scratch, atomic(path) as scratch:
        with scratch.open("wb") as file:
            for index, table in enumerate(tables):
                write_csv(table, file, header=index == 0)
        sidecar_scratch.write_text(json.dumps(lineage | {"sha256": sha256(scratch)}, indent=2), "utf-8")
