"""Scenarios that were made elsewhere, read as log returns [paths, horizon, assets]."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from synth_models.data.panel import LONG_WEEKEND
from synth_models.data.price_files import names
from synth_models.data.price_files.dates import read_dates
from synth_models.data.symbols import symbol
from synth_models.data.tables.numbers import read_signed_numbers
from synth_models.data.tables.sheets import OVERFLOW, READ_ERRORS, Sheet, open_sheets, refuse_impossible_dates
from synth_models.errors import SynthError, unknown
from synth_models.wording import count, first_line, some

NPY_MAGIC = b"\x93NUMPY"
MAX_VALUES = 10**7  # of a larger file, paths are chosen at random: the scorecard reads fewer still
MAX_GRID = 10 * MAX_VALUES  # cells, empty ones included, into which a long table may be pivoted
PRICE_LEVEL = 0.5  # unnamed numbers are prices if most exceed it, as hardly any daily return does

# The names of columns, as `names.key` spells them.
PATH = ("path", "pathid", "scenario", "scenarioid", "simulation", "sim", "sample", "trial")
STEP = ("step", "timestep", "t")
UNCLEAR = ("return", "returns", "ret", "value")
LAYOUTS = "path, step, symbol and log_return or price; or path, step and a column for each symbol"

_SCALED_UNIT = re.compile(r"(?i)%|per ?cent|\bpct\b|\bbps?\b|basis point")


@dataclass(frozen=True)
class ValueKind:
    """What a file's numbers may be."""

    words: str  # for messages
    names: tuple[str, ...]  # of a column that holds them
    floor: float  # that each must exceed


KINDS = {
    "log_return": ValueKind("log returns", ("logreturn", "logreturns", "logret"), -np.inf),
    "simple_return": ValueKind("simple returns", ("simplereturn",), -1),
    "price": ValueKind("prices", names.PRICE, 0),
}


@dataclass(frozen=True, eq=False)
class Scenarios:
    paths: np.ndarray  # daily log returns [paths, horizon, assets]
    symbols: tuple[str, ...]  # those of the real data that the file holds, in the real data's order
    notes: list[str]  # what was assumed or left out


@dataclass(frozen=True, eq=False)
class _Content:
    """A file's numbers as it holds them."""

    numbers: np.ndarray  # [paths, steps, assets]
    symbols: list[str]
    kind: str | None  # a key of `KINDS`, if the user or the file says


def read_scenarios(
    path: Path, symbols: Sequence[str], values: str | None = None, columns: Sequence[str] | None = None
) -> Scenarios:
    """Read a file of scenarios as daily log returns, and match its assets to `symbols` by name.

    Args:
        path: A long or wide table (Parquet, CSV or a workbook), or a .npy array [paths, horizon, assets].
        symbols: The assets of the real data.
        values: "log_return", "simple_return" or "price": what the numbers are, where the file does not say.
        columns: The assets along an array's last axis, if they are not `symbols`.

    Raises:
        SynthError: If the file cannot be read, holds none of `symbols`, or has paths that are not whole.
    """
    if values is not None and values not in KINDS:
        raise unknown("kind of values", values, KINDS)
    with path.open("rb") as file:
        is_array = file.read(len(NPY_MAGIC)) == NPY_MAGIC
    notes: list[str] = []
    try:
        if is_array:
            content = _read_array(path, [symbol(name) for name in columns or symbols], values, notes)
        elif columns:
            raise SynthError("a table names its own symbols, so leave out --symbols")
        else:
            content = _open_table(path, symbols, notes).read(values)
        shared = _select_symbols(content, symbols, notes)
        return Scenarios(_log_returns(shared, notes), tuple(shared.symbols), notes)
    except SynthError as error:
        raise SynthError(f"{path}: {error}") from None
    except (ValueError, *READ_ERRORS) as error:
        raise SynthError(f"{path}: cannot be read as Parquet, UTF-8 CSV or .npy ({first_line(error)})") from None


def _read_array(path: Path, symbols: list[str], kind: str | None, notes: list[str]) -> _Content:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim == 2 and len(symbols) == 1:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] != len(symbols) or array.dtype.kind not in "fiu" or not array.size:
        raise SynthError(
            f"holds {array.dtype} shaped {list(array.shape)}, not numbers shaped [paths, horizon, "
            f"{count(len(symbols), 'asset')}]; --symbols names other assets than {some(symbols)}"
        )
    if len(set(symbols)) < len(symbols):
        raise SynthError("--symbols names an asset twice")
    notes.append(f"An array has no names, so its assets were taken to be {some(symbols)}, in this order.")
    chosen = _choose_paths(len(array), array.size, notes)
    return _Content(array[chosen].astype(np.float64), symbols, kind)


