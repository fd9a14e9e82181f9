"""One file to rows of timestamp, symbol and adj_close."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import read_dates
from synth_models.data.price_files.layout import Column, Layout, find_layout
from synth_models.data.price_files.numbers import MISSING, is_number, read_numbers
from synth_models.data.price_files.sheets import Sheet, open_sheets
from synth_models.data.returns import MAX_ASSETS
from synth_models.data.settings import DataSettings, option, symbol
from synth_models.errors import SynthError
from synth_models.wording import count, first_line, some

MAX_PRICES = 20_000_000
SCHEMA = pl.Schema({"timestamp": pl.Date, "symbol": pl.String, "adj_close": pl.Float64})

_FILLER = re.compile(
    r"(?i)(?:^|[ _-]+)(historical(?: ?data)?|history|daily|adjusted|prices?|quotes|stock|data|wiki|eod)"
    r"(?=$|[ _-])| \(\d+\)$|_d$"
)


@dataclass(eq=False)
class Reading:
    """What a file holds. The tables have only the symbols and days that the settings ask for; a price may be null."""

    tables: list[pl.DataFrame] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)  # asked for or not
    columns: set[str | None] = field(default_factory=set)  # the prices' names; None for columns named by symbol
    notes: list[str] = field(default_factory=list)


def read_file(path: Path, label: str, settings: DataSettings) -> Reading:
    """Read every table of prices in a file, which messages call `label`."""
    try:
        sheets = open_sheets(path, settings)
        if not (tables := _find_tables(sheets, settings)):
            first = " ".join(cell for sheet in sheets for row in sheet.head for cell in row if cell)
            if not first and not settings.wants(symbol(_file_symbol(path, []))):
                return Reading(notes=["skipped, since it is empty"])
            content = f"it begins {first[:80]!r}" if first else "it is empty"
            raise SynthError(f"not a table of prices: no column of dates with prices beside them was found ({content})")
        reading = Reading()
        if len(sheets) > 1:
            reading.notes.append(f"read {some(repr(sheet.name) for sheet, _ in tables)} of its {len(sheets)} sheets")
        for sheet, layout in tables:
            titles = sheet.head[: layout.first_row]
            own = _titled(sheet.name, titles) if len(tables) > 1 else _file_symbol(path, titles)
            _Table(sheet, layout, settings, reading).read(own)
        return reading
    except SynthError as error:
        raise SynthError(f"{label}: {error}") from error
    except (OSError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise SynthError(f"{label}: cannot be read: {getattr(error, 'strerror', None) or first_line(error)}") from error


def _find_tables(sheets: list[Sheet], settings: DataSettings) -> list[tuple[Sheet, Layout]]:
    """Every sheet with a table; but of a workbook with a sheet per field (Close, Volume), that of the best price."""
    ranks = {sheet: place for sheet in sheets if (place := names.rank(sheet.name, names.PRICE)) is not None}
    tables = []
    for sheet in sorted(sheets, key=lambda sheet: ranks.get(sheet, len(names.PRICE))):
        try:
            if layout := find_layout(sheet.head, settings):
                tables.append((sheet, layout))
        except SynthError as error:
            if len(sheets) == 1:
                raise
            raise SynthError(f"sheet {sheet.name!r} {error}; or read one sheet with {option('sheet')}") from error
        if layout and sheet in ranks:
            break
    return tables


def _file_symbol(path: Path, header: list[list[str]]) -> str:
    """The symbol of a table that has no column for it: from the file's name, or else its title or its folder.

    >>> files = "BRK.B.csv.gz", "KO Dados Históricos.csv", "symbol=GE/0.parquet", "IBM/prices.csv", "ko_daily.csv"
    >>> [_file_symbol(Path(name), []) for name in files]
    ['BRK.B', 'KO', 'GE', 'IBM', 'ko']
    """
    if partition := re.fullmatch(r"(?i)(?:symbol|ticker)=(.+)", path.parent.name):
        return partition[1]
    stem = Path(path.name.removesuffix(".gz")).stem
    name = _FILLER.sub("", stem).strip(" _-") or (path.parent.name if names.is_ticker(path.parent.name) else stem)
    tickers = [word for word in re.split(r"[ _]+", name) if len(word) > 1 and word.isupper() and names.is_ticker(word)]
    words = re.findall(r"[^\W\d_]{2,}", name)
    # A lone ticker in a phrase; not in "Fund AB" or "AB_2", where the rest may tell two files apart.
    return _titled(tickers[0] if len(tickers) == 1 and len(words) > 2 else name, header)


def _titled(name: str, header: list[list[str]]) -> str:
    """`name`, unless only a title above the table looks like a ticker."""
    titles = ["".join(row) for row in header if sum(map(bool, row)) == 1]
    return next(filter(names.is_ticker, (name, *titles)), name)


def check_limits(symbols: int, prices: int) -> None:
    if symbols > MAX_ASSETS or prices > MAX_PRICES:
        found = count(symbols, "symbol") if symbols > MAX_ASSETS else count(prices, "price")
        raise SynthError(
            f"{found} are more than the limits of {MAX_ASSETS:,} symbols and {MAX_PRICES:,} prices allow; "
            f"choose some with {option('symbols')}"
        )


@dataclass(eq=False)
class _Table:
    """A sheet whose layout is known, on its way into a `Reading`."""

    sheet: Sheet
    layout: Layout
    settings: DataSettings
    reading: Reading

    def read(self, own_symbol: str) -> None:
        body = self.sheet.cells.filter(pl.col("row") >= self.layout.first_row)
        first = self.layout.prices[0]
        self.reading.notes += self.layout.notes
        symbols = self.layout.symbols if self.layout.symbols is not None else self._find_symbols(body)
        if symbols is not None:
            self._read_long(body, first, str(symbols))
            return
        columns = [replace(column, symbol=symbol(column.symbol or own_symbol)) for column in self.layout.prices]
        wanted = self._wanted(column.symbol or "" for column in columns)
        columns = sorted((column for column in columns if column.symbol in wanted), key=lambda column: column.index)
        if not columns:
            return
        used = {str(index) for column in columns for index in (column.dates, column.index)}
        cells = body.select("row", *used, *self._overflow()).collect()
        for dates, group in groupby(columns, key=lambda column: column.dates):
            self._read_wide(cells, str(dates), list(group))

    def _find_symbols(self, body: pl.LazyFrame) -> int | None:
        """If dates repeat, the first column of text that tells their rows apart."""
        if not self.layout.labels:
            return None
        dates = str(self.layout.prices[0].dates)
        cells = body.select(dates, *map(str, self.layout.labels)).drop_nulls(dates).collect()
        distinct = {column: cells.select(dates, str(column)).n_unique() for column in self.layout.labels}
        best = max(distinct, key=lambda column: distinct[column])
        return best if distinct[best] > 1.1 * cells[dates].n_unique() else None

    def _wanted(self, symbols: Iterable[str]) -> set[str]:
        found = set(symbols) - {""}
        self.reading.symbols |= found
        wanted = set(filter(self.settings.wants, found))
        check_limits(len(wanted), 0)
        return wanted

    def _read_long(self, body: pl.LazyFrame, column: Column, symbols: str) -> None:
        dates, prices, written = str(column.dates), str(column.index), pl.col(symbols).cast(pl.String)
        body = body.select("row", dates, prices, written, *self._overflow())
        if self.sheet.separator:  # parse text once; Parquet is cheaper to scan twice than to hold
            body = body.collect().lazy()
        tally = body.group_by(symbols).len().collect(engine="streaming").drop_nulls()
        spelled = {text: symbol(text) for text in tally[symbols]}
        wanted = self._wanted(spelled.values())
        chosen = {text: name for text, name in spelled.items() if name in wanted or not name}
        check_limits(0, int(tally.filter(written.is_in(list(chosen)))["len"].sum()))
        if len(chosen) < len(spelled):
            body = body.filter(written.is_in(list(chosen)))
        cells, days = self._dated(body.collect(engine="streaming"), dates, [prices])
        numbers = self._numbers(cells[prices], self._where(cells["row"]), column.name)
        owners = cells[symbols]
        if any(text != name or not name for text, name in chosen.items()):
            owners = owners.replace_strict(list(chosen), [name or None for name in chosen.values()])
        if (nameless := (owners.is_null() & numbers.is_not_null()).index_of(True)) is not None:
            raise SynthError(f"{self._where(cells['row'])(nameless)}: a price has no symbol")
        self.reading.tables.append(pl.DataFrame([days, owners, numbers], schema=SCHEMA).drop_nulls("symbol"))
        if wanted:
            self.reading.columns.add(column.name or column.symbol)

    def _read_wide(self, cells: pl.DataFrame, dates: str, columns: list[Column]) -> None:
        prices = [str(column.index) for column in columns]
        cells, days = self._dated(
            cells[[name for name in ("row", dates, *prices, "overflow") if name in cells]], dates, prices
        )
        check_limits(0, len(cells) * len(columns))
        series = [cells[name] for name in prices]
        if any(one.dtype != pl.Float64 for one in series):
            series = [one.cast(pl.String) for one in series]
        where = self._where(cells["row"])
        # The columns are read as one, so that each settles the others' decimal mark.
        numbers = self._numbers(
            pl.concat(series),
            lambda cell: f"{where(cell % len(cells))}, {columns[cell // len(cells)].symbol}",
            columns[0].name if len(self.layout.prices) == 1 else None,
        )
        owners = pl.Series([column.symbol for column in columns]).gather(np.arange(len(columns)).repeat(len(cells)))
        table = pl.DataFrame([pl.concat([days] * len(columns)), owners, numbers], schema=SCHEMA)
        self.reading.tables.append(table.rechunk())
        self.reading.columns |= {column.name for column in columns}

    def _overflow(self) -> list[pl.Expr]:
        return [pl.col(str(self.layout.width)).alias("overflow")] if self.sheet.separator else []

    def _dated(self, cells: pl.DataFrame, dates: str, prices: list[str]) -> tuple[pl.DataFrame, pl.Series]:
        """The rows within the period asked for, and their dates."""
        where = self._where(cells["row"])
        days = read_dates(cells[dates], self.settings.date_order, where)
        keep = days.is_not_null()
        if not keep.all():
            self._check_undated(cells.filter(~keep), dates, prices, cells["row"].filter(keep))
        if "overflow" in cells.columns and (long := keep & ~cells["overflow"].str.contains(MISSING)).any():
            raise SynthError(
                f"{where(long.arg_true()[0])} has more cells than the header has names; "
                f"a number or name that contains {self.sheet.separator!r} must be in quotes"
            )
        keep &= days.is_between(*self.settings.period)
        return (cells, days) if keep.all() else (cells.filter(keep), days.filter(keep))

    def _check_undated(self, cells: pl.DataFrame, dates: str, prices: list[str], dated: pl.Series) -> None:
        """Rows without a date may be empty, remarks, or totals under the table. A price among the others needs one."""
        cells = cells.select("row", pl.col(dates, *prices).cast(pl.String).str.strip_chars().fill_null(""))
        written = cells.filter(pl.any_horizontal(pl.col(dates, *prices) != ""))
        last = dated[-1] if len(dated) else None
        headers = [[names.key(row[int(c)]) for c in prices] for row in self.sheet.head[: self.layout.first_row]]
        for position, (row, text, *values) in enumerate(written.iter_rows()):
            if names.key(text) in names.DATE and all(values) and list(map(names.key, values)) not in headers:
                raise SynthError(f"{self._where(written['row'])(position)}: a second header has other columns")
            footer = last is not None and row > last and not re.search(r"\d", text)
            if not footer and any(map(is_number, values)):
                order = self.settings.date_order
                cause = f"in the order {order} that {option('date_order')} sets" if order else "spelled like the others"
                problem = f"{text[:40]!r} is not a date {cause}" if text else "a price has no date"
                raise SynthError(f"{self._where(written['row'])(position)}: {problem}")
        if len(written):
            self.reading.notes.append(
                f"skipped {count(len(written), 'undated row')}, from {self._where(written['row'])(0)}"
            )

    def _numbers(self, cells: pl.Series, where: Callable[[int], str], name: str | None) -> pl.Series:
        """`name` is that of the table's one column of prices, which must not be empty."""
        numbers = read_numbers(cells, self.settings.decimal, self.sheet.separator, where)
        if name and len(numbers) and numbers.null_count() == len(numbers):
            raise SynthError(f"the column {name!r} has no prices; choose another with {option('price_column')}")
        return numbers

    def _where(self, rows: pl.Series) -> Callable[[int], str]:
        """Names a position in a column as the user's editor would. A Parquet file's names take up no row."""
        if self.sheet.name:
            return lambda position: f"sheet {self.sheet.name!r}, row {rows[position] + 1}"
        return lambda position: f"line {rows[position] + 1}" if self.sheet.separator else f"row {rows[position]}"
