"""Text files, workbooks and Parquet files, opened as one thing: a grid of cells that has no header yet."""

import csv
import gzip
import io
import re
import zipfile
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from synth_models.data.price_files.dates import readings
from synth_models.data.settings import DataSettings, option
from synth_models.errors import SynthError
from synth_models.wording import first_line, some

HEAD_ROWS = 100
CHUNK = 1 << 20  # characters
MAX_COLUMNS = 16_384
MAX_BYTES = 1_000_000_000  # of text or of a workbook, unpacked
MAX_CELLS = 50_000_000  # in a workbook's sheet, empty ones included
MAX_PARQUET_ROWS = 200_000_000
SEPARATORS = "\t;|,"


@dataclass(frozen=True, eq=False)
class Sheet:
    head: list[list[str]]  # the first rows as stripped text, all of one length
    cells: pl.LazyFrame  # every row: "row", which counts from 0 as `head` does, and columns "0", "1", ...
    name: str = ""  # in a workbook
    separator: str = ""  # in a text file


def open_sheets(path: Path, settings: DataSettings) -> list[Sheet]:
    """A file's kind is told by its first bytes: downloads often have the wrong suffix."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return [_parquet(path)]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _workbook(path, settings.sheet)
    _check_size(path.stat().st_size)
    try:
        with (gzip.open if magic.startswith(b"\x1f\x8b") else open)(path, "rt", encoding=settings.encoding) as text:
            return [_text(text)]
    except UnicodeError:
        raise SynthError(
            f"not a table of prices in {settings.encoding} text; if it is text, name its encoding, "
            f"such as {option('encoding', 'cp1252')} or utf-16"
        ) from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise SynthError(f"holds more than the limit of {MAX_BYTES / 1e6:,.0f} MB; use Parquet, or a file per symbol")


def _head(rows: list[list[str]]) -> list[list[str]]:
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise SynthError(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    return [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]


def _text(file: TextIO) -> Sheet:
    start = file.read(CHUNK).removeprefix("\ufeff")
    lines = list(islice(io.StringIO(start), HEAD_ROWS))
    tables = {mark: _split(lines, mark) for mark in SEPARATORS}
    # The separator is the first that leaves a date in a cell of its own in most rows.
    dated = {
        mark: sum(len(row) > 1 and any(readings(cell) for cell in row[:20] + row[-20:]) for row in rows)
        for mark, rows in tables.items()
    }
    separator = next(mark for mark in SEPARATORS if dated[mark] >= max(dated.values()) / 2)
    head = _head(tables[separator])
    # Polars' own header has one column more than the head has, to catch the rows that are too long.
    content = io.BytesIO()
    content.write(f"{separator.join(map(str, range(len(head[0]) + 1 if head else 1)))}\n".encode())
    for chunk in chain([start], iter(lambda: file.read(CHUNK), "")):
        content.write(chunk.encode())
        _check_size(content.tell())
    content.write(b"\n")
    whole = content.getvalue()
    if b'"' in whole and not _quotes_are_regular(whole, separator):
        whole = _requote(whole, separator)
    cells = pl.scan_csv(whole, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    return Sheet(head, cells.with_row_index("row"), separator=separator)


def _quotes_are_regular(content: bytes, separator: str) -> bool:
    """Whether each quote is around a whole cell. If not, polars would see other cells than the csv module does."""
    cells = rf'\A(([^"{separator}\n]*|("[^"]*")+)[{separator}\n])*\z'
    return bool(pl.Series([content]).cast(pl.String).str.contains(cells).item())


def _requote(content: bytes, separator: str) -> bytes:
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter=separator)
    for line, row in enumerate(csv.reader(io.StringIO(content.decode()), delimiter=separator, skipinitialspace=True)):
        if any("\n" in cell and separator in cell for cell in row):  # it has swallowed the rows after it
            raise SynthError(f"line {line} has a quote that is not closed")
        writer.writerow(row)
    return regular.getvalue().encode()


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell longer than any table has
        return [[line] for line in lines]


def _text_rows(cells: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell) for cell in row] for row in cells.iter_rows()]


def _parquet(path: Path) -> Sheet:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    if (rows := scan.select(pl.len()).collect().item()) > MAX_PARQUET_ROWS:
        raise SynthError(f"has {rows:,} rows; the limit is {MAX_PARQUET_ROWS:,}")
    names = scan.collect_schema().names()
    cells = scan.rename({name: str(column) for column, name in enumerate(names)})
    return Sheet(_head([names, *_text_rows(cells.head(HEAD_ROWS).collect())]), cells.with_row_index("row", offset=1))


def _workbook(path: Path, wanted: str | None) -> list[Sheet]:
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            for member in archive.namelist():
                if member.startswith("xl/worksheets/"):
                    with archive.open(member) as sheet:
                        _check_extent(sheet.read(4096))
    try:
        book = fastexcel.read_excel(path.read_bytes())
        names = [name for name in book.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
        if not names:
            raise SynthError(f"has no sheet {wanted!r}; its sheets are {some(book.sheet_names)}")
        sheets = []
        for name in names:
            texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
            cells = pl.DataFrame({str(i): _exact(*pair) for i, pair in enumerate(zip(texts, floats, strict=True))})
            sheets.append(Sheet(_head(_text_rows(cells.head(HEAD_ROWS))), cells.lazy().with_row_index("row"), name))
    except fastexcel.FastExcelError as error:
        raise SynthError(
            f"not a table of prices: it is no workbook ({first_line(error)}); if it is an archive, unpack it"
        ) from error
    return sheets


def _check_extent(start: bytes) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner can take all the memory."""
    if corner := re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start):
        columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
        if columns * int(corner[2]) > MAX_CELLS:
            raise SynthError(
                f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit of {MAX_CELLS:,} cells; "
                "delete its unused rows and columns, or save it as CSV"
            )


def _exact(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """The text of each cell, with the digits that fastexcel cuts off after nine decimals."""
    rounded = (texts.cast(pl.Float64, strict=False) != floats).fill_null(False)
    return floats.cast(pl.String).zip_with(rounded, texts)
