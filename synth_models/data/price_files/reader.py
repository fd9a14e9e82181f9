"""One file to rows of timestamp, symbol and adj_close."""

from pathlib import Path

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import readings
from synth_models.data.price_files.file_symbols import name_or_title, symbol_of_file
from synth_models.data.price_files.layout import Layout, find_layout
from synth_models.data.price_files.rows import Reading, read_rows
from synth_models.data.settings import DataSettings
from synth_models.data.symbols import symbol
from synth_models.data.tables.sheets import READ_ERRORS, Sheet, open_sheets
from synth_models.data.tables.workbooks import NoWorkbook
from synth_models.errors import SynthError
from synth_models.wording import first_line, option, some

EDGE_CELLS = 20  # at either end of a row, among which a date is looked for; more would slow wide files
QUOTED_START = 80  # characters that a message shows of a file that is no table


def read_file(path: Path, label: str, settings: DataSettings) -> Reading:
    """Read every table of prices in a file, which messages call `label`."""
    try:
        return _read_sheets(path, settings)
    except NoWorkbook as error:
        raise SynthError(f"{label}: not a table of prices: {error}") from error
    except SynthError as error:
        raise SynthError(f"{label}: {error}") from error
    except UnicodeError:
        raise SynthError(
            f"{label}: not a table of prices in {settings.encoding} text; if it is text, name its encoding, "
            f"such as {option('encoding', 'cp1252')} or utf-16"
        ) from None
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise SynthError(f"{label}: cannot be read: {cause}") from error


def _read_sheets(path: Path, settings: DataSettings) -> Reading:
    sheets = open_sheets(path, _has_date_cell, settings.encoding, settings.sheet)
    layouts = _find_layouts(sheets, settings)
    if not layouts:
        text = " ".join(cell for sheet in sheets for row in sheet.head for cell in row if cell)
        if not text and not settings.wants(symbol(symbol_of_file(path, []))):
            return Reading(notes=["skipped, since it is empty"])
        content = f"it begins {text[:QUOTED_START]!r}" if text else "it is empty"
        raise SynthError(f"not a table of prices: no column of dates with prices beside them was found ({content})")

    reading = Reading()
    if len(sheets) > 1:
        reading.notes.append(f"read {some(repr(sheet.name) for sheet in layouts)} of its {len(sheets)} sheets")
    for sheet, layout in layouts.items():
        header = sheet.head[: layout.first_row]
        own_symbol = name_or_title(sheet.name, header) if len(layouts) > 1 else symbol_of_file(path, header)
        read_rows(sheet, layout, own_symbol, settings, reading)
    return reading


def _has_date_cell(row: list[str]) -> bool:
    """Under the right separator, a row of prices has a date in a cell of its own."""
    return len(row) > 1 and any(readings(cell) for cell in row[:EDGE_CELLS] + row[-EDGE_CELLS:])


def _find_layouts(sheets: list[Sheet], settings: DataSettings) -> dict[Sheet, Layout]:
    """Every sheet with a table; but of a workbook with a sheet per field (Close, Volume), that of the best price."""
    layouts = {}
    for sheet in sorted(sheets, key=lambda sheet: names.rank_or_last(sheet.name, names.PRICE)):
        try:
            layout = find_layout(sheet.head, settings)
        except SynthError as error:
            if len(sheets) == 1:
                raise
            raise SynthError(f"sheet {sheet.name!r} {error}; or read one sheet with {option('sheet')}") from error
        if layout:
            layouts[sheet] = layout
            if names.key(sheet.name) in names.PRICE:
                break
    return layouts
