"""Scenarios that were made elsewhere, read as log returns [paths, horizon, assets]."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from synth_models.data.price_files import names
from synth_models.data.price_files.dates import read_dates
from synth_models.data.price_files.numbers import read_numbers
from synth_models.data.settings import symbol
from synth_models.errors import SynthError, unknown
from synth_models.wording import count, first_line, some

MAX_VALUES = 10**7  # of a larger file, paths are chosen at random: the scorecard reads fewer still
MAX_TITLE_ROWS = 20
LONGEST_WEEKEND = 4  # days from one close to the next
SEPARATORS = ",;\t|"

PATH = ("path", "pathid", "scenario", "scenarioid", "simulation", "sim", "sample", "trial")
STEP = ("step", "timestep", "t")
KINDS = {"log_return": ("logreturn", "logreturns", "logret"), "simple_return": ("simplereturn",), "price": names.PRICE}
UNCLEAR = ("return", "returns", "ret", "value")
WORDS = {"log_return": "log returns", "simple_return": "simple returns", "price": "prices"}
LAYOUTS = "path, step, symbol and log_return or price; or path, step and a column for each symbol"


@dataclass(frozen=True, eq=False)
class Scenarios:
    paths: np.ndarray
    symbols: tuple[str, ...]  # those of the real data that the file holds, in the real data's order
    notes: list[str]


def read_scenarios(
    path: Path, symbols: Sequence[str], values: str | None = None, columns: Sequence[str] | None = None
) -> Scenarios:
    """Read a long or wide table (Parquet or CSV) or a .npy array, and match its assets to `symbols` by name.

    `values` says what the numbers are, where the file does not. `columns` names the last axis of an array.
    """
    if values is not None and values not in KINDS:
        raise unknown("kind of values", values, KINDS)
    with path.open("rb") as file:
        magic = file.read(6)
    try:
        notes: list[str] = []
        if magic == b"\x93NUMPY":
            numbers, held = _array(path, [symbol(name) for name in columns or symbols], notes)
        elif columns:
            raise SynthError("a table names its own symbols, so leave out --symbols")
        else:
            cells, separator = (pl.scan_parquet(path, glob=False), "") if magic[:4] == b"PAR1" else _text(path, symbols)
            numbers, held, values = _Table(cells, separator, symbols, notes).read(values)
        if not (shared := tuple(name for name in symbols if name in held)):
            raise SynthError(f"none of its symbols ({some(held)}) is among the project's ({some(symbols)})")
        if absent := [name for name in symbols if name not in held]:
            notes.append(f"The file lacks {some(absent)}, so the scores cover {some(shared)} alone.")
        if extra := [name for name in held if name not in symbols]:
            notes.append(f"Left out, since the project has no prices for them: {some(extra)}.")
        paths = _log_returns(numbers[..., [held.index(name) for name in shared]], shared, values, notes)
        return Scenarios(paths, shared, notes)
    except SynthError as error:
        raise SynthError(f"{path}: {error}") from None
    except (ValueError, csv.Error, pl.exceptions.PolarsError) as error:
        raise SynthError(f"{path}: cannot be read as Parquet, UTF-8 CSV or .npy ({first_line(error)})") from None


def _array(path: Path, held: list[str], notes: list[str]) -> tuple[np.ndarray, list[str]]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    array = array[..., None] if array.ndim == 2 and len(held) == 1 else array
    if array.ndim != 3 or array.shape[2] != len(held) or array.dtype.kind not in "fiu" or not array.size:
        raise SynthError(
            f"holds {array.dtype} shaped {list(array.shape)}, not numbers shaped [paths, horizon, "
            f"{count(len(held), 'asset')}]; --symbols names other assets than {some(held)}"
        )
    if len(set(held)) < len(held):
        raise SynthError("--symbols names an asset twice")
    notes.append(f"An array has no names, so its assets were taken to be {some(held)}, in this order.")
    return array[_chosen(len(array), array.size, notes)].astype(np.float64), held


def _chosen(paths: int, values: int, notes: list[str]) -> np.ndarray:
    """The numbers of the paths to read."""
    if values <= MAX_VALUES:
        return np.arange(paths)
    if not (kept := MAX_VALUES * paths // values):
        raise SynthError(f"one path holds {values // paths:,} values; the limit is {MAX_VALUES:,}")
    notes.append(f"Read {kept:,} of the {paths:,} paths, chosen at random.")
    return np.sort(np.random.default_rng(0).choice(paths, kept, replace=False))


def _text(path: Path, symbols: Sequence[str]) -> tuple[pl.LazyFrame, str]:
    """The header is the first row that names two known columns, under whichever separator."""
    known = {*PATH, *STEP, *names.DATE, *names.SYMBOL, *map(names.key, symbols)}
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, MAX_TITLE_ROWS))
    for row, line in enumerate(lines):
        end = "\r" if line.endswith("\r") else "\n"
        for mark in SEPARATORS:
            header = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
            if sum(names.key(name) in known for name in header) > 1:
                cells = pl.scan_csv(path, separator=mark, eol_char=end, skip_lines=row, infer_schema=False, glob=False)
                return cells, mark
    raise SynthError(f"no header was found; it needs the columns {LAYOUTS}")


@dataclass(eq=False)
class _Table:
    cells: pl.LazyFrame
    separator: str
    symbols: Sequence[str]
    notes: list[str]

    def read(self, kind: str | None) -> tuple[np.ndarray, list[str], str | None]:
        """The numbers [paths, steps, assets], the assets, and what the numbers are if that is known."""
        path, step, named = self._find(PATH), self._find(STEP) or self._find(names.DATE), self._find(names.SYMBOL)
        if not step:
            raise SynthError(f"has no column step or date; it needs {LAYOUTS}")
        if named:
            column, kind = self._values(kind)
            columns = [column]
        else:
            columns = [name for name in self._names if symbol(name.removesuffix("_duplicated_0")) in self.symbols]
            if not columns:
                raise SynthError(f"has no column symbol, nor any of {some(self.symbols)}; it needs {LAYOUTS}")
            if len({symbol(name.removesuffix("_duplicated_0")) for name in columns}) < len(columns):
                raise SynthError(f"has two columns for one symbol, among {some(columns)}")
            if others := [name for name in self._names if name not in (path, step, *columns)]:
                self.notes.append(f"These columns were not read: {some(map(repr, others))}.")
        keys = {"path": pl.col(path) if path else pl.lit(0), "step": pl.col(step)}
        table = self._collect(keys | ({"symbol": pl.col(named)} if named else {}), columns)
        table = _widen(table) if named else table.rename({str(i): symbol(name) for i, name in enumerate(columns)})
        wide = table.drop("path", "step")
        return _stack(table.select("path", "step"), wide, counted=bool(self._find(STEP))), wide.columns, kind

    @property
    def _names(self) -> list[str]:
        return self.cells.collect_schema().names()

    def _find(self, known: tuple[str, ...]) -> str | None:
        """The column with the best of these names. One that is named as a symbol holds that symbol."""
        ranks = {name: names.rank(name, known) for name in self._names if name.strip() not in self.symbols}
        return min((name for name in ranks if ranks[name] is not None), key=lambda name: ranks[name] or 0, default=None)

    def _values(self, kind: str | None) -> tuple[str, str]:
        for candidate in [kind] if kind else KINDS:
            if column := self._find(KINDS[candidate]):
                return column, candidate
        if not (column := self._find(UNCLEAR)):
            raise SynthError(f"has no column {kind or 'log_return or price'}; its columns are {some(self._names)}")
        if not kind:
            raise SynthError(f"say what the column {column!r} holds with --values: {', '.join(KINDS)}")
        return column, kind

    def _collect(self, keys: dict[str, pl.Expr], columns: list[str]) -> pl.DataFrame:
        """The keys, ready to sort by, and the columns as floats named "0", "1", ..."""
        cells = self.cells.select(**keys, **{str(index): pl.col(name) for index, name in enumerate(columns)})
        cells = cells.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
        cells = cells.filter(pl.any_horizontal(pl.exclude("path").is_not_null()))
        sizes = cells.group_by("path").len().sort("path").collect(engine="streaming")
        if sizes.is_empty():
            raise SynthError("has no rows")
        chosen = _chosen(len(sizes), int(sizes["len"].sum()) * len(columns), self.notes)
        if len(chosen) < len(sizes):
            cells = cells.filter(pl.col("path").is_in(sizes["path"].gather(chosen).implode()))
        table = cells.collect(engine="streaming")

        def where(row: int) -> str:
            return ", ".join(f"{key} {table[key][int(row)]}" for key in keys)

        for key in keys:
            if (row := table[key].is_null().index_of(True)) is not None:
                raise SynthError(f"a row has no {key}: {where(row)}")
        numbers = [_numbers(cells, self.separator, where) for cells in table.drop(*keys)]
        paths, steps = (table[key].cast(pl.String).cast(pl.Float64, strict=False) for key in ("path", "step"))
        if steps.has_nulls():
            steps = read_dates(table["step"], None, where)
            if (row := steps.is_null().index_of(True)) is not None:
                raise SynthError(f"{where(row)}: the step is neither a number nor a date")
        return table.with_columns(
            *numbers, path=table["path"] if paths.has_nulls() else _whole(paths), step=_whole(steps)
        )


def _numbers(cells: pl.Series, separator: str, where: Callable[[int], str]) -> pl.Series:
    """Read as prices are, and with the percent signs of a spreadsheet's returns."""
    percent = cells.str.ends_with("%").fill_null(False) if cells.dtype == pl.String else pl.Series([False])
    try:
        numbers = read_numbers(cells.str.strip_suffix("%") if percent.any() else cells, None, separator, where)
    except SynthError as error:
        raise SynthError(str(error).replace("a price; correct it, or empty the cell", "a number")) from None
    return numbers / (1 + 99 * percent.cast(pl.Float64))


