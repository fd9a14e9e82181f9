"""The series that the scorecard forecasts: each asset, then the equal-weight book, then a long-short book."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Where each kind of series lies on the last axis.
ASSETS = slice(None, -2)
BOOKS = slice(-2, None)
LONG_ONLY = slice(-2, -1)
LONG_SHORT = slice(-1, None)
RANKED = slice(None, -1)
"""The series behind the headline `fz0` and `crps`: each asset and the equal-weight book."""


@dataclass(frozen=True)
class Group:
    """Series whose scores are pooled."""

    name: str
    """The end of the metrics' names."""
    columns: slice
    words: str


ASSET_GROUP = Group("assets", ASSETS, "single assets")
BOOK_GROUPS = (
    Group("long_only", LONG_ONLY, "the equal-weight book"),
    Group("long_short", LONG_SHORT, "the long-short book"),
)
GROUPS = (ASSET_GROUP, *BOOK_GROUPS)


@dataclass(frozen=True)
class Series:
    """Turns the assets' log returns into those of every series. A book's is the weighted sum of its assets'."""

    book_weights: np.ndarray
    """[2, assets], each with a gross exposure of 1."""

    @classmethod
    def from_training(cls, train: np.ndarray) -> Self:
        """The books for training returns [days, assets].

        The long-short book is long the half of the assets with the higher Sharpe ratio, and short the rest. Weights
        are inverse to volatility, and the two sides carry equal risk.
        """
        volatility = train.std(0)
        sharpe = train.mean(0) / volatility
        is_long = sharpe > np.median(sharpe)
        risk_shares = np.where(is_long, 1 / max(is_long.sum(), 1), -1 / (~is_long).sum())
        long_short = risk_shares / volatility
        equal = np.full(len(volatility), 1 / len(volatility))
        return cls(np.array([equal, long_short / np.abs(long_short).sum()]))

    def returns(self, asset_returns: np.ndarray) -> np.ndarray:
        """[rows, series] from [rows, assets], in float32 with each series contiguous, which sorts fast."""
        rows, assets = asset_returns.shape
        by_series = np.empty((assets + len(self.book_weights), rows), np.float32)
        by_series[ASSETS] = asset_returns.T
        by_series[BOOKS] = self.book_weights @ asset_returns.T
        return by_series.T

    def sorted_draws(self, asset_returns: np.ndarray) -> np.ndarray:
        """Each series' draws in ascending order [series, draws], from draws of the assets' returns [draws, assets]."""
        draws = self.returns(asset_returns).T
        draws.sort()
        return draws
