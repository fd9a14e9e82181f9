"""Is my backtest luck? A trend rule's last ten years, against the same rule on 1,000 synthetic decades.

Run it in a project: python backtest_luck.py [MODEL]

The paths have the market's drift, fat tails and spells of volatility, but no lasting trends. A result that many of them
match needs no skill to explain it. One that few match may still owe that to a good decade for the market, so the rule
is also set against always holding.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from pipelines.market import Market

PATHS = 1_000
YEAR = 252  # trading days
LOOKBACK = 200  # days over which an asset must have risen
COST = 0.0005  # of each unit of capital that is traded
SCORES = ("Sharpe ratio", "Deepest drawdown", "Sharpe ratio less that of holding")


def trend_rule(log_returns: np.ndarray) -> np.ndarray:
    """Daily returns [paths, days - LOOKBACK] of holding an equal share of each asset that rose over the lookback."""
    log_prices = np.cumulative_sum(log_returns[:, :-1], axis=1, include_initial=True)  # at each previous close
    has_risen = log_prices[:, LOOKBACK:] > log_prices[:, :-LOOKBACK]
    weights = has_risen / log_returns.shape[2]
    turnover = np.abs(np.diff(weights, axis=1, prepend=0))
    return (weights * np.expm1(log_returns[:, LOOKBACK:]) - COST * turnover).sum(2)


def performance(returns: np.ndarray) -> np.ndarray:
    """The yearly Sharpe ratio and the deepest drawdown of each path: [paths, 2]."""
    wealth = np.cumulative_prod(1 + returns, axis=1, include_initial=True)
    drawdown = 1 - wealth / np.maximum.accumulate(wealth, axis=1)
    sharpe = np.sqrt(YEAR) * returns.mean(1) / returns.std(1)
    return np.column_stack([sharpe, drawdown.max(1)])


def scores(log_returns: np.ndarray) -> np.ndarray:
    """The rule's `SCORES` on each path: [paths, 3]."""
    rule = performance(trend_rule(log_returns))
    holding = performance(np.expm1(log_returns[:, LOOKBACK:]).mean(2))
    excess_sharpe = rule[:, 0] - holding[:, 0]
    return np.column_stack([rule, excess_sharpe])


def main(model: str | None = None) -> None:
    market = Market(model=model)
    decade = market.history.values[-(10 * YEAR + LOOKBACK) :]
    real = scores(decade[None])[0]
    synthetic = np.concatenate([scores(chunk) for chunk in market.stream(PATHS, len(decade))])

    print(f"{market}\n{PATHS:,} paths of {(len(decade) - LOOKBACK) / YEAR:.1f} years")
    figure = Figure((12, 3.4), dpi=150, layout="constrained")
    for axes, name, actual, values in zip(figure.subplots(1, 3), SCORES, real, synthetic.T, strict=True):
        low, high = np.quantile(values, [0.05, 0.95])
        above = (values >= actual).mean()
        print(f"{name}: real {actual:.2f}; synthetic {low:.2f} to {high:.2f} (5% to 95%); {above:.0%} are higher")
        axes.hist(values, 40, color="#82b4e4", label="synthetic")
        axes.axvline(actual, color="#1c2733", label="real")
        axes.set(title=f"{above:.0%} of paths are higher", xlabel=name, ylabel="paths")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    figure.savefig("backtest_luck.png")
    print("Chart: backtest_luck.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