def _choose_paths(paths: int, values: int, notes: list[str]) -> np.ndarray:
    """The numbers of the paths to read, of a file that holds `values` in all."""
    if values <= MAX_VALUES:
        return np.arange(paths)
    kept = MAX_VALUES * paths // values
    if not kept:
        raise SynthError(f"one path holds {values // paths:,} values; the limit is {MAX_VALUES:,}")
    notes.append(f"Read {kept:,} of the {paths:,} paths, chosen at random.")
    return np.sort(np.random.default_rng(0).choice(paths, kept, replace=False))


def _open_table(path: Path, symbols: Sequence[str], notes: list[str]) -> "_Table":
    """The header is the first row that names two known columns."""
    known = {*PATH, *STEP, *names.DATE, *names.SYMBOL, *map(names.key, symbols)}

    def is_header(row: list[str]) -> bool:
        return sum(names.key(cell) in known for cell in row) > 1

    tables = []
    for sheet in open_sheets(path, is_header, streamed=True):
        header_row = sheet.find_header(is_header)
        if header_row is not None:
            tables.append(_Table(sheet, header_row, symbols, notes))
    if not tables:
        raise SynthError(f"no header was found; it needs the columns {LAYOUTS}")
    if len(tables) > 1:
        sheets = some(repr(table.sheet.name) for table in tables)
        raise SynthError(f"has scenarios on several sheets ({sheets}); save one of them as a file of its own")
    return tables[0]