def _whole(keys: pl.Series) -> pl.Series:
    return keys.cast(pl.Int64) if keys.dtype.is_float() and (keys % 1 == 0).all() else keys


def _widen(table: pl.DataFrame) -> pl.DataFrame:
    spelled = table["symbol"].cast(pl.String)
    table = table.with_columns(symbol=spelled.replace({name: symbol(name) for name in spelled.unique()}))
    _refuse_repeats(table.select("path", "step", "symbol"))
    if table.n_unique(["path", "step"]) * table["symbol"].n_unique() > 10 * MAX_VALUES:
        raise SynthError("its symbols do not share their paths and steps")
    return table.pivot("symbol", index=["path", "step"], values="0")


def _refuse_repeats(keys: pl.DataFrame) -> None:
    if (row := keys.is_duplicated().index_of(True)) is not None:
        found = ", ".join(f"{key} {value}" for key, value in keys.row(row, named=True).items())
        raise SynthError(f"has two rows for {found}; a column named path tells paths apart")


def _stack(keys: pl.DataFrame, numbers: pl.DataFrame, counted: bool) -> np.ndarray:
    """The rows in order, as [paths, steps, assets]. Steps that are `counted` may skip none, as dates do."""
    _refuse_repeats(keys)
    order = keys.select(pl.arg_sort_by("path", "step")).to_series()
    keys, lengths = keys[order], keys["path"].sort().rle().struct.unnest()
    if (other := (lengths["len"] != lengths["len"][0]).index_of(True)) is not None:
        found = " and ".join(f"path {lengths['value'][row]} has {lengths['len'][row]}" for row in (0, other))
        raise SynthError(f"its paths differ in their number of steps: {found}")
    steps = keys["step"].to_numpy().reshape(len(lengths), -1)
    if counted and steps.dtype.kind == "i" and len(gaps := np.argwhere(np.diff(steps) != 1)):
        path, step = gaps[0]
        raise SynthError(f"path {lengths['value'][int(path)]} lacks step {steps[path, step] + 1}; a step is one day")
    if steps.dtype.kind == "M" and steps.shape[1] > 2 and (gap := np.diff(steps).min().astype(int)) > LONGEST_WEEKEND:
        raise SynthError(f"its dates are {gap} or more days apart; a step is one day")
    return numbers[order].to_numpy().reshape(len(lengths), -1, numbers.width)


def _log_returns(numbers: np.ndarray, symbols: Sequence[str], kind: str | None, notes: list[str]) -> np.ndarray:
    if np.isnan(numbers[:, 0]).all() and numbers.shape[1] > 1:  # the row of the starting prices has no returns
        numbers = numbers[:, 1:]
    if not kind:
        kind = "price" if (numbers > 0.5).mean() > 0.5 else "log_return"
        notes.append(f"The numbers were taken to be {WORDS[kind]}; --values says otherwise.")
    floor = {"log_return": -np.inf, "simple_return": -1, "price": 0}[kind]
    if len(bad := np.argwhere(~(np.isfinite(numbers) & (numbers > floor)))):
        path, step, asset = bad[0]
        raise SynthError(
            f"{len(bad):,} of its {WORDS[kind]} are missing or impossible; the first is {numbers[path, step, asset]}, "
            f"for {symbols[asset]} on day {step + 1} of its path number {path + 1}"
        )
    if kind != "price":
        return numbers if kind == "log_return" else np.log1p(numbers)
    notes.append("Each path's first price is its start, so it gives one return fewer than it has prices.")
    return np.diff(np.log(numbers), axis=1)
