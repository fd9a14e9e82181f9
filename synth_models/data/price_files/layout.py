"""Which cells of a sheet are dates, symbols and prices, judged from its first rows by name and by content."""

import re
from bisect import bisect
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import readings
from synth_models.data.price_files.names import key, rank
from synth_models.data.price_files.numbers import is_missing, is_number
from synth_models.data.settings import DataSettings, option
from synth_models.errors import SynthError
from synth_models.wording import some

HEADER_ROWS = 10
_PLAIN_NUMBER = re.compile(r"(?!\d{8}$)\d+([.,]\d*)?")  # eight digits may be a date


@dataclass(frozen=True)
class Column:
    """A column of prices."""

    index: int
    dates: int  # the column that dates them
    symbol: str | None  # None if the header does not say
    name: str | None  # None if the header gives only the symbol


@dataclass(frozen=True)
class Layout:
    first_row: int
    width: int  # up to the last column that has a name
    prices: tuple[Column, ...]
    symbols: int | None = None  # the column of a long table that holds them
    labels: tuple[int, ...] = ()  # columns of text, one of which may hold symbols under a name that is not known
    notes: tuple[str, ...] = ()


class Header:
    """The rows above the first dated prices, nearest first, and what the columns below them hold."""

    def __init__(self, head: list[list[str]], dates: list[int], settings: DataSettings) -> None:
        self.head, self.dates, self.settings = head, dates, settings
        self.others = sorted(set(range(len(head[0]))) - set(dates))
        dated = [any(readings(row[column]) for column in dates) for row in head]
        numbers = [any(is_number(row[column]) for column in self.others) for row in head]
        priced = [row for row in range(len(head)) if dated[row] and numbers[row]]
        self.is_table = bool(priced) or sum(dated) > 3  # a cover page has a date or two
        start = priced[0] if priced else dated.index(True)
        while start and dated[start - 1]:
            start -= 1
        self._data = [row for row in range(len(head)) if dated[row] or numbers[row]]
        self.date = (self.best(head[:start], dates, names.DATE, settings.date_column) or dates)[0]
        beside = [row[: self.date] + row[self.date + 1 :] for row in head[:start]]
        self.rows = [row for row in reversed(range(start)) if any(beside[row])][:HEADER_ROWS]
        samples = {c: [row[c] for row in head[start : start + 20] if not is_missing(row[c])] for c in self.others}
        self.text = {c for c, cells in samples.items() if sum(map(is_number, cells)) < len(cells) / 2}
        self.empty = {c for c, cells in samples.items() if not cells}
        self.numeric = [column for column in self.others if column not in self.text]

    def best(
        self, rows: Iterable[list[str]], columns: Collection[int], known: tuple[str, ...], wanted: str | None
    ) -> list[int]:
        """Those of `columns` that have a known name in one of `rows`, the preferred first."""
        ranked = [(place, c) for row in rows for c in columns if (place := rank(row[c], known, wanted)) is not None]
        return [column for _, column in sorted(ranked)]

    def names_dates(self, row: int) -> bool:
        return bool(self.best([self.head[row]], self.dates, names.DATE, self.settings.date_column))

    def dates_of(self, column: int) -> int:
        """Series laid side by side each follow their own dates."""
        nearest = self.dates[max(bisect(self.dates, column) - 1, 0)]
        return nearest if bisect(self.numeric, nearest) > bisect(self.numeric, self.date) else self.date

    def layout(self, rows: list[int], prices: Iterable[Column]) -> Layout:
        """The data begins at the first date or number under the header's `rows`, even if that row is faulty."""
        named = [column for row in rows for column, cell in enumerate(self.head[row]) if cell]
        return Layout(min(row for row in self._data if row > max(rows)), max(named + self.dates) + 1, tuple(prices))

    def listing(self, row: int) -> str:
        return some((repr(cell) for cell in self.head[row] if cell), 15)


