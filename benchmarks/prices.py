"""Time and memory to read prices, check them and turn them into returns: python benchmarks/prices.py [CASE]...

Each case runs in a fresh process on made-up prices. Times leave out imports; peak memory is the whole process's.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synth_models.data.panel import log_returns
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices

DAYS = 6_300  # 25 years
RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes
BARS = {name: pl.col("adj_close").round(2) for name in ("open", "high", "low", "close", "volume")}
SIX_SYMBOLS = tuple(f"S{number:04}" for number in range(0, 2_400, 400))


def market(symbols: int) -> pl.DataFrame:
    """Day by day, the order that is farthest from the result's and that lets a filter on symbols skip nothing."""
    steps = np.random.default_rng(0).normal(0, 0.01, (DAYS, symbols))
    return pl.DataFrame(
        {
            "timestamp": np.busday_offset(np.datetime64("2000-01-03"), np.arange(DAYS)).repeat(symbols),
            "symbol": pl.Series([f"S{number:04}" for number in range(symbols)]).gather(np.arange(steps.size) % symbols),
            "adj_close": (50 * np.exp(steps.cumsum(axis=0))).round(6).ravel(),
        }
    )


def wide() -> pl.DataFrame:
    return market(500).pivot("symbol", index="timestamp")


def write_folder(path: Path) -> None:
    path.mkdir()
    for (symbol,), rows in market(500).group_by("symbol"):
        rows.drop("symbol").write_csv(path / f"{symbol}.csv")


CASES: dict[str, Callable[[Path], None]] = {
    "long": lambda path: market(500).write_csv(path),
    "long-bars": lambda path: market(500).with_columns(**BARS).write_csv(path),
    "wide": lambda path: wide().write_csv(path),
    "wide-german": lambda path: wide().write_csv(path, separator=";", decimal_comma=True, date_format="%d.%m.%Y"),
    "folder": write_folder,
    "parquet": lambda path: market(2_400).with_columns(**BARS).write_parquet(path),  # 15 million rows
}


def write(case: str, path: Path) -> None:
    CASES[case](path)


def measure(case: str, path: Path) -> str:
    """A row of the table."""
    settings = DataSettings(prices=(path,), symbols=SIX_SYMBOLS if case == "parquet" else ())
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    returns, _ = log_returns(load_prices(settings, path.parent).table, settings)
    wall = time.perf_counter() - wall_start
    cpu = time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
    size = sum(file.stat().st_size for file in path.parent.rglob("*") if file.is_file())
    return f"| {case} | {size / 1e6:.0f} | {len(returns.symbols)} | {wall:.2f} | {cpu:.2f} | {peak / 1e6:.0f} |"


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


if __name__ == "__main__":
    print("| Case | On disk, MB | Symbols read | Wall, s | CPU, s | Peak, MB |\n|---|--:|--:|--:|--:|--:|")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            in_fresh_process(write, case, Path(scratch, case))
            print(in_fresh_process(measure, case, Path(scratch, case)), flush=True)
