"""Which columns of a sheet are dates, symbols and prices, judged from its first rows by name and by content."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import readings
from synth_models.data.price_files.header import Header, date_columns, named_columns
from synth_models.data.price_files.names import key
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.wording import option, some

MAX_DATES_IN_A_ROW = 4  # a title may hold a few; with more, and none below them, the table lies on its side
MAX_FIELD_SHARE = 0.25  # of a wide table's tickers, that may be spelled like a field: LOW, OPEN. One always may

_LIKE_ADJUSTED_CLOSE = re.compile("(?<!un)adj.*clos|clos.*(?<!un)adj")


@dataclass(frozen=True)
class Column:
    """A column of prices."""

    index: int
    dates: int  # the column that dates them
    symbol: str | None  # None if the header does not say
    name: str | None  # None if the header gives only the symbol


@dataclass(frozen=True)
class Layout:
    """Where a sheet's prices are. Rows and columns count from 0."""

    first_row: int
    width: int  # up to the last column that has a name
    prices: tuple[Column, ...]
    symbols: int | None = None  # the column of a long table that holds them
    labels: tuple[int, ...] = ()  # columns of text, one of which may hold symbols under a name that is not known
    notes: tuple[str, ...] = ()


def find_layout(head: list[list[str]], settings: DataSettings) -> Layout | None:
    """The layout of a sheet with these first rows, or None if it has no dates or nothing beside them."""
    dates = date_columns(head, settings.date_column)
    if not dates or len(dates) == len(head[0]):
        return None
    if _is_transposed(head, dates):
        raise SynthError("its dates run across the columns; transpose it, so that each day is a row")
    header = Header(head, dates, settings)
    if not header.is_table:
        return None
    if not header.rows:
        raise SynthError("has no header: add a first row that names the columns, such as date, symbol, adj_close")
    wanted = settings.date_column
    if wanted and not named_columns(head, dates, (), wanted):
        raise SynthError(f"has no column of dates named {wanted!r}; its columns are {header.listing(header.rows[0])}")

    # The row of names is the one that names the dates, or else the one that tells most columns apart.
    main_row = max(header.rows, key=lambda row: (header.names_dates(row), len(set(head[row]))))
    for row in header.rows:
        prices = header.price_columns(head[row], header.others)
        if not prices:
            continue
        is_title = row < main_row and header.names_dates(main_row)
        if not is_title:
            return _named_prices(header, row, prices)
        if layout := _two_row_layout(header, row):  # a title counts only as half of such a header
            return layout
    return _unnamed_prices(header, main_row)


def _is_transposed(head: list[list[str]], dates: list[int]) -> bool:
    if len(dates) <= MAX_DATES_IN_A_ROW or len(head) == 1:
        return False
    return sum(bool(readings(row[dates[-1]], counts=False)) for row in head) == 1


def _layout(header: Header, rows: list[int], prices: Iterable[Column]) -> Layout:
    """The layout under a header that is made of `rows`."""
    return Layout(header.first_row_under(rows), header.width(rows), tuple(prices))


def _symbol_column(header: Header, row: int, columns: Collection[int]) -> int | None:
    """The one of `columns` that `row` names as holding symbols. An empty one is the last choice."""
    wanted = header.settings.symbol_column
    found = named_columns([header.head[row]], columns, names.SYMBOL, wanted)
    if wanted and not found:
        raise SynthError(f"has no column of symbols named {wanted!r}; its columns are {header.listing(row)}")
    return min(found, key=lambda column: column in header.empty, default=None)


def _named_prices(header: Header, row: int, prices: list[int]) -> Layout:
    """A long table, one symbol's table, or several symbols under a header of two rows. `prices` are best first."""
    cells = header.head[row]
    name = cells[prices[0]]
    symbols = _symbol_column(header, row, set(header.others) - set(prices))
    if symbols is None:
        if layout := _two_row_layout(header, row):
            return layout
        if sum(key(cells[column]) == key(name) for column in prices) > 1:
            raise SynthError(f"has several columns named {name!r}, and no row of symbols to tell them apart")

    notes = []
    maybe_adjusted = [cell for cell in cells if _LIKE_ADJUSTED_CLOSE.search(key(cell))]
    if maybe_adjusted and key(name) in names.CLOSE and not header.settings.price_column:
        notes.append(f"if {maybe_adjusted[0]!r} is the adjusted close, name it with {option('price_column')}")
    layout = _layout(header, [row], [Column(prices[0], header.main_dates, symbol=None, name=name)])
    return replace(layout, symbols=symbols, labels=tuple(sorted(header.text - set(prices))), notes=tuple(notes))


def _two_row_layout(header: Header, field_row: int) -> Layout | None:
    """The layout in which another row gives the symbols of the fields (Close, Volume) in `field_row`, if one does."""

    def preference(row: int) -> tuple[int, int, int]:
        """Rows that say what their labels are come first, the tickers before the companies' names; then the nearest."""
        return _caption_rank(header.head[row]), abs(row - field_row), -row

    for label_row in sorted(set(header.rows) - {field_row}, key=preference):
        if columns := _labelled_prices(header, header.head[field_row], header.head[label_row]):
            return _layout(header, [field_row, label_row], columns)
    return None


