"""Checks that stop prices from giving a wrong result. Each takes the long table, sorted by symbol and day."""

import json
from collections.abc import Collection

import polars as pl

from synth_models.data.panel import MAX_GAP
from synth_models.data.settings import option
from synth_models.errors import SynthError
from synth_models.wording import count, some

MOVE_FACTOR = 1.8
STALE_DAYS = 5

DAY, SYMBOL, PRICE = pl.col("timestamp"), pl.col("symbol"), pl.col("adj_close")
# Days since the symbol's previous row; null in its first.
STEP = pl.when(SYMBOL.shift() == SYMBOL).then(DAY.cast(pl.Int32).diff())


def check_prices(table: pl.DataFrame, accepted: Collection[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    """One row per symbol and day, and notes on what was dropped or looks suspect; or an error."""
    _refuse_non_positive(table)
    single = _without_repeats(table)
    notes = [f"dropped {count(repeats, 'repeated row')}"] if (repeats := len(table) - len(single)) else []
    _refuse_sparse(single)
    _refuse_moves(single, accepted)
    return single, notes + _stale_runs(single)


def _refuse_non_positive(table: pl.DataFrame) -> None:
    bad = table.filter((PRICE <= 0) | PRICE.is_infinite())
    if len(bad) > max(len(table) / 4, 10):
        raise SynthError(
            f"prices must be positive, and {len(bad):,} of {len(table):,} are not, from {bad['symbol'][0]} on "
            f"{bad['timestamp'][0]}: if these are returns, give prices instead, or their {option('sheet')}"
        )
    if len(bad):
        found = some((f"{name} on {day} is {price:g}" for day, name, price in bad.iter_rows()), 50)
        raise SynthError(f"prices must be positive and finite: {found}; correct each, or empty its cell")


def _without_repeats(table: pl.DataFrame) -> pl.DataFrame:
    again = STEP.eq_missing(0)
    if not table.select(again.any()).item():
        return table
    if table.select((again & (PRICE.diff() != 0)).any()).item():
        days = table.group_by(SYMBOL, DAY).agg(PRICE.unique().sort()).sort(SYMBOL, DAY)
        clashes = days.filter(PRICE.list.len() > 1)
        name, day, prices = clashes.row(0)
        throughout = len(clashes) > len(days) / 2
        if throughout and clashes.select(PRICE.list.len().median()).item() > 2:
            raise SynthError(
                f"the prices are not daily: {name} has {len(prices)} on {day}. Give one close a day, or, if these "
                f"rows are different assets, name their column with {option('symbol_column')}"
            )
        found = some(
            (
                f"{name} on {day} has {'two' if len(prices) == 2 else len(prices)} prices ({some(prices, 3)})"
                for name, day, prices in clashes.iter_rows()
            ),
            3 if throughout else 50,
        )
        raise SynthError(
            f"conflicting duplicates: {found}. Keep one price per symbol and day, or, if these are different series, "
            f"set {option('symbol_column')} or {option('sheet')}"
        )
    return table.filter(~again)


def _refuse_sparse(table: pl.DataFrame) -> None:
    steps = table.select(SYMBOL, step=STEP).group_by(SYMBOL).agg(pl.col("step").median(), pl.len())
    # In a handful of rows, a weekend and a holiday can be most of the steps.
    sparse = steps.filter(pl.col("step") > pl.when(pl.col("len") > 20).then(1).otherwise(4)).sort(SYMBOL)
    if len(sparse):
        found = some(f"{name} has one every {step:g} days" for name, step, _ in sparse.iter_rows())
        raise SynthError(
            f"the prices are not daily: {found}. Give daily closes, or leave symbols out with {option('exclude')}"
        )


def _refuse_moves(table: pl.DataFrame, accepted: Collection[str]) -> None:
    ratio = PRICE / PRICE.shift()
    large = table.with_columns(before=PRICE.shift()).filter(
        STEP <= MAX_GAP, pl.max_horizontal(ratio, 1 / ratio) >= MOVE_FACTOR - 1e-9
    )
    moves = {f"{name} {day}": (before, after) for day, name, after, before in large.iter_rows()}
    if doubtful := sorted(moves.keys() - set(accepted)):
        found = some((f"{move} ({_explain(*moves[move])})" for move in doubtful), 20)
        raise SynthError(
            f"one-day moves by a factor of {MOVE_FACTOR} or more: {found}. Correct the prices, or accept the real "
            f"moves with --accept-moves or this line under [data] in synth.toml: "
            f"accept_moves = {json.dumps(sorted({*accepted, *doubtful}), ensure_ascii=False)}"
        )


def _explain(before: float, after: float) -> str:
    """
    >>> _explain(98.0, 48.5)
    '98 to 48.5, like a 2:1 split'
    """
    factor = max(before / after, after / before)
    near = [whole for whole in (*range(2, 11), 15, 20, 25, 30, 50, 100, 1000) if abs(factor / whole - 1) < 0.06]
    whole = min(near, key=lambda whole: abs(factor - whole), default=None)
    if whole is None:
        cause = f"a factor of {factor:.3g}"
    elif whole >= 100:
        cause = f"a factor of {whole}, like a change of unit"
    else:
        cause = f"like a {whole}:1 split" if after < before else f"like a 1:{whole} reverse split"
    return f"{before:g} to {after:g}, {cause}"


def _stale_runs(table: pl.DataFrame) -> list[str]:
    starts = table.with_row_index("row").filter(STEP.is_null() | (PRICE.diff() != 0))
    runs = starts.with_columns(days=pl.col("row").shift(-1, fill_value=len(table)) - pl.col("row"))
    stale = runs.filter(pl.col("days") >= STALE_DAYS).sort("days", descending=True, maintain_order=True)
    longest = stale.unique("symbol", keep="first", maintain_order=True).select(SYMBOL, "days", DAY)
    found = some(f"{name} ({days} days from {day})" for name, days, day in longest.iter_rows())
    note = f"kept {count(len(stale), 'stale run')} of one price on {STALE_DAYS} or more days; the longest: {found}"
    return [note] if len(stale) else []
