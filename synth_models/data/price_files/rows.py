"""A sheet whose layout is known, to rows of timestamp, symbol and adj_close."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import polars as pl

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import read_dates
from synth_models.data.price_files.layout import Column, Layout
from synth_models.data.returns import MAX_ASSETS
from synth_models.data.settings import DataSettings
from synth_models.data.symbols import symbol
from synth_models.data.tables.numbers import QUOTED_LENGTH, Locator, is_number, read_prices
from synth_models.data.tables.sheets import OVERFLOW, Sheet
from synth_models.errors import SynthError
from synth_models.wording import count, option

MAX_PRICES = 20_000_000
# A column of text holds symbols if it makes this many distinct rows a date. Nearer to 1, a few remarks would pass.
MIN_ROWS_A_DATE = 1.1
SCHEMA = pl.Schema({"timestamp": pl.Date, "symbol": pl.String, "adj_close": pl.Float64})


@dataclass(eq=False)
class Reading:
    """What a source holds. The tables have only the symbols and days that the settings ask for; a price may be null."""

    tables: list[pl.DataFrame] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)  # asked for or not
    columns: set[str | None] = field(default_factory=set)  # the prices' names; None for columns named by symbol
    notes: list[str] = field(default_factory=list)


def read_rows(sheet: Sheet, layout: Layout, own_symbol: str, settings: DataSettings, reading: Reading) -> None:
    """Add a sheet's prices to `reading`. Those for which the sheet names no symbol are `own_symbol`'s."""
    reading.notes += layout.notes
    table = _PriceTable(sheet, layout, settings, reading)
    symbol_column = table.find_symbol_column()
    if symbol_column is None:
        table.read_wide(own_symbol)
    else:
        table.read_long(str(symbol_column))


def check_limits(*, symbols: int = 0, prices: int = 0) -> None:
    """Refuse more symbols or prices than fit in memory."""
    if symbols > MAX_ASSETS or prices > MAX_PRICES:
        found = count(symbols, "symbol") if symbols > MAX_ASSETS else count(prices, "price")
        raise SynthError(
            f"{found} are more than the limits of {MAX_ASSETS:,} symbols and {MAX_PRICES:,} prices allow; "
            f"choose some with {option('symbols')}"
        )


@dataclass(eq=False)
class _PriceTable:
    """One sheet, and the `Reading` that its prices go to. A column is named by its number, as text."""

    sheet: Sheet
    layout: Layout
    settings: DataSettings
    reading: Reading

    def find_symbol_column(self) -> int | None:
        """The one that the header names; or else, if dates repeat, the column of text that best tells rows apart."""
        if self.layout.symbols is not None or not self.layout.labels:
            return self.layout.symbols
        dates = str(self.layout.prices[0].dates)
        cells = self._scan([dates, *map(str, self.layout.labels)]).drop("row").drop_nulls(dates).collect()
        distinct_rows = {column: cells.select(dates, str(column)).n_unique() for column in self.layout.labels}
        best = max(distinct_rows, key=lambda column: distinct_rows[column])
        return best if distinct_rows[best] > MIN_ROWS_A_DATE * cells[dates].n_unique() else None

    def read_long(self, symbols: str) -> None:
        """Read a table with a row per symbol and day."""
        column = self.layout.prices[0]
        dates, prices = str(column.dates), str(column.index)
        body = self._scan([dates, prices, symbols]).cast({symbols: pl.String})

        tally = body.group_by(symbols).len().collect(engine="streaming").drop_nulls()
        spellings = {text: symbol(text) for text in tally[symbols]}
        wanted = self._select(spellings.values())
        # Rows with a blank symbol stay, to be refused below if they have a price.
        chosen = {text: name for text, name in spellings.items() if name in wanted or not name}
        is_chosen = pl.col(symbols).is_in(list(chosen))
        check_limits(prices=int(tally.filter(is_chosen)["len"].sum()))
        if len(chosen) < len(spellings):
            body = body.filter(is_chosen)

        cells, days = self._dated_rows(body.collect(engine="streaming"), dates, [prices])
        where = self.sheet.locator(cells["row"])
        numbers = self._read_prices(cells[prices], where, column.name)
        row_symbols = cells[symbols]
        if any(text != name or not name for text, name in chosen.items()):
            row_symbols = row_symbols.replace_strict(list(chosen), [name or None for name in chosen.values()])
        nameless = (row_symbols.is_null() & numbers.is_not_null()).index_of(True)
        if nameless is not None:
            raise SynthError(f"{where(nameless)}: a price has no symbol")

        self.reading.tables.append(pl.DataFrame([days, row_symbols, numbers], schema=SCHEMA).drop_nulls("symbol"))
        if wanted:
            self.reading.columns.add(column.name or column.symbol)

    def read_wide(self, own_symbol: str) -> None:
        """Read a table with a column per symbol, which may be one alone."""
        columns = [replace(column, symbol=symbol(column.symbol or own_symbol)) for column in self.layout.prices]
        wanted = self._select(column.symbol or "" for column in columns)
        columns = sorted((column for column in columns if column.symbol in wanted), key=lambda column: column.index)
        if not columns:
            return
        used = {str(index) for column in columns for index in (column.dates, column.index)}
        cells = self._scan(list(used)).collect()
        for dates, group in groupby(columns, key=lambda column: column.dates):
            self._read_columns(cells, str(dates), list(group))

    def _read_columns(self, cells: pl.DataFrame, dates: str, columns: list[Column]) -> None:
        """Read columns that share their dates. They are read as one, so that each settles the others' decimal mark."""
        prices = [str(column.index) for column in columns]
        needed = [name for name in ("row", dates, *prices, OVERFLOW) if name in cells]
        cells, days = self._dated_rows(cells[needed], dates, prices)
        check_limits(prices=len(cells) * len(columns))
        series = [cells[name] for name in prices]
        if any(one.dtype != pl.Float64 for one in series):
            series = [one.cast(pl.String) for one in series]
        locate_row = self.sheet.locator(cells["row"])

        def locate_cell(position: int) -> str:
            column, row = divmod(position, len(cells))
            return f"{locate_row(row)}, {columns[column].symbol}"

        only_name = columns[0].name if len(self.layout.prices) == 1 else None
        numbers = self._read_prices(pl.concat(series), locate_cell, only_name)
        row_columns = np.arange(len(columns)).repeat(len(cells))
        row_symbols = pl.Series([column.symbol for column in columns]).gather(row_columns)
        table = pl.DataFrame([pl.concat([days] * len(columns)), row_symbols, numbers], schema=SCHEMA)
        self.reading.tables.append(table.rechunk())
        self.reading.columns |= {column.name for column in columns}

    def _scan(self, columns: list[str]) -> pl.LazyFrame:
        return self.sheet.scan(columns, self.layout.first_row, self.layout.width)

    def _select(self, symbols: Iterable[str]) -> set[str]:
        """Record that the sheet holds these symbols, and return those that the settings ask for."""
        found = set(symbols) - {""}
        self.reading.symbols |= found
        wanted = set(filter(self.settings.wants, found))
        check_limits(symbols=len(wanted))
        return wanted

    def _dated_rows(self, cells: pl.DataFrame, dates: str, prices: list[str]) -> tuple[pl.DataFrame, pl.Series]:
        """The rows within the period asked for, and their dates."""
        days = read_dates(cells[dates], self.settings.date_order, self.sheet.locator(cells["row"]))
        dated = days.is_not_null()
        if not dated.all():
            last_dated_row = cells["row"].filter(dated)[-1] if dated.any() else None
            self._check_undated(cells.filter(~dated), dates, prices, last_dated_row)
            cells, days = cells.filter(dated), days.filter(dated)
        self.sheet.refuse_long_rows(cells)
        in_period = days.is_between(*self.settings.period)
        if in_period.all():
            return cells, days
        return cells.filter(in_period), days.filter(in_period)

    def _check_undated(self, cells: pl.DataFrame, dates: str, prices: list[str], last_dated_row: int | None) -> None:
        """Rows without a date may be empty, remarks, or totals under the table. A price among the others needs one."""
        texts = pl.col(dates, *prices).cast(pl.String).str.strip_chars().fill_null("")
        written = cells.select("row", texts).filter(pl.any_horizontal(pl.col(dates, *prices) != ""))
        where = self.sheet.locator(written["row"])
        header_rows = self.sheet.head[: self.layout.first_row]
        headers = [[names.key(row[int(column)]) for column in prices] for row in header_rows]
        for position, (row, date_text, *values) in enumerate(written.iter_rows()):
            is_header = names.key(date_text) in names.DATE and all(values)
            if is_header and list(map(names.key, values)) not in headers:
                raise SynthError(f"{where(position)}: a second header has other columns")
            is_footer = last_dated_row is not None and row > last_dated_row and not re.search(r"\d", date_text)
            if not is_footer and any(map(is_number, values)):
                raise SynthError(f"{where(position)}: {self._why_undated(date_text)}")
        if len(written):
            self.reading.notes.append(f"skipped {count(len(written), 'undated row')}, from {where(0)}")

    def _why_undated(self, text: str) -> str:
        if not text:
            return "a price has no date"
        order = self.settings.date_order
        spelling = f"in the order {order} that {option('date_order')} sets" if order else "spelled like the others"
        return f"{text[:QUOTED_LENGTH]!r} is not a date {spelling}"

    def _read_prices(self, cells: pl.Series, where: Locator, only_name: str | None) -> pl.Series:
        """`only_name` is that of the table's one column of prices, which must not be empty."""
        numbers = read_prices(cells, self.settings.decimal, self.sheet.separator, where)
        if only_name and len(numbers) and numbers.null_count() == len(numbers):
            raise SynthError(f"the column {only_name!r} has no prices; choose another with {option('price_column')}")
        return numbers
