"""Scenarios as a long table of dated prices, and the files that hold it together with its lineage."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synth_models.data.export import write_csv
from synth_models.errors import SynthError
from synth_models.files import atomic
from synth_models.wording import byte_size, count

FORMAT = 1
KEY = "synthmarket.lineage"  # in a Parquet file's footer
BATCH_ROWS = 2**19
# Bytes a row, a little above what is usual, so that a file that passes also fits.
PARQUET_ROW = 17  # two doubles; the labels compress to almost nothing
CSV_ROW = 57  # a date, two doubles in full and the separators, without the path, step and symbol

Lineage = dict[str, Any]


def long_tables(
    chunks: Iterable[np.ndarray], dates: np.ndarray, symbols: Sequence[str], closes: np.ndarray
) -> Iterator[pl.DataFrame]:
    """Batches of whole paths, from log returns [some paths, dates, symbols] that follow the prices `closes`.

    Paths count from 0 and steps from 1.
    """
    one = pl.DataFrame(
        {
            "step": np.arange(1, len(dates) + 1, dtype=np.int32).repeat(len(symbols)),
            "date": dates.repeat(len(symbols)),
            "symbol": pl.Series(symbols).gather(np.tile(np.arange(len(symbols)), len(dates))),
        }
    )
    size, done, labels = max(1, BATCH_ROWS // len(one)), 0, one.clear()
    for batch in (chunk[first : first + size] for chunk in chunks for first in range(0, len(chunk), size)):
        if len(labels) < batch.size:
            labels = one[np.tile(np.arange(len(one)), len(batch))]
        paths = np.arange(done, done := done + len(batch)).repeat(len(one))
        prices = closes * np.exp(batch.cumsum(1))
        yield labels.head(batch.size).select(
            pl.Series("path", paths), pl.all(), log_return=pl.Series(batch.ravel()), price=pl.Series(prices.ravel())
        )


def check_room(path: Path, paths: int, horizon: int, symbols: Sequence[str]) -> None:
    """Refuse a file of scenarios that its disk has no room for. A file that it replaces stays until it is whole."""
    rows = paths * horizon * len(symbols)
    row_bytes: float = PARQUET_ROW
    if _suffix(path) == ".csv":
        symbol_bytes = len("".join(symbols).encode()) / len(symbols)
        row_bytes = CSV_ROW + len(str(paths)) + len(str(horizon)) + symbol_bytes
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    needed, free = rows * row_bytes, shutil.disk_usage(folder).free
    if needed > free:
        raise SynthError(
            f"{count(paths, 'path')} x {count(horizon, 'day')} x {count(len(symbols), 'asset')} need about "
            f"{byte_size(needed)} as {path.name}, and {folder} has {byte_size(free)} of free space: "
            "ask for fewer paths or days, or write to another disk"
        )


def write_scenarios(path: Path, tables: Iterable[pl.DataFrame], lineage: Lineage) -> None:
    """Write Parquet or CSV, by the suffix. The file appears whole or not at all."""
    write = _write_csv if _suffix(path) == ".csv" else _write_parquet
    write(path, iter(tables), {"format": FORMAT} | lineage)


def sidecar(path: Path) -> Path:
    """Where a CSV file's lineage lies. Inside the file, a comment or a seventh column would trip ordinary readers."""
    return path.with_name(f"{path.name}.lineage.json")


def read_lineage(path: Path) -> Lineage:
    """The lineage that `write_scenarios` gave a file."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    try:
        lineage = json.loads(pl.read_parquet_metadata(path)[KEY] if is_parquet else sidecar(path).read_bytes())
        later = lineage["format"] > FORMAT
    except FileNotFoundError:
        raise SynthError(f"{path} has no lineage: that of a CSV file lies beside it, in {sidecar(path).name}") from None
    except (pl.exceptions.PolarsError, KeyError, TypeError, ValueError):
        raise SynthError(f"{path} has no lineage: it is damaged, or `synth sample` did not write it") from None
    if later:
        raise SynthError(f"the lineage of {path} has format {lineage['format']}: upgrade synthmarket to read it")
    if not is_parquet and lineage.get("sha256") != sha256(path):
        raise SynthError(f"{path} has changed since it was sampled, so {sidecar(path).name} no longer describes it")
    return lineage


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _suffix(path: Path) -> str:
    if path.suffix.lower() not in (".parquet", ".csv") or path.is_dir():
        raise SynthError(f"scenarios go to a file whose name ends in .parquet or .csv, which {path} is not")
    return path.suffix.lower()


def _write_parquet(path: Path, tables: Iterator[pl.DataFrame], lineage: Lineage) -> None:
    from pyarrow.parquet import ParquetWriter

    batches = (table.to_arrow() for table in tables)
    first = next(batches)
    labels = first.column_names[:-2]  # random floats neither repeat nor compress
    options = {"use_dictionary": labels, "compression": dict.fromkeys(labels, "snappy"), "write_statistics": ["path"]}
    with atomic(path) as scratch, ParquetWriter(scratch, first.schema, store_schema=False, **options) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)
        writer.add_key_value_metadata({KEY: json.dumps(lineage)})


def _write_csv(path: Path, tables: Iterator[pl.DataFrame], lineage: Lineage) -> None:
    with atomic(sidecar(path)) as beside, atomic(path) as scratch:
        with scratch.open("wb") as file:
            for index, table in enumerate(tables):
                write_csv(table, file, header=not index)
        beside.write_text(json.dumps(lineage | {"sha256": sha256(scratch)}, indent=2), "utf-8")