def date_columns(head: list[list[str]], wanted: str | None = None) -> list[int]:
    """The columns that hold mostly dates. Plain numbers count as dates only under a date's name."""
    counts, short = {}, set()
    for column, cells in enumerate(zip(*head, strict=True)):
        texts = [cell for cell in cells if cell and not _PLAIN_NUMBER.fullmatch(cell)]
        named = any(rank(text, names.DATE, wanted) is not None for text in texts[: 2 * HEADER_ROWS])
        counts[column] = sum(bool(readings(cell, named)) for cell in (cells if named else texts))
        if counts[column] > max(sum(map(bool, cells)) / 2, 1):  # a short series beside longer ones
            short.add(column)
    most = max(counts.values(), default=0)
    return [column for column, count in counts.items() if count > most / 2 or column in short]


def find_layout(head: list[list[str]], settings: DataSettings) -> Layout | None:
    """The layout of a sheet, or None if it has no dates or nothing beside them."""
    dates = date_columns(head, settings.date_column)
    if not dates or len(dates) == len(head[0]):
        return None
    if len(dates) > 4 and len(head) > 1 and sum(bool(readings(row[dates[-1]], False)) for row in head) == 1:
        raise SynthError("its dates run across the columns; transpose it, so that each day is a row")
    header = Header(head, dates, settings)
    if not header.is_table:
        return None
    if not header.rows:
        raise SynthError("has no header: add a first row that names the columns, such as date, symbol, adj_close")
    if (wanted := settings.date_column) and not header.best(head, dates, (), wanted):
        raise SynthError(f"has no column of dates named {wanted!r}; its columns are {header.listing(header.rows[0])}")

    # The row of names is the one that names the dates, or else the one that tells most columns apart.
    main = max(header.rows, key=lambda row: (header.names_dates(row), len({*head[row]})))
    for row in header.rows:
        prices = header.best([head[row]], header.others, names.PRICE, settings.price_column)
        if prices and (layout := _named_prices(header, row, prices, title=row < main and header.names_dates(main))):
            return layout
    return _unnamed_prices(header, main)


def _symbol_column(header: Header, row: int, columns: Collection[int]) -> int | None:
    wanted = header.settings.symbol_column
    found = sorted(header.best([header.head[row]], columns, names.SYMBOL, wanted), key=header.empty.__contains__)
    if wanted and not found:
        raise SynthError(f"has no column of symbols named {wanted!r}; its columns are {header.listing(row)}")
    return found[0] if found else None


def _named_prices(header: Header, row: int, prices: list[int], title: bool) -> Layout | None:
    """A long table, one symbol's table, or several symbols under a header of two rows. `prices` are best first.

    A `title`, which is a row above that of the names, counts only as half of a header of two rows.
    """
    cells = header.head[row]
    symbols = None if title else _symbol_column(header, row, set(header.others) - set(prices))
    if symbols is None:
        # Rows that say what their labels are come first, the tickers before the companies' names; then the nearest.
        for other in sorted(set(header.rows) - {row}, key=lambda r: (_declared(header.head[r]), abs(r - row), -r)):
            if columns := _two_rows(header, cells, header.head[other]):
                return header.layout([row, other], columns)
        if title:
            return None
        if sum(key(cells[column]) == key(cells[prices[0]]) for column in prices) > 1:
            raise SynthError(
                f"has several columns named {cells[prices[0]]!r}, and no row of symbols to tell them apart"
            )

    name = cells[prices[0]]
    unsure = [cell for cell in cells if re.search("(?<!un)adj.*clos|clos.*(?<!un)adj", key(cell))]
    plain = key(name) in names.CLOSE and not header.settings.price_column
    notes = (
        [f"if {unsure[0]!r} is the adjusted close, name it with {option('price_column')}"] if unsure and plain else []
    )
    layout = header.layout([row], [Column(prices[0], header.date, None, name)])
    return replace(layout, symbols=symbols, labels=tuple(sorted(header.text - set(prices))), notes=tuple(notes))


