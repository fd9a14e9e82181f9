"""The long-only portfolio with the least expected shortfall over the next month, from skfolio's optimiser.

Run it in a project: python minimum_es.py [MODEL]
"""

import sys

import numpy as np
from skfolio import RiskMeasure
from skfolio.optimization import MeanRisk

from pipelines.market import Market

PATHS = 10_000
DAYS = 21  # a month of trading days
LEVEL = 0.975


def main(model: str | None = None) -> None:
    market = Market(model=model)
    log_returns = market.returns(PATHS, DAYS, seed=0)
    scenarios = np.expm1(log_returns.sum(1))  # skfolio takes simple returns, with a row for each scenario
    optimiser = MeanRisk(risk_measure=RiskMeasure.CVAR, cvar_beta=LEVEL).fit(scenarios)
    weights = dict(zip(market.symbols, optimiser.weights_, strict=True))

    print(market)
    print("Weights:", ", ".join(f"{symbol}={weight:.1%}" for symbol, weight in weights.items()))
    # An optimiser flatters itself on its own scenarios, so both portfolios are judged on fresh ones.
    for name, held in (("optimised", weights), ("equal", "equal")):
        es = market.risk(held, DAYS, level=LEVEL, seed=1, backtest=False).es
        print(f"{DAYS}-day ES of the {name} weights: {es.value:.2%} (Monte Carlo error {es.error:.2%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
