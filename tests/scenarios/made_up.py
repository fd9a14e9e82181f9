"""A few made-up paths, as the long table that `synth sample` writes."""

import numpy as np
import polars as pl

from synth_models.scenarios.writer import long_tables

SYMBOLS = ("GE", "KO", "T")
PATHS = np.random.default_rng(0).normal(0, 0.01, (12, 11, 3))
DATES = np.busday_offset("2024-01-02", np.arange(11))
CLOSES = np.array([10.0, 20, 1500])


def tables():
    return long_tables([PATHS[:5], PATHS[5:]], DATES, SYMBOLS, CLOSES)


LONG = pl.concat(tables())