def _declared(labels: list[str]) -> int:
    """The place of a row's first label among the names for symbols, or the place after them all."""
    place = rank(next(filter(None, labels)), names.SYMBOL)
    return len(names.SYMBOL) if place is None else place


def _two_rows(header: Header, fields: list[str], labels: list[str]) -> list[Column]:
    """The best price of each symbol, if `labels` is a row of symbols above or below the row of `fields`."""
    declared = _declared(labels) < names.SYMBOL.index("name")  # what follows "Name" may be the report's
    if _declared(labels) < len(names.SYMBOL):
        caption = next(filter(None, labels))
        labels = ["" if label == caption else label for label in labels]
    symbols, filled = _spread(labels), _spread(fields)
    columns = [column for column in header.others if symbols[column] and (fields[column] or labels[column])]
    prices = header.best([filled], columns, names.PRICE, header.settings.price_column)
    pairs = {(symbols[column], key(filled[column])) for column in prices}
    # Symbols tell apart the columns of one name. Where there is but one, the row must show that it holds a symbol.
    repeated = len({field for _, field in pairs}) < len(pairs)
    found = {symbol for symbol, _ in pairs}
    shown = repeated or declared or (len({*labels} - {""}) == 1 and all(map(names.is_ticker, found)))
    unexplained = any(labels[column] and not filled[column] for column in header.numeric)
    if len(pairs) < len(prices) or not shown or unexplained:
        return []
    return _best_of_each(Column(column, header.dates_of(column), symbols[column], filled[column]) for column in prices)


def _spread(cells: list[str]) -> list[str]:
    """A merged cell names the columns up to the next name."""
    spread = [""]
    for cell in cells:
        spread.append(cell or spread[-1])
    return spread[1:]


def _best_of_each(columns: Iterable[Column]) -> list[Column]:
    return list({column.symbol: column for column in reversed(list(columns))}.values())


def _unnamed_prices(header: Header, row: int) -> Layout:
    """No column has a price's name: a column per symbol, or a long table with a single column of numbers."""
    cells, wanted = header.head[row], header.settings.price_column
    symbols = _symbol_column(header, row, header.others if header.settings.symbol_column else header.text)
    numeric = [c for c in header.numeric if cells[c] and c != symbols and key(cells[c]) not in names.COUNTERS]

    joined = {column: parts for column in numeric if (parts := names.split(cells[column], wanted))}
    found = {symbol for symbol, _ in joined.values()}
    if symbols is None and joined and all(any(symbol in cells[c] for symbol in found) for c in numeric):
        order = sorted(joined, key=lambda column: rank(joined[column][1], names.PRICE, wanted) or 0)
        return header.layout([row], _best_of_each(Column(c, header.dates_of(c), *joined[c]) for c in order))

    if wanted:
        raise SynthError(f"has no column named {wanted!r}; its columns are {header.listing(row)}")
    fields = {key(cells[column]) for column in numeric} & set(names.OTHER)
    if symbols is not None and len(numeric) == 1 and not fields:
        one = Column(numeric[0], header.date, None, cells[numeric[0]])
        return replace(header.layout([row], [one]), symbols=symbols)
    if symbols is not None or not numeric or fields - set(names.ALSO_TICKERS) or len(fields) > max(len(numeric) / 4, 1):
        raise SynthError(
            f"has no column that is known to hold closing prices; choose one of {header.listing(row)} "
            f"with {option('price_column')}"
        )
    wide = header.layout([row], (Column(c, header.dates_of(c), cells[c], None) for c in numeric))
    unused = sorted(set(header.others) - set(numeric) - header.empty)
    ignored = some(repr(cells[column]) if cells[column] else f"column {column + 1} (no name)" for column in unused)
    labels = tuple(sorted(header.text)) if len(numeric) == 1 else ()
    return replace(wide, labels=labels, notes=(f"ignored {ignored}",) if unused else ())
