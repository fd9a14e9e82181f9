"""Made-up prices, and the settings that a message about them offers."""

import tomllib

import numpy as np
import polars as pl

DAYS = np.busday_offset("2023-01-02", np.arange(60))


def walk(days):
    return 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, (days, 3)).cumsum(axis=0))


def csv(prices, days=DAYS, symbols=("BA", "GE", "KO")):
    return pl.DataFrame({"date": days, **dict(zip(symbols, prices.T, strict=True))}).write_csv()


def pasted(error, start):
    """The settings that a message offers, from `start` to its end or its flag."""
    return tomllib.loads(start + str(error.value).rpartition(start)[2].partition(" (--")[0])