def _caption(labels: list[str]) -> str:
    """A row's first label, which may say what the others are: "Ticker", "Name"."""
    return next(filter(None, labels))


def _caption_rank(labels: list[str]) -> int:
    return names.rank_or_last(_caption(labels), names.SYMBOL)


def _labelled_prices(header: Header, fields: list[str], labels: list[str]) -> list[Column]:
    """The best price of each symbol, if `labels` is a row of symbols above or below the row of `fields`."""
    says_symbols = _caption_rank(labels) < names.SYMBOL.index("name")  # what follows "Name" may be the report's
    caption = _caption(labels)
    if key(caption) in names.SYMBOL:
        labels = ["" if label == caption else label for label in labels]
    symbol_of = _fill_merged(labels)
    field_of = _fill_merged(fields)
    columns = [column for column in header.others if symbol_of[column] and (fields[column] or labels[column])]
    prices = header.price_columns(field_of, columns)

    pairs = {(symbol_of[column], key(field_of[column])) for column in prices}
    if len(pairs) < len(prices):  # the labels do not tell the columns apart
        return []
    if any(labels[column] and not field_of[column] for column in header.numeric):
        return []
    # Symbols tell apart the columns of one name. Where there is but one, the row must show that it holds a symbol.
    fields_repeat = len({field for _, field in pairs}) < len(pairs)
    is_one_ticker = len(set(labels) - {""}) == 1 and all(names.is_ticker(symbol) for symbol, _ in pairs)
    if not (fields_repeat or says_symbols or is_one_ticker):
        return []
    return _first_of_each_symbol(
        [Column(column, header.dates_of(column), symbol_of[column], field_of[column]) for column in prices]
    )


def _fill_merged(cells: list[str]) -> list[str]:
    """A merged cell names the columns up to the next name."""
    filled = []
    name = ""
    for cell in cells:
        name = cell or name
        filled.append(name)
    return filled


def _first_of_each_symbol(columns: list[Column]) -> list[Column]:
    return list({column.symbol: column for column in reversed(columns)}.values())


def _unnamed_prices(header: Header, row: int) -> Layout:
    """No column has a price's name: a column per symbol, or a long table with a single column of numbers."""
    cells = header.head[row]
    symbols = _symbol_column(header, row, header.others if header.settings.symbol_column else header.text)
    numeric = [
        column
        for column in header.numeric
        if cells[column] and column != symbols and key(cells[column]) not in names.COUNTERS
    ]
    if symbols is None:
        joined = _joined_names(header, cells, numeric)
        if joined:
            return _layout(header, [row], joined)
    if wanted := header.settings.price_column:
        raise SynthError(f"has no column named {wanted!r}; its columns are {header.listing(row)}")

    fields = {key(cells[column]) for column in numeric} & set(names.OTHER)
    if symbols is not None and len(numeric) == 1 and not fields:
        prices = Column(numeric[0], header.main_dates, symbol=None, name=cells[numeric[0]])
        return replace(_layout(header, [row], [prices]), symbols=symbols)
    fields_are_tickers = fields <= set(names.ALSO_TICKERS) and len(fields) <= max(MAX_FIELD_SHARE * len(numeric), 1)
    if symbols is None and numeric and fields_are_tickers:
        return _column_per_symbol(header, row, numeric)
    raise SynthError(
        f"has no column that is known to hold closing prices; choose one of {header.listing(row)} "
        f"with {option('price_column')}"
    )


def _joined_names(header: Header, cells: list[str], numeric: list[int]) -> list[Column]:
    """The best price of each symbol, if every name joins a symbol to a field: KO.Adjusted, Volume_KO."""
    wanted = header.settings.price_column
    columns = []
    for column in numeric:
        if joined := names.split(cells[column], wanted):
            columns.append(Column(column, header.dates_of(column), joined.symbol, joined.price))
    symbols = {column.symbol for column in columns if column.symbol is not None}
    if not all(any(symbol in cells[column] for symbol in symbols) for column in numeric):
        return []
    columns.sort(key=lambda column: names.rank(column.name or "", names.PRICE, wanted) or 0)
    return _first_of_each_symbol(columns)


def _column_per_symbol(header: Header, row: int, numeric: list[int]) -> Layout:
    cells = header.head[row]
    prices = [Column(column, header.dates_of(column), symbol=cells[column], name=None) for column in numeric]
    layout = _layout(header, [row], prices)
    if len(numeric) == 1:  # it may yet be a long table, under names that are not known
        layout = replace(layout, labels=tuple(sorted(header.text)))
    unused = sorted(set(header.others) - set(numeric) - header.empty)
    if unused:
        ignored = some(repr(cells[column]) if cells[column] else f"column {column + 1} (no name)" for column in unused)
        layout = replace(layout, notes=(f"ignored {ignored}",))
    return layout