class _Table:
    """A sheet of scenarios. Its key columns are "path", "step" and, in a long table, "symbol"."""

    def __init__(self, sheet: Sheet, header_row: int, symbols: Sequence[str], notes: list[str]) -> None:
        self.sheet = sheet
        self.symbols = symbols
        self.notes = notes
        header = sheet.head[header_row]
        width = max((column + 1 for column, name in enumerate(header) if name), default=0)
        self.names = header[:width]
        self.first_row = self._skip_units(header_row + 1)

    def read(self, kind: str | None) -> _Content:
        counted_steps = self._find(STEP)
        found = {
            "path": self._find(PATH),
            "step": self._find(names.DATE) if counted_steps is None else counted_steps,
            "symbol": self._find(names.SYMBOL),
        }
        keys = {key: column for key, column in found.items() if column is not None}
        if "step" not in keys:
            raise SynthError(f"has no column step or date; it needs {LAYOUTS}")

        if "symbol" in keys:
            column, kind = self._value_column(kind)
            table = _pivot(self._read_columns(keys, [column]), str(column))
        else:
            columns = self._symbol_columns(keys)
            table = self._read_columns(keys, columns)
            table = table.rename({str(column): symbol(self.names[column]) for column in columns})
        numbers = table.drop("path", "step")
        stacked = _stack(table.select("path", "step"), numbers, counted=counted_steps is not None)
        return _Content(stacked, numbers.columns, kind)

    def _skip_units(self, row: int) -> int:
        """The first row of data. One without a digit, right under the header, gives the columns' units."""
        units = " ".join(self.sheet.head[row]) if row < len(self.sheet.head) else ""
        if not units.strip() or re.search(r"\d", units):
            return row
        if scaled := _SCALED_UNIT.search(units):
            raise SynthError(
                f"the row under its header gives the unit {scaled[0]!r}; "
                "delete that row, and write returns as fractions or end each in %"
            )
        self.notes.append("The row under the header holds no number, and was skipped.")
        return row + 1

    def _find(self, known: tuple[str, ...]) -> int | None:
        """The column with the best of these names. One that is named as a symbol holds that symbol."""
        columns = [
            column for column, name in enumerate(self.names) if name not in self.symbols and names.key(name) in known
        ]
        return min(columns, key=lambda column: names.rank_or_last(self.names[column], known), default=None)

    def _value_column(self, kind: str | None) -> tuple[int, str]:
        """A long table's column of numbers, and their kind."""
        for candidate in [kind] if kind else KINDS:
            column = self._find(KINDS[candidate].names)
            if column is not None:
                return column, candidate
        column = self._find(UNCLEAR)
        if column is None:
            raise SynthError(f"has no column {kind or 'log_return or price'}; its columns are {some(self.names)}")
        if not kind:
            raise SynthError(f"say what the column {self.names[column]!r} holds with --values: {', '.join(KINDS)}")
        return column, kind

    def _symbol_columns(self, keys: dict[str, int]) -> list[int]:
        """A wide table's columns of numbers."""
        columns = [column for column, name in enumerate(self.names) if symbol(name) in self.symbols]
        written = [self.names[column] for column in columns]
        if not columns:
            raise SynthError(f"has no column symbol, nor any of {some(self.symbols)}; it needs {LAYOUTS}")
        if len(set(map(symbol, written))) < len(columns):
            raise SynthError(f"has two columns for one symbol, among {some(written)}")
        used = {*keys.values(), *columns}
        unused = [name for column, name in enumerate(self.names) if column not in used]
        if unused:
            self.notes.append(f"These columns were not read: {some(map(repr, unused))}.")
        return columns

    def _read_columns(self, keys: dict[str, int], columns: list[int]) -> pl.DataFrame:
        """The keys, ready to sort by, and `columns` as floats, each named by its number."""
        table = self._chosen_rows(keys, columns)
        key_cells = table.drop("row", *map(str, columns))
        for key in key_cells:
            refuse_impossible_dates(key, self.sheet.locator(table["row"]))
        where = partial(_describe_row, key_cells)
        for key in key_cells:
            row = key.is_null().index_of(True)
            if row is not None:
                raise SynthError(f"a row has no {key.name}: {where(row)}")

        numbers = [read_signed_numbers(table[str(column)], self.sheet.separator, where) for column in columns]
        paths = _as_numbers(table["path"])
        if paths.has_nulls():
            paths = table["path"]
        steps = _as_numbers(table["step"])
        if steps.has_nulls():
            steps = read_dates(table["step"], None, where)
            row = steps.is_null().index_of(True)
            if row is not None:
                raise SynthError(f"{where(row)}: the step is neither a number nor a date")
        return key_cells.with_columns(*numbers, path=paths, step=steps)

    def _chosen_rows(self, keys: dict[str, int], columns: list[int]) -> pl.DataFrame:
        """The cells of all paths; or, of a file with over `MAX_VALUES`, those of some, from a second reading."""
        blocks = []
        block_sizes = []
        values = 0
        for block in self._blocks(keys, columns):
            sizes = block.group_by("path").len().collect(engine="streaming")
            block_sizes.append(sizes)
            values += int(sizes["len"].sum()) * len(columns)
            blocks.append(block)
            if values > MAX_VALUES:
                blocks.clear()
        if not values:
            raise SynthError("has no rows")

        paths = pl.concat(block_sizes)["path"].unique().sort()
        chosen = _choose_paths(len(paths), values, self.notes)
        if len(chosen) < len(paths):
            is_chosen = pl.col("path").is_in(paths.gather(chosen).implode())
            chosen_blocks = (block.filter(is_chosen) for block in self._blocks(keys, columns))
            blocks = [block.collect(engine="streaming").lazy() for block in chosen_blocks]
        return pl.concat(blocks).collect(engine="streaming")

    def _blocks(self, keys: dict[str, int], columns: list[int]) -> Iterator[pl.LazyFrame]:
        """The rows that are not empty: "row", the keys, stripped, and `columns`. Without paths, all are on path 0."""
        needed = [str(column) for column in {*keys.values(), *columns}]
        key_cells = {"path": pl.lit(0)} | {key: pl.col(str(column)) for key, column in keys.items()}
        for block in self.sheet.blocks(needed, self.first_row, len(self.names)):
            rows = block.select("row", *map(str, columns), **key_cells)
            rows = rows.with_columns(_stripped(pl.selectors.by_name(*key_cells)))
            if not self.sheet.separator:
                yield _without_empty_rows(rows)
                continue
            self.sheet.refuse_long_rows(block.select("row", OVERFLOW).collect())
            cells = rows.collect()
            # Stripping every number is slow, and only a row without a step can be empty.
            yield _without_empty_rows(cells.lazy()) if cells["step"].has_nulls() else cells.lazy()


def _stripped(columns: pl.selectors.Selector) -> pl.Expr:
    """Those of the columns that are text, without padding; null where nothing is left."""
    return (columns & pl.selectors.string()).str.strip_chars().replace("", None)


def _without_empty_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    rows = rows.with_columns(_stripped(pl.selectors.all()))
    return rows.filter(pl.any_horizontal(pl.exclude("row", "path").is_not_null()))


def _describe_row(keys: pl.DataFrame, row: int) -> str:
    """Such as "path 0, step 2, symbol KO"."""
    return ", ".join(f"{key} {value}" for key, value in keys.row(int(row), named=True).items())


def _as_numbers(keys: pl.Series) -> pl.Series:
    """Integers if all are whole, and else floats; null where a key is no number."""
    numbers = keys.cast(pl.String).cast(pl.Float64, strict=False)
    if not numbers.has_nulls() and (numbers % 1 == 0).all():
        return numbers.cast(pl.Int64)
    return numbers


