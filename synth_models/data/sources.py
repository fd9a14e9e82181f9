"""Where prices come from: the user's files, Yahoo Finance, or the demo. Polars is imported only to read them."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

from synth_models import digests
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.wording import count, option, some

if TYPE_CHECKING:
    import polars as pl

    from synth_models.data.price_files.rows import Reading

DEMO = "the demo (skfolio's S&P 500 sample, offered for examples only)"
DEMO_SYMBOLS = ("GE", "HD", "JPM", "KO", "MSFT", "XOM")
DEMO_START = date(2000, 1, 1)
YAHOO = "Yahoo Finance"

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
SKIPPED_FILES = (".", "~$", "readme", "license")  # how their names begin; "~$" marks Excel's locks
SKIPPED_FOLDERS = (".", "__", "dagster_home", "mlruns")
PROJECT_FOLDERS = ("store", "reports")  # skipped only inside a project
MAX_FILES = 20_000
MAX_HASHED_BYTES = 256_000_000  # hashing a larger Parquet file would take longer than reading a few symbols from it


class Source(TypedDict):
    """Where some of the prices came from. It is stored as JSON, and shown in lineage."""

    name: str
    sha256: str | None  # None for Yahoo, and for a file of over `MAX_HASHED_BYTES`
    price_column: str | None  # None if the columns are named by symbol
    notes: NotRequired[list[str]]  # on Yahoo's repairs, since no file remains from which they could be seen


@dataclass(frozen=True, eq=False)
class Prices:
    """What `load_prices` gives."""

    table: "pl.DataFrame"  # timestamp, symbol, adj_close: checked, and sorted by symbol and day
    sources: list[Source]
    notes: list[str]  # the columns that were used, and what was dropped or looks suspect


@dataclass(eq=False)
class _Readings:
    """What all sources have given so far."""

    tables: list["pl.DataFrame"] = field(default_factory=list)
    rows: int = 0  # in all tables, those without a price included
    found: set[str] = field(default_factory=set)  # every symbol
    wanted: set[str] = field(default_factory=set)  # those of them that the settings ask for
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, sha256: str | None, reading: "Reading", settings: DataSettings) -> None:
        from synth_models.data.price_files.rows import check_limits

        self.found |= reading.symbols
        self.wanted |= set(filter(settings.wants, reading.symbols))
        self.rows += sum(map(len, reading.tables))
        check_limits(symbols=len(self.wanted), prices=self.rows)
        self.tables += reading.tables
        self.notes += [f"{name}: {note}" for note in reading.notes]
        for column in sorted(reading.columns, key=str):
            source = Source(name=name, sha256=sha256, price_column=column)
            if name == YAHOO and reading.notes:
                source["notes"] = reading.notes
            self.sources.append(source)


def load_prices(settings: DataSettings, root: Path) -> Prices:
    """Read and check the daily prices that `settings` name: from files, from Yahoo Finance, or else the demo's.

    Args:
        settings: The sources, the symbols and days to keep, and how to read a file that is ambiguous.
        root: The folder at which relative paths in `settings.prices` start.

    Returns:
        Prices whose `table` is a polars frame with a row per symbol and day: timestamp (a date), symbol, and adj_close
        (positive, in the source's currency). `sources` has each file's name, SHA-256 and price column, and `notes` say
        what was used and dropped. `log_returns` takes the table on.

    Raises:
        SynthError: If a file cannot be read in one way only, or its prices fail a check. The message names the remedy.
        Unavailable: If Yahoo does not give a whole history now.
    """
    from synth_models.data.checks import check_prices

    if not settings.prices and not settings.yahoo:
        settings = _demo_settings(settings)
    readings = _read_sources(settings, root)
    _check_symbols(readings, settings)
    table = _combine(readings.tables, sorted(readings.wanted))

    notes = _column_notes(readings.sources) + readings.notes
    if len(table) < readings.rows:
        notes.append(f"skipped {count(readings.rows - len(table), 'empty price')}")
    unpriced = sorted(readings.wanted - set(table["symbol"].unique()))
    if unpriced:
        period = _describe_period(settings)
        if settings.symbols or settings.yahoo or table.is_empty():
            names = some(source["name"] for source in readings.sources)
            raise SynthError(f"no prices for {some(unpriced, 50)}{period} in {names}")
        notes.append(f"dropped {some(unpriced, 50)}: no prices{period}")
    table, findings = check_prices(table, settings.accept_moves)
    return Prices(table.cast({"symbol": str}), readings.sources, notes + findings)


def watched_files(settings: DataSettings, root: Path) -> list[Path]:
    """The user's files that `load_prices` would read, each once. A path that does not exist is listed as it is."""
    files: dict[Path, None] = {}
    for path in _named_paths(settings, root):
        for file in _walk(path) if path.is_dir() else [path]:
            files[file] = None
            if len(files) > MAX_FILES:
                raise SynthError(f"{path} takes the number of price files past the limit of {MAX_FILES:,}")
    return list(files)


def would_read(settings: DataSettings, root: Path, file: Path) -> bool:
    """Whether a table written to this place would be taken for prices."""
    file = file.resolve()
    for path in _named_paths(settings, root):
        top = path.resolve()
        folders_between = [folder for folder in file.parents if top in folder.parents]
        if file.is_relative_to(top) and not any(map(_is_skipped, folders_between)):
            return True
    return False


def _named_paths(settings: DataSettings, root: Path) -> list[Path]:
    return [root / path.expanduser() for path in settings.prices]


def _is_skipped(folder: Path) -> bool:
    """Hidden folders, projects, and a project's own folders."""
    project = folder.parent if folder.name in PROJECT_FOLDERS else folder
    return folder.name.startswith(SKIPPED_FOLDERS) or (project / "synth.toml").exists()


def _walk(folder: Path) -> Iterator[Path]:
    """Price files at any depth; not hidden files, Excel's locks, a read-me, or what synthmarket itself has written."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(parent, name)))
        for name in sorted(files):
            unpacked = name.lower().removesuffix(".gz")
            if unpacked.endswith(SUFFIXES) and not unpacked.startswith(SKIPPED_FILES):
                yield Path(parent, name)


def _read_sources(settings: DataSettings, root: Path) -> _Readings:
    from synth_models.data.price_files.reader import read_file
    from synth_models.data.yahoo.download import read_yahoo

    files = watched_files(settings, root)
    for path in _named_paths(settings, root):
        _check_path(path)
    readings = _Readings()
    for path in files:
        name = str(path.relative_to(root) if path.is_relative_to(root) else path)
        reading = read_file(path, name, settings)
        readings.add(name, _sha256(path), reading, settings)
    if settings.yahoo:
        readings.add(YAHOO, None, read_yahoo(settings), settings)
    elif not files:
        path = _demo_file()
        reading = read_file(path, DEMO, settings)
        reading.columns = {"adjusted close"}  # as skfolio documents it; the file names its columns by symbol
        readings.add(DEMO, _sha256(path), reading, settings)
    return readings


def _check_path(path: Path) -> None:
    if not path.exists():
        raise SynthError(f"{path} does not exist")
    if not path.is_dir() and not path.is_file():
        raise SynthError(f"{path} is not a file or folder")
    if path.is_dir() and not any(_walk(path)):
        raise SynthError(f"{path} holds no price files ({', '.join(SUFFIXES)})")


def _check_symbols(readings: _Readings, settings: DataSettings) -> None:
    """Every symbol that the settings ask for must have been found, and at least one must be left."""
    found = readings.found
    for name in (*settings.symbols, *settings.exclude):
        parts = [part for part in re.split("[,; ]+", name) if part]
        if name not in found and len(parts) > 1 and found.issuperset(parts):
            raise SynthError(f"{name!r} is written as one symbol; list them as {json.dumps(parts)} ({','.join(parts)})")
    absent = [symbol for symbol in settings.symbols if symbol not in found]
    if absent:
        raise SynthError(f"no prices for {some(absent, 50)}; the symbols found are {some(sorted(found), 20)}")
    if not found:
        raise SynthError("no row has a symbol and a price")
    if not readings.wanted:
        raise SynthError(f"{option('exclude')} leaves no symbol")


def _describe_period(settings: DataSettings) -> str:
    """Such as " from 2020-01-01"; empty if the settings choose no days."""
    start = f" from {settings.start}" if settings.start else ""
    end = f" to {settings.end}" if settings.end else ""
    return start + end


def _demo_settings(settings: DataSettings) -> DataSettings:
    """The user's choice of symbols and days, or else the demo's. Settings on how to read files do not apply."""
    chosen = settings.model_dump(include={"end", "exclude", "accept_moves"})
    chosen["symbols"] = settings.symbols or DEMO_SYMBOLS
    chosen["start"] = settings.start or DEMO_START
    return DataSettings().model_copy(update=chosen)  # unvalidated: an early end is reported as a lack of prices


def _demo_file() -> Path:
    """Found without importing skfolio, which takes seconds."""
    package = find_spec("skfolio")
    if package is None or package.origin is None:
        raise SynthError("the demo prices come with the skfolio package, which is not installed")
    return Path(package.origin).parent / "datasets" / "data" / "sp500_dataset.csv.gz"


def _sha256(path: Path) -> str | None:
    return digests.sha256(path) if path.stat().st_size <= MAX_HASHED_BYTES else None


def _combine(tables: list["pl.DataFrame"], symbols: list[str]) -> "pl.DataFrame":
    """One table, sorted by symbol and day. Symbols become an Enum, which sorts and compares as integers do."""
    import polars as pl

    table = pl.concat(tables).drop_nulls().cast({"symbol": pl.Enum(symbols)}).rechunk()
    symbol_numbers = table["symbol"].to_physical().cast(pl.Int64)
    keys = symbol_numbers * 2**32 + table["timestamp"].cast(pl.Int64)  # a date has 32 bits
    if keys.is_sorted():
        return table
    return table[keys.to_numpy().argsort(kind="stable")]  # quick on sorted runs


def _column_notes(sources: list[Source]) -> list[str]:
    """A note for each name of a price column, with the files in which it was used."""
    from synth_models.data.price_files import names

    files_by_column: dict[str | None, list[str]] = {}
    for source in sources:
        files_by_column.setdefault(source["price_column"], []).append(source["name"])
    notes = []
    for column, files in files_by_column.items():
        if column is None:
            used = "a column per symbol, taken to be adjusted closes"
        else:
            used = f"prices from the column {column!r}"
            if names.key(column) in names.CLOSE:
                used += ", a plain close: unless the vendor has adjusted it, returns leave out dividends and splits"
        notes.append(f"{some(files, 3)}: {used}")
    return notes
