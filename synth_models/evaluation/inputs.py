"""What the scorecard accepts, and the windows that it cuts from paths."""

import math
from typing import Any

import numpy as np

from synth_models.data.returns import as_matrix
from synth_models.errors import SynthError

Symbols = tuple[str, ...] | None

# The least that is scored. With less, the scores would be mostly noise.
MIN_TRAIN = 100  # days
MIN_HOLDOUT = 20  # days
MIN_PATH_DAYS = 100  # in all the paths together
MIN_WINDOWS = 8  # fewer paths are cut up to give this many

# The most that is scored. More would cost time and memory, and lower the noise by little.
MAX_REAL_VALUES = 10**7  # days x assets, in each period
MAX_SCORED_DAYS = 400_000  # in all the windows together
MAX_SCORED_VALUES = 2**24  # those days x assets

MAX_WINDOW = 60
"""Days. Longer windows show slower dynamics, and the training period holds fewer of them to compare with."""
MIN_TRAINING_WINDOWS = 4
"""A window is short enough for the training period to hold this many, end to end."""
MAX_DEVIATIONS = 1e6
"""The largest move, in training standard deviations, that is scored as a bad return and not refused as no return."""
LEAST_PRICE_LEVEL = 0.5
"""Positive values with a higher mean are prices: as a log return, it would be a gain of 65% every day."""
MAX_SEED = 2**32 - 1


def real_returns(train: Any, holdout: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both periods as checked log returns [days, assets], with the holdout's columns in the order of training."""
    train, symbols = training_returns(train)
    holdout, holdout_symbols = _period(holdout, "holdout", MIN_HOLDOUT)
    if symbols and holdout_symbols:
        absent = [symbol for symbol in symbols if symbol not in holdout_symbols]
        if absent:
            raise SynthError(f"the holdout lacks {', '.join(absent)}")
        holdout = holdout[:, [holdout_symbols.index(symbol) for symbol in symbols]]
    if holdout.shape[1] != train.shape[1]:
        raise SynthError(f"the holdout has {holdout.shape[1]} assets, and the training returns have {train.shape[1]}")
    if _overlap(train, holdout):
        raise SynthError("the holdout repeats training days: pass the days that follow the training period")
    return train, holdout


def training_returns(train: Any) -> tuple[np.ndarray, Symbols]:
    """The checked log returns [days, assets] of the training period, and the assets' names if they have any."""
    rows, symbols = _period(train, "training", MIN_TRAIN)
    constant_columns = np.flatnonzero(np.ptp(rows, axis=0) == 0)
    if len(constant_columns):
        column = constant_columns[0]
        name = symbols[column] if symbols else f"column {column}"
        raise SynthError(f"the training returns of {name} never vary: leave them out")
    return rows, symbols


def synthetic_windows(paths: Any, train: np.ndarray, seed: int) -> np.ndarray:
    """The windows [windows, days, assets] that are scored, in float64, from paths [paths, horizon, assets].

    Each path is cut into windows of equal length. Of too many windows, a sample is drawn with `seed`.
    """
    _check_seed(seed)
    assets = train.shape[1]
    paths = _checked_paths(paths, assets)
    count, horizon, _ = paths.shape

    longest_window = min(MAX_WINDOW, len(train) // MIN_TRAINING_WINDOWS)
    per_path = max(math.ceil(horizon / longest_window), math.ceil(MIN_WINDOWS / count))
    days = horizon // per_path
    by_path = paths[:, : per_path * days].reshape(count, per_path, days, assets)

    most_windows = min(MAX_SCORED_DAYS, MAX_SCORED_VALUES // assets) // days
    chosen = np.arange(count * per_path)
    if len(chosen) > most_windows:
        chosen = np.random.default_rng(seed).choice(len(chosen), most_windows, replace=False)
    windows = by_path[chosen // per_path, chosen % per_path].astype(np.float64, copy=False)

    _refuse_prices(windows.reshape(-1, assets), "paths")
    largest_moves = np.abs(windows).max((0, 1))
    if (largest_moves > MAX_DEVIATIONS * train.std(0)).any():
        raise SynthError(f"paths hold moves of over {MAX_DEVIATIONS:,.0f} standard deviations, so they are not returns")
    return windows


def _overlap(train: np.ndarray, holdout: np.ndarray) -> bool:
    """Whether the first or the last days of the holdout are, bit for bit, a run of training days."""
    training_bytes = train.tobytes()
    ends = holdout[:MIN_HOLDOUT], holdout[-MIN_HOLDOUT:]
    return any(days.tobytes() in training_bytes for days in ends)


def _check_seed(seed: object) -> None:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= int(seed) <= MAX_SEED:
        raise SynthError(f"seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}")


def _period(returns: Any, name: str, least_days: int) -> tuple[np.ndarray, Symbols]:
    rows, symbols = as_matrix(returns, f"the {name} returns")
    if len(rows) < least_days:
        raise SynthError(f"the scorecard needs at least {least_days} days of {name} returns, not {len(rows)}")
    if rows.size > MAX_REAL_VALUES:
        raise SynthError(f"the {name} returns hold {rows.size:,} values; the scorecard's limit is {MAX_REAL_VALUES:,}")
    _refuse_prices(rows, f"the {name} returns")
    return rows, symbols


def _checked_paths(paths: Any, assets: int) -> np.ndarray:
    """Finite numbers [paths, horizon, assets], in the type that they came in. One asset needs no axis of its own."""
    try:
        paths = np.asarray(paths)
    except ValueError as error:
        raise SynthError(f"paths must be numbers shaped [paths, horizon, assets] ({error})") from error
    if paths.dtype.kind not in "fiu":
        raise SynthError(f"paths must be numbers shaped [paths, horizon, assets], not values of type {paths.dtype}")
    if paths.ndim == 2 and assets == 1:
        paths = paths[..., None]
    if paths.ndim != 3 or paths.shape[2] != assets:
        raise SynthError(f"paths must be shaped [paths, horizon, {assets} assets], not {list(paths.shape)}")
    count, horizon, _ = paths.shape
    if count * horizon < MIN_PATH_DAYS:
        raise SynthError(f"the scorecard needs {MIN_PATH_DAYS} days of paths in all, not {count} paths of {horizon}")
    broken = np.flatnonzero(~np.isfinite(paths).all((1, 2)))
    if len(broken):
        raise SynthError(f"{len(broken)} paths hold missing or infinite values; the first is path {broken[0]}")
    return paths


def _refuse_prices(rows: np.ndarray, what: str) -> None:
    if rows.min() > 0 and rows.mean() > LEAST_PRICE_LEVEL:
        raise SynthError(f"{what} look like prices; pass daily log returns")
