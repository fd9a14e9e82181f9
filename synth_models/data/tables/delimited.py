"""Delimited text (CSV, TSV), plain or gzipped: its separator, its quotes and its ragged rows.

The text is read a block at a time, so only the columns that are asked for take up memory. Cells are those that Python's
csv module sees. Polars, which is far quicker, splits every block on which the two agree.
"""

import csv
import gzip
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from synth_models.errors import SynthError

SEPARATORS = "\t;|,"  # the comma comes last, since it also stands inside numbers and dates
GZIP_MAGIC = b"\x1f\x8b"
HEAD_SIZE = 1 << 20  # characters in which the first rows are looked for
BLOCK_SIZE = 1 << 23  # characters parsed at once: more take memory, fewer take more calls
MAX_LINE = 1 << 24  # characters; a thousand for each column that a spreadsheet can have
MAX_CELL_LINES = 100  # by which a block grows, so that it does not end inside a quoted cell

RowTest = Callable[[list[str]], bool]


@dataclass(frozen=True, eq=False)
class DelimitedText:
    """A text file whose separator is known."""

    path: Path
    encoding: str
    separator: str
    first_rows: list[list[str]]  # as they are written, so of any lengths
    check_size: Callable[[int], None]  # is told how many bytes have been unpacked, and may raise

    def blocks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Every row, title rows and empty ones too: "row", which counts from 0, and `columns` as text.

        Columns are named "0", "1", ... There is one more than the longest of `first_rows` has, to catch later rows that
        are too long. A cell that is empty, or that a short row lacks, is null.
        """
        width = max(map(len, self.first_rows), default=0) + 1
        header = self.separator.join(map(str, range(width)))
        rows = 0
        size = 0
        with _open(self.path, self.encoding) as file:
            for text in _whole_lines(file):
                if '"' in text and not _quotes_are_regular(text, self.separator):
                    text = _requote(text, file, self.separator, rows)
                content = f"{header}\n{text}".encode()
                size += len(content) - len(header) - 1
                self.check_size(size)
                cells = pl.scan_csv(content, separator=self.separator, infer_schema=False, truncate_ragged_lines=True)
                block = cells.select(columns).collect().with_row_index("row", offset=rows)
                rows += len(block)
                yield block


def open_text(
    path: Path, encoding: str, is_table_row: RowTest, head_rows: int, check_size: Callable[[int], None]
) -> DelimitedText:
    """Find a file's separator from its first `head_rows` lines.

    It is the first of `SEPARATORS` under which `is_table_row` accepts at least half as many rows as under any.
    """
    check_size(path.stat().st_size)
    with _open(path, encoding) as file:
        start = file.read(HEAD_SIZE).removeprefix("\ufeff")
    lines = list(islice(io.StringIO(start), head_rows))
    rows = {separator: _split(lines, separator) for separator in SEPARATORS}
    accepted = {separator: sum(map(is_table_row, rows[separator])) for separator in SEPARATORS}
    best = next(separator for separator in SEPARATORS if accepted[separator] >= max(accepted.values()) / 2)
    text = DelimitedText(path, encoding, best, rows[best], check_size)
    if any(_spans_rows(row, best) for row in text.first_rows):
        next(text.blocks(["0"]))  # refuses a quote that is not closed, before it can garble the header
    return text


def _open(path: Path, encoding: str) -> TextIO:
    """The file as text, in which every kind of line ending is a line feed."""
    with path.open("rb") as file:
        is_packed = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    opener = gzip.open if is_packed else open
    return opener(path, "rt", encoding=encoding)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell longer than any table has
        return [[line] for line in lines]


def _whole_lines(file: TextIO) -> Iterator[str]:
    """The text in blocks of about `BLOCK_SIZE`, each of which ends with a line feed."""
    text = file.read(BLOCK_SIZE).removeprefix("\ufeff")
    while text:
        parts = [text, _read_line(file)]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and len(parts) < MAX_CELL_LINES:
            parts.append(_read_line(file))
            quotes += parts[-1].count('"')
        text = "".join(parts)
        yield text if text.endswith("\n") else f"{text}\n"
        text = file.read(BLOCK_SIZE)


def _read_line(file: TextIO) -> str:
    line = file.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise SynthError(f"has a line that is longer than the limit of {MAX_LINE:,} characters")
    return line


def _quotes_are_regular(text: str, separator: str) -> bool:
    """Whether each quote is around a whole cell. If not, polars would see other cells than the csv module does."""
    cell = rf'[^"{separator}\n]*|("[^"]*")+'
    return bool(pl.Series([text]).str.contains(rf"\A(({cell})[{separator}\n])*\z").item())


def _spans_rows(row: list[str], separator: str) -> bool:
    """Whether a cell looks as if it had swallowed the rows after it."""
    return any("\n" in cell and separator in cell for cell in row)


def _requote(text: str, file: TextIO, separator: str, rows_before: int) -> str:
    """A block with regular quotes. If it ends inside a quoted cell, the rest of that row is taken from `file`."""
    lines = io.StringIO(text)
    later_lines = iter(lambda: _read_line(file), "")
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter=separator)
    reader = csv.reader(chain(lines, later_lines), delimiter=separator, skipinitialspace=True)
    for line, row in enumerate(reader, start=rows_before + 1):
        if _spans_rows(row, separator):
            raise SynthError(f"line {line} has a quote that is not closed")
        writer.writerow(row)
        if lines.tell() == len(text):
            break
    return regular.getvalue()
