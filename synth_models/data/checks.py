"""Checks that stop prices from giving a wrong result. Each takes the long table, sorted by symbol and day."""

import json
from collections.abc import Collection

import polars as pl

from synth_models.data.panel import LONG_WEEKEND, MAX_GAP
from synth_models.errors import SynthError
from synth_models.wording import count, option, some

# A one-day move by this factor, up or down, must be accepted by name. Lower, it would stop more real crashes; higher,
# it would pass a 2:1 split on a day when the stock rose.
MOVE_FACTOR = 1.8
ROUNDING = 1e-9  # so that a move of exactly that factor counts, whichever way its ratio is rounded
SPLIT_RATIOS = (*range(2, 11), 15, 20, 25, 30, 50)
UNIT_RATIOS = (100, 1000)
RATIO_TOLERANCE = 0.06  # the day's own move, by which a factor may differ from the ratio that it is likened to
STALE_DAYS = 5  # of one price in a row, that get a note; a thinly traded stock has shorter runs by chance
# With more prices than both of these not positive, the table is taken to hold returns.
MAX_BAD_SHARE = 0.25
MAX_BAD_PRICES = 10
FEW_ROWS = 20  # up to which a weekend and a holiday can be most of a symbol's steps

DAY = pl.col("timestamp")
SYMBOL = pl.col("symbol")
PRICE = pl.col("adj_close")
# Days since the symbol's previous row; null in its first.
STEP = pl.when(SYMBOL.shift() == SYMBOL).then(DAY.cast(pl.Int32).diff())


