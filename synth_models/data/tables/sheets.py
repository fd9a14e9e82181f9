"""Text files, workbooks and Parquet files, opened as one thing: a grid of cells that has no header yet."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import polars as pl

from synth_models.data.tables import workbooks
from synth_models.data.tables.delimited import DelimitedText, RowTest, open_text
from synth_models.data.tables.numbers import MISSING, Locator
from synth_models.errors import SynthError

PARQUET_MAGIC = b"PAR1"
HEAD_ROWS = 100  # from which a table's layout is judged: more allow longer titles, and take longer to judge
MAX_COLUMNS = 16_384  # as in Excel
MAX_BYTES = 1_000_000_000  # of text or of a workbook, unpacked
MAX_PARQUET_ROWS = 200_000_000
OVERFLOW = "overflow"  # the column of text cells that lie just beyond a table's width

# What the libraries raise on a damaged file. A panic is polars' own, and no `Exception`.
READ_ERRORS = (
    OSError,
    EOFError,
    OverflowError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)

_EPOCH = date(1970, 1, 1)
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A grid of cells. Rows count from 0, and columns are named "0", "1", ... A Parquet file's names are its row 0."""

    head: list[list[str]]  # the first rows as stripped text, all of one length
    source: DelimitedText | pl.LazyFrame  # a frame has the column "row" too
    name: str = ""  # in a workbook

    @property
    def separator(self) -> str:
        """A text file's; empty for the formats that store numbers as such."""
        return self.source.separator if isinstance(self.source, DelimitedText) else ""

    def find_header(self, is_header: RowTest) -> int | None:
        """The row of a Parquet file's names, or else the first row that `is_header` accepts. Titles lie above it."""
        if not self.separator and not self.name:
            return 0
        return next((row for row, cells in enumerate(self.head) if is_header(cells)), None)

    def blocks(self, columns: Sequence[str], first_row: int, width: int) -> Iterator[pl.LazyFrame]:
        """The rows from `first_row` on, some at a time: "row" and `columns`. Each call reads the file again.

        Text also has the column `OVERFLOW`, for `refuse_long_rows`, beyond the `width` columns that the header names.
        """
        in_table = pl.col("row") >= first_row
        if isinstance(self.source, pl.LazyFrame):
            yield self.source.filter(in_table).select("row", *columns)
            return
        overflow = pl.col(str(width)).alias(OVERFLOW)
        for block in self.source.blocks(list(dict.fromkeys([*columns, str(width)]))):
            if block["row"][0] < first_row:
                block = block.filter(in_table)
            yield block.lazy().select("row", *columns, overflow)

    def scan(self, columns: Sequence[str], first_row: int, width: int) -> pl.LazyFrame:
        """All `blocks` as one. Text is parsed once and held; Parquet is cheaper to scan again than to hold."""
        return pl.concat(self.blocks(columns, first_row, width))

    def locator(self, rows: pl.Series) -> Locator:
        """Names a position in a column whose cells come from `rows`, as the user's editor would."""
        if self.name:
            return lambda position: f"sheet {self.name!r}, row {rows[position] + 1}"
        if self.separator:
            return lambda position: f"line {rows[position] + 1}"
        return lambda position: f"row {rows[position]}"

    def refuse_long_rows(self, cells: pl.DataFrame) -> None:
        """A separator inside a number or a name, without quotes, moves all later cells to the wrong columns."""
        if OVERFLOW not in cells.columns:
            return
        position = cells[OVERFLOW].str.contains(MISSING).index_of(False)
        if position is not None:
            raise SynthError(
                f"{self.locator(cells['row'])(position)} has more cells than the header has names; "
                f"a number or name that contains {self.separator!r} must be in quotes"
            )


def open_sheets(
    path: Path, is_table_row: RowTest, encoding: str = "utf-8", sheet: str | None = None, streamed: bool = False
) -> list[Sheet]:
    """Open a file by its first bytes, since downloads often have the wrong suffix.

    Args:
        path: Delimited text, plain or gzipped; Parquet; or a workbook.
        is_table_row: Whether a line's cells look like a row of the table that is expected. It settles the separator.
        encoding: Of text.
        sheet: The one sheet to open, if the file is a workbook.
        streamed: The caller holds only part of what it reads, so text and Parquet may be of any size.

    Raises:
        SynthError: If the file is past a limit. This, `UnicodeError` and `READ_ERRORS` may also come from `blocks`.
    """
    with path.open("rb") as file:
        magic = file.read(len(PARQUET_MAGIC))
    if magic == PARQUET_MAGIC:
        return [_open_parquet(path, streamed)]
    if magic in workbooks.MAGICS:
        return [
            Sheet(_padded(_as_text(cells.head(HEAD_ROWS))), cells.lazy().with_row_index("row"), name)
            for name, cells in workbooks.read_workbook(path, sheet, _check_size).items()
        ]
    check_size: Callable[[int], None] = (lambda size: None) if streamed else _check_size
    text = open_text(path, encoding, is_table_row, HEAD_ROWS, check_size)
    return [Sheet(_padded(text.first_rows), text)]


def refuse_impossible_dates(cells: pl.Series, where: Locator) -> None:
    """Parquet can hold dates beyond the years 1 to 9999, on which polars panics. Other types of column pass."""
    if isinstance(cells.dtype, pl.Datetime):
        days = cells.to_physical() // _TICKS_A_DAY[cells.dtype.time_unit]
    elif cells.dtype == pl.Date:
        days = cells.to_physical()
    else:
        return
    position = days.is_between((date.min - _EPOCH).days, (date.max - _EPOCH).days).index_of(False)
    if position is not None:
        raise SynthError(
            f"{where(position)}: a date lies {days[position]:,} days from 1970, outside the years 1 to 9999; "
            "correct it, or, if it is a Unix time that was stored in the wrong unit, write the column again"
        )


def _open_parquet(path: Path, streamed: bool) -> Sheet:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    rows = scan.select(pl.len()).collect().item()
    if rows > MAX_PARQUET_ROWS and not streamed:
        raise SynthError(f"has {rows:,} rows; the limit is {MAX_PARQUET_ROWS:,}")
    first_rows = scan.head(HEAD_ROWS).collect()
    for column in first_rows:
        refuse_impossible_dates(column, partial(_locate_in_column, column.name))
    head = _padded([first_rows.columns, *_as_text(first_rows)])
    cells = scan.rename({name: str(index) for index, name in enumerate(first_rows.columns)})
    return Sheet(head, cells.with_row_index("row", offset=1))


def _locate_in_column(name: str, position: int) -> str:
    return f"row {position + 1}, column {name!r}"


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise SynthError(f"holds more than the limit of {MAX_BYTES / 1e6:,.0f} MB; use Parquet, or a file per symbol")


def _as_text(cells: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell) for cell in row] for row in cells.iter_rows()]


def _padded(rows: list[list[str]]) -> list[list[str]]:
    """Rows of stripped cells, all as long as the longest."""
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise SynthError(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    return [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
