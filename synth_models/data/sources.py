"""Where prices come from: the user's files, Yahoo Finance, or the demo. Polars is imported only to read them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_models.data.price_files import names
from synth_models.data.settings import DataSettings, option
from synth_models.errors import SynthError
from synth_models.wording import count, some

if TYPE_CHECKING:
    import polars as pl

    from synth_models.data.price_files.reader import Reading

DEMO = "the demo (skfolio's S&P 500 sample, offered for examples only)"
DEMO_SYMBOLS = ("GE", "HD", "JPM", "KO", "MSFT", "XOM")
DEMO_START = date(2000, 1, 1)
YAHOO = "Yahoo Finance"

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_FILES = 20_000
MAX_HASHED_BYTES = 256_000_000

Source = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Prices:
    table: "pl.DataFrame"  # timestamp, symbol, adj_close: checked, and sorted by symbol and day
    # name, sha256 (None for Yahoo and very large files), price_column (None if named by symbol), and any Yahoo notes
    sources: list[Source]
    notes: list[str]


def watched_files(settings: DataSettings, root: Path) -> list[Path]:
    """The user's files that `load_prices` would read. A path that does not exist is listed as it is."""
    files: dict[Path, None] = {}
    for path in (root / entry.expanduser() for entry in settings.prices):
        for file in _walk(path) if path.is_dir() else [path]:
            files[file] = None
            if len(files) > MAX_FILES:
                raise SynthError(f"{path} takes the number of price files past the limit of {MAX_FILES:,}")
    return list(files)


def would_read(settings: DataSettings, root: Path, file: Path) -> bool:
    """Whether a table written to this place would be taken for prices."""
    file = file.resolve()
    for top in ((root / entry.expanduser()).resolve() for entry in settings.prices):
        between = (folder for folder in file.parents if top in folder.parents)
        if file.is_relative_to(top) and not any(map(_is_skipped, between)):
            return True
    return False


def _is_skipped(folder: Path) -> bool:
    """Hidden folders, projects, and a project's own folders."""
    project = folder.parent if folder.name in ("store", "reports") else folder
    return folder.name.startswith((".", "__", "dagster_home", "mlruns")) or (project / "synth.toml").exists()


