"""Where a sheet's header ends and its prices begin, and what kind of cells each column holds."""

import re
from bisect import bisect
from collections.abc import Collection, Iterable

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import readings
from synth_models.data.settings import DataSettings
from synth_models.data.tables.numbers import is_missing, is_number
from synth_models.wording import some

HEADER_ROWS = 10  # above the prices, that may name their columns; rows farther up are titles
SAMPLE_ROWS = 20  # of data, from which a column is judged to be text, numbers or empty
MAX_COVER_DATES = 3  # a cover page has a date or two; a sheet with more is a table, even without a price
LISTED_NAMES = 15  # in a message

_PLAIN_NUMBER = re.compile(r"(?!\d{8}$)\d+([.,]\d*)?")  # eight digits may be a date


def date_columns(head: list[list[str]], wanted: str | None = None) -> list[int]:
    """The columns that hold mostly dates. Plain numbers count as dates only under a date's name, or `wanted`."""
    dates_in = {}
    mostly_dates = set()  # which finds a short series beside longer ones
    for column, cells in enumerate(zip(*head, strict=True)):
        texts = [cell for cell in cells if cell and not _PLAIN_NUMBER.fullmatch(cell)]
        is_named = any(names.rank(text, names.DATE, wanted) is not None for text in texts[: 2 * HEADER_ROWS])
        candidates = cells if is_named else texts
        dates_in[column] = sum(bool(readings(cell, counts=is_named)) for cell in candidates)
        filled = sum(map(bool, cells))
        if dates_in[column] > max(filled / 2, 1):
            mostly_dates.add(column)
    most = max(dates_in.values(), default=0)
    return [column for column, dates in dates_in.items() if dates > most / 2 or column in mostly_dates]


def named_columns(
    rows: Iterable[list[str]], columns: Collection[int], known: tuple[str, ...], wanted: str | None
) -> list[int]:
    """Those of `columns` that have a `known` name, or else the `wanted` one, in one of `rows`; the preferred first."""
    ranked = []
    for row in rows:
        for column in columns:
            place = names.rank(row[column], known, wanted)
            if place is not None:
                ranked.append((place, column))
    return [column for _, column in sorted(ranked)]


class Header:
    """The rows above a sheet's first dated prices, and what the columns below them hold. All are given by number.

    Attributes:
        is_table: Whether the sheet holds data, and is not a cover page.
        rows: The rows that may name the columns, the nearest to the data first.
        dates: The columns of dates; `main_dates` is the one with the best name.
        others: All other columns. Each is `text` or `numeric`, and those that are `empty` count as numeric.
    """

    def __init__(self, head: list[list[str]], dates: list[int], settings: DataSettings) -> None:
        self.head = head
        self.settings = settings
        self.dates = dates
        self.others = sorted(set(range(len(head[0]))) - set(dates))

        has_date = [any(readings(row[column]) for column in dates) for row in head]
        has_number = [any(is_number(row[column]) for column in self.others) for row in head]
        priced_rows = [row for row in range(len(head)) if has_date[row] and has_number[row]]
        self._data_rows = [row for row in range(len(head)) if has_date[row] or has_number[row]]
        self.is_table = bool(priced_rows) or sum(has_date) > MAX_COVER_DATES
        start = priced_rows[0] if priced_rows else has_date.index(True)
        while start and has_date[start - 1]:
            start -= 1

        self.main_dates = (named_columns(head[:start], dates, names.DATE, settings.date_column) or dates)[0]
        beside_dates = [row[: self.main_dates] + row[self.main_dates + 1 :] for row in head[:start]]
        self.rows = [row for row in reversed(range(start)) if any(beside_dates[row])][:HEADER_ROWS]

        sample = head[start : start + SAMPLE_ROWS]
        values = {column: [row[column] for row in sample if not is_missing(row[column])] for column in self.others}
        self.text = {column for column, cells in values.items() if sum(map(is_number, cells)) < len(cells) / 2}
        self.empty = {column for column, cells in values.items() if not cells}
        self.numeric = [column for column in self.others if column not in self.text]

    def names_dates(self, row: int) -> bool:
        """Whether a row has a name for a column of dates."""
        return bool(named_columns([self.head[row]], self.dates, names.DATE, self.settings.date_column))

    def price_columns(self, cells: list[str], columns: Collection[int]) -> list[int]:
        """Those of `columns` to which the row `cells` gives a price's name, the preferred first."""
        return named_columns([cells], columns, names.PRICE, self.settings.price_column)

    def dates_of(self, column: int) -> int:
        """The column that dates this one. Series laid side by side each follow their own dates."""
        nearest = self.dates[max(bisect(self.dates, column) - 1, 0)]
        numbers_between = bisect(self.numeric, nearest) > bisect(self.numeric, self.main_dates)
        return nearest if numbers_between else self.main_dates

    def first_row_under(self, rows: list[int]) -> int:
        """The data begins at the first date or number under the header's `rows`, even if that row is faulty."""
        return min(row for row in self._data_rows if row > max(rows))

    def width(self, rows: list[int]) -> int:
        """The number of columns up to the last that holds dates, or has a name in one of `rows`."""
        named = [column for row in rows for column, cell in enumerate(self.head[row]) if cell]
        return max(named + self.dates) + 1

    def listing(self, row: int) -> str:
        """A row's names, for a message."""
        return some((repr(cell) for cell in self.head[row] if cell), LISTED_NAMES)