def _pivot(table: pl.DataFrame, values: str) -> pl.DataFrame:
    """A long table as a wide one: path, step, and a column for each symbol."""
    written = table["symbol"].cast(pl.String)
    table = table.with_columns(symbol=written.replace({name: symbol(name) for name in written.unique()}))
    if table.n_unique(["path", "step"]) * table["symbol"].n_unique() > MAX_GRID:
        raise SynthError("its symbols do not share their paths and steps")
    try:
        return table.pivot("symbol", index=["path", "step"], values=values)
    except pl.exceptions.ComputeError:  # as for two values in one cell
        _refuse_repeats(table.select("path", "step", "symbol"))
        raise


def _refuse_repeats(keys: pl.DataFrame) -> None:
    """Names the first row whose keys another has too. It is slow, so callers look for a quicker sign first."""
    row = keys.is_duplicated().index_of(True)
    if row is not None:
        raise SynthError(f"has two rows for {_describe_row(keys, row)}; a column named path tells paths apart")


def _stack(keys: pl.DataFrame, numbers: pl.DataFrame, counted: bool) -> np.ndarray:
    """The rows in order, as [paths, steps, assets]. Steps that are `counted` may skip none, as dates do."""
    order = keys.select(pl.arg_sort_by("path", "step")).to_series()
    ordered = keys[order]
    same_as_previous = pl.all_horizontal(pl.all() == pl.all().shift())
    if ordered.select(same_as_previous.any()).item():
        _refuse_repeats(keys)
    runs = ordered["path"].rle().struct.unnest()
    paths, lengths = runs["value"], runs["len"]
    other = (lengths != lengths[0]).index_of(True)
    if other is not None:
        found = f"path {paths[0]} has {lengths[0]} and path {paths[other]} has {lengths[other]}"
        raise SynthError(f"its paths differ in their number of steps: {found}")
    _refuse_gaps(ordered["step"].to_numpy().reshape(len(paths), -1), paths, counted)
    return numbers[order].to_numpy().reshape(len(paths), -1, numbers.width)


def _refuse_gaps(steps: np.ndarray, paths: pl.Series, counted: bool) -> None:
    """Steps [paths, steps] must be one day apart, or a weekend if they are dates."""
    if counted and steps.dtype.kind == "i":
        gaps = np.argwhere(np.diff(steps) != 1)
        if len(gaps):
            path, step = gaps[0]
            raise SynthError(f"path {paths[int(path)]} lacks step {steps[path, step] + 1}; a step is one day")
    if steps.dtype.kind == "M" and steps.shape[1] > 2:
        shortest = np.diff(steps).min().astype(int)
        if shortest > LONG_WEEKEND:
            raise SynthError(f"its dates are {shortest} or more days apart; a step is one day")


def _select_symbols(content: _Content, symbols: Sequence[str], notes: list[str]) -> _Content:
    """Those of `symbols` that the file holds, in their order."""
    shared = [name for name in symbols if name in content.symbols]
    if not shared:
        raise SynthError(f"none of its symbols ({some(content.symbols)}) is among the project's ({some(symbols)})")
    if absent := [name for name in symbols if name not in content.symbols]:
        notes.append(f"The file lacks {some(absent)}, so the scores cover {some(shared)} alone.")
    if extra := [name for name in content.symbols if name not in symbols]:
        notes.append(f"Left out, since the project has no prices for them: {some(extra)}.")
    columns = [content.symbols.index(name) for name in shared]
    return _Content(content.numbers[..., columns], shared, content.kind)


def _log_returns(content: _Content, notes: list[str]) -> np.ndarray:
    numbers, kind = content.numbers, content.kind
    if np.isnan(numbers[:, 0]).all() and numbers.shape[1] > 1:  # the row of the starting prices has no returns
        numbers = numbers[:, 1:]
    if not kind:
        kind = "price" if (numbers > PRICE_LEVEL).mean() > 0.5 else "log_return"
        notes.append(f"The numbers were taken to be {KINDS[kind].words}; --values says otherwise.")

    bad = np.argwhere(~(np.isfinite(numbers) & (numbers > KINDS[kind].floor)))
    if len(bad):
        path, step, asset = bad[0]
        raise SynthError(
            f"{len(bad):,} of its {KINDS[kind].words} are missing or impossible; "
            f"the first is {numbers[path, step, asset]}, "
            f"for {content.symbols[asset]} on day {step + 1} of its path number {path + 1}"
        )
    if kind == "log_return":
        return numbers
    if kind == "simple_return":
        return np.log1p(numbers)
    notes.append("Each path's first price is its start, so it gives one return fewer than it has prices.")
    return np.diff(np.log(numbers), axis=1)