def _walk(folder: Path) -> Iterator[Path]:
    """Price files at any depth; not hidden files, Excel's locks, a read-me, or what synthmarket itself has written."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(parent, name)))
        for name in sorted(files):
            lower = name.lower().removesuffix(".gz")
            if lower.endswith(SUFFIXES) and not lower.startswith((".", "~$", "readme", "license")):
                yield Path(parent, name)


def load_prices(settings: DataSettings, root: Path) -> Prices:
    """Read and check the prices that `settings` name. Relative paths start at `root`."""
    from synth_models.data.checks import check_prices
    from synth_models.data.price_files.reader import check_limits

    if not settings.prices and not settings.yahoo:
        chosen = {"symbols": settings.symbols or DEMO_SYMBOLS, "start": settings.start or DEMO_START}
        settings = DataSettings().model_copy(
            update=settings.model_dump(include={"end", "exclude", "accept_moves"}) | chosen
        )
    sources, tables, notes = [], [], []
    found: set[str] = set()
    wanted: set[str] = set()
    columns: dict[str | None, list[str]] = {}
    size = 0
    for name, sha256, reading in _read_sources(settings, root):
        found |= reading.symbols
        wanted |= set(filter(settings.wants, reading.symbols))
        size += sum(map(len, reading.tables))
        check_limits(len(wanted), size)
        tables += reading.tables
        notes += [f"{name}: {note}" for note in reading.notes]
        for column in sorted(reading.columns, key=str):
            columns.setdefault(column, []).append(name)
            source: Source = {"name": name, "sha256": sha256, "price_column": column}
            if name == YAHOO and reading.notes:  # no file remains from which its repairs could be seen
                source["notes"] = reading.notes
            sources.append(source)

    for name in (*settings.symbols, *settings.exclude):
        parts = [part for part in re.split("[,; ]+", name) if part]
        if name not in found and len(parts) > 1 and found.issuperset(parts):
            raise SynthError(f"{name!r} is written as one symbol; list them as {json.dumps(parts)} ({','.join(parts)})")
    if absent := [symbol for symbol in settings.symbols if symbol not in found]:
        raise SynthError(f"no prices for {some(absent, 50)}; the symbols found are {some(sorted(found), 20)}")
    if not wanted:
        raise SynthError(f"{option('exclude')} leaves no symbol" if found else "no row has a symbol and a price")
    table = _combine(tables, sorted(wanted))
    if missing := size - len(table):
        notes.append(f"skipped {count(missing, 'empty price')}")
    if empty := sorted(wanted - set(table["symbol"].unique())):
        period = "".join(f" {word} {day}" for word, day in (("from", settings.start), ("to", settings.end)) if day)
        if settings.symbols or settings.yahoo or not len(table):
            raise SynthError(f"no prices for {some(empty, 50)}{period} in {some(source['name'] for source in sources)}")
        notes.append(f"dropped {some(empty, 50)}: no prices{period}")
    table, remarks = check_prices(table, settings.accept_moves)
    used = [_column_note(column, files) for column, files in columns.items()]
    return Prices(table.cast({"symbol": str}), sources, used + notes + remarks)


def _read_sources(settings: DataSettings, root: Path) -> Iterator[tuple[str, str | None, "Reading"]]:
    from synth_models.data.price_files.reader import read_file
    from synth_models.data.yahoo.download import read_yahoo

    files = watched_files(settings, root)
    for path in (root / entry.expanduser() for entry in settings.prices):
        if not path.is_dir() and not path.is_file():
            raise SynthError(f"{path} is not a file or folder" if path.exists() else f"{path} does not exist")
        if path.is_dir() and not any(_walk(path)):
            raise SynthError(f"{path} holds no price files ({', '.join(SUFFIXES)})")
    for path in files:
        name = str(path.relative_to(root) if path.is_relative_to(root) else path)
        reading = read_file(path, name, settings)
        yield name, _sha256(path), reading
    if settings.yahoo:
        yield YAHOO, None, read_yahoo(settings)
    elif not files:
        path = _demo_file()
        reading = read_file(path, DEMO, settings)
        reading.columns = {"adjusted close"}  # as skfolio documents it; the file names its columns by symbol
        yield DEMO, _sha256(path), reading


def _demo_file() -> Path:
    """Found without importing skfolio, which takes seconds."""
    package = find_spec("skfolio")
    if package is None or package.origin is None:
        raise SynthError("the demo prices come with the skfolio package, which is not installed")
    return Path(package.origin).parent / "datasets" / "data" / "sp500_dataset.csv.gz"


def _sha256(path: Path) -> str | None:
    if path.stat().st_size > MAX_HASHED_BYTES:
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _combine(tables: list["pl.DataFrame"], symbols: list[str]) -> "pl.DataFrame":
    """One table, sorted by symbol and day. Symbols become an Enum, which sorts and compares as integers do."""
    import polars as pl

    table = pl.concat(tables).drop_nulls().cast({"symbol": pl.Enum(symbols)}).rechunk()
    keys = table["symbol"].to_physical().cast(pl.Int64) * 2**32 + table["timestamp"].cast(pl.Int64)
    return table if keys.is_sorted() else table[keys.to_numpy().argsort(kind="stable")]  # quick on sorted runs


def _column_note(column: str | None, files: list[str]) -> str:
    if column is None:
        return f"{some(files, 3)}: a column per symbol, taken to be adjusted closes"
    caution = ", a plain close: unless the vendor has adjusted it, returns leave out dividends and splits"
    return f"{some(files, 3)}: prices from the column {column!r}{caution if names.key(column) in names.CLOSE else ''}"