def check_prices(table: pl.DataFrame, accepted: Collection[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    """One row per symbol and day, and notes on what was dropped or looks suspect; or an error.

    `accepted` are the large moves that really happened, each as "SYMBOL YYYY-MM-DD".
    """
    _refuse_non_positive(table)
    single = _without_repeats(table)
    _refuse_sparse(single)
    _refuse_moves(single, accepted)
    notes = []
    if len(single) < len(table):
        notes.append(f"dropped {count(len(table) - len(single), 'repeated row')}")
    return single, notes + _stale_runs(single)


def _refuse_non_positive(table: pl.DataFrame) -> None:
    bad = table.filter((PRICE <= 0) | PRICE.is_infinite())
    if len(bad) > max(MAX_BAD_SHARE * len(table), MAX_BAD_PRICES):
        raise SynthError(
            f"prices must be positive, and {len(bad):,} of {len(table):,} are not, from {bad['symbol'][0]} on "
            f"{bad['timestamp'][0]}: if these are returns, give prices instead, or their {option('sheet')}"
        )
    if len(bad):
        found = some((f"{name} on {day} is {price:g}" for day, name, price in bad.iter_rows()), 50)
        raise SynthError(f"prices must be positive and finite: {found}; correct each, or empty its cell")


def _without_repeats(table: pl.DataFrame) -> pl.DataFrame:
    """Rows that repeat a symbol and day are dropped, if they repeat its price too."""
    same_day = STEP.eq_missing(0)
    if not table.select(same_day.any()).item():
        return table
    other_price = PRICE.diff() != 0
    if table.select((same_day & other_price).any()).item():
        raise _conflict_error(table)
    return table.filter(~same_day)


def _conflict_error(table: pl.DataFrame) -> SynthError:
    """For several prices on one day. More than two on most days are intraday prices, or several assets."""
    days = table.group_by(SYMBOL, DAY).agg(PRICE.unique().sort()).sort(SYMBOL, DAY)
    conflicts = days.filter(PRICE.list.len() > 1)
    on_most_days = len(conflicts) > len(days) / 2
    if on_most_days and conflicts.select(PRICE.list.len().median()).item() > 2:
        name, day, prices = conflicts.row(0)
        return SynthError(
            f"the prices are not daily: {name} has {len(prices)} on {day}. Give one close a day, or, if these "
            f"rows are different assets, name their column with {option('symbol_column')}"
        )
    descriptions = (
        f"{name} on {day} has {'two' if len(prices) == 2 else len(prices)} prices ({some(prices, 3)})"
        for name, day, prices in conflicts.iter_rows()
    )
    found = some(descriptions, most=3 if on_most_days else 50)
    return SynthError(
        f"conflicting duplicates: {found}. Keep one price per symbol and day, or, if these are different series, "
        f"set {option('symbol_column')} or {option('sheet')}"
    )


def _refuse_sparse(table: pl.DataFrame) -> None:
    """Weekly and monthly prices show in the median step from one row to the next."""
    steps = table.select(SYMBOL, step=STEP).group_by(SYMBOL).agg(pl.col("step").median(), pl.len())
    longest_allowed = pl.when(pl.col("len") > FEW_ROWS).then(1).otherwise(LONG_WEEKEND)
    sparse = steps.filter(pl.col("step") > longest_allowed).sort(SYMBOL)
    if len(sparse):
        found = some(f"{name} has one every {step:g} days" for name, step, _ in sparse.iter_rows())
        raise SynthError(
            f"the prices are not daily: {found}. Give daily closes, or leave symbols out with {option('exclude')}"
        )


def _refuse_moves(table: pl.DataFrame, accepted: Collection[str]) -> None:
    ratio = PRICE / PRICE.shift()
    is_large = pl.max_horizontal(ratio, 1 / ratio) >= MOVE_FACTOR - ROUNDING
    large = table.with_columns(before=PRICE.shift()).filter(STEP <= MAX_GAP, is_large)
    moves = {f"{name} {day}": (before, after) for day, name, after, before in large.iter_rows()}
    doubtful = sorted(moves.keys() - set(accepted))
    if doubtful:
        found = some((f"{move} ({_describe_move(*moves[move])})" for move in doubtful), 20)
        raise SynthError(
            f"one-day moves by a factor of {MOVE_FACTOR} or more: {found}. Correct the prices, or accept the real "
            f"moves with --accept-moves or this line under [data] in synth.toml: "
            f"accept_moves = {json.dumps(sorted({*accepted, *doubtful}), ensure_ascii=False)}"
        )


def _describe_move(before: float, after: float) -> str:
    """A move, with the fault that it looks like.

    >>> _describe_move(98.0, 48.5)
    '98 to 48.5, like a 2:1 split'
    """
    factor = max(before / after, after / before)
    near = [ratio for ratio in SPLIT_RATIOS + UNIT_RATIOS if abs(factor / ratio - 1) < RATIO_TOLERANCE]
    ratio = min(near, key=lambda ratio: abs(factor - ratio), default=None)
    if ratio is None:
        cause = f"a factor of {factor:.3g}"
    elif ratio in UNIT_RATIOS:
        cause = f"a factor of {ratio}, like a change of unit"
    elif after < before:
        cause = f"like a {ratio}:1 split"
    else:
        cause = f"like a 1:{ratio} reverse split"
    return f"{before:g} to {after:g}, {cause}"


def _stale_runs(table: pl.DataFrame) -> list[str]:
    """A note on the runs of one price, if there are any, with each symbol's longest."""
    run_starts = table.with_row_index("row").filter(STEP.is_null() | (PRICE.diff() != 0))
    next_start = pl.col("row").shift(-1, fill_value=len(table))
    runs = run_starts.with_columns(days=next_start - pl.col("row"))
    stale = runs.filter(pl.col("days") >= STALE_DAYS).sort("days", descending=True, maintain_order=True)
    if stale.is_empty():
        return []
    longest = stale.unique("symbol", keep="first", maintain_order=True).select(SYMBOL, "days", DAY)
    found = some(f"{name} ({days} days from {day})" for name, days, day in longest.iter_rows())
    return [f"kept {count(len(stale), 'stale run')} of one price on {STALE_DAYS} or more days; the longest: {found}"]
