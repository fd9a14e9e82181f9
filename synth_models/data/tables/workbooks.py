"""Excel and OpenDocument workbooks, read as text that keeps every digit."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import polars as pl

from synth_models.errors import SynthError
from synth_models.wording import first_line, some

MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive (.xlsx, .ods), and a compound file (.xls)
MAX_CELLS = 50_000_000  # in a sheet, empty ones included
EXTENT_BYTES = 4096  # at the start of a sheet's XML, where it states its last cell

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


class NoWorkbook(SynthError):
    """The file begins as a workbook does, but is none."""


def read_workbook(path: Path, wanted: str | None, check_size: Callable[[int], None]) -> dict[str, pl.DataFrame]:
    """The cells of each sheet, or of the `wanted` one, by its name. Columns are named "0", "1", ..."""
    import fastexcel

    if zipfile.is_zipfile(path):
        _check_archive(path, check_size)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        names = [name for name in book.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
        if not names:
            raise SynthError(f"has no sheet {wanted!r}; its sheets are {some(book.sheet_names)}")
        sheets = {}
        for name in names:
            texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
            columns = map(_with_all_digits, texts, floats)
            sheets[name] = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    except fastexcel.FastExcelError as error:
        raise NoWorkbook(f"it is no workbook ({first_line(error)}); if it is an archive, unpack it") from error
    return sheets


def _check_archive(path: Path, check_size: Callable[[int], None]) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    _check_extent(sheet.read(EXTENT_BYTES))


def _check_extent(xml: bytes) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner can take all the memory."""
    last_cell = _LAST_CELL.search(xml)
    if not last_cell:
        return
    letters, rows = last_cell[1].decode(), last_cell[2].decode()
    columns = 0
    for letter in letters:
        columns = 26 * columns + ord(letter) - ord("A") + 1
    if columns * int(rows) > MAX_CELLS:
        raise SynthError(
            f"a sheet reaches to cell {letters}{rows}, past the limit of {MAX_CELLS:,} cells; "
            "delete its unused rows and columns, or save it as CSV"
        )


def _with_all_digits(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """The text of each cell, with the digits that fastexcel cuts off after nine decimals."""
    rounded = (texts.cast(pl.Float64, strict=False) != floats).fill_null(False)
    return floats.cast(pl.String).zip_with(rounded, texts)
