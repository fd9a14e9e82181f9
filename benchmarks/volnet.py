"""volnet with its defaults on other markets than the demo's, beside garch; or its speed.

    python benchmarks/volnet.py [--ecb eurofxref-hist.csv]
    python benchmarks/volnet.py --speed

Each panel trains on its first 80%. The European Central Bank's file of reference rates adds currencies.
"""

import argparse
import resource
import time

import numpy as np
import polars as pl
from generators import assess
from skfolio import datasets

import synth_models as sm

CURRENCIES = ["JPY", "GBP", "CAD", "AUD", "SEK"]


def log_returns(prices):
    return np.diff(np.log(np.asarray(prices, float)), axis=0)


def factor_market(assets, days, rng):
    """A market, four sectors and each asset's own noise, all with stochastic volatility: neither model's law."""
    loadings = np.column_stack([rng.uniform(0.6, 1.3, assets), 0.5 * np.eye(4)[rng.integers(4, size=assets)]])
    own, levels, rows = rng.uniform(0.7, 1.6, assets), np.zeros(5 + assets), []
    for shocks in rng.standard_t(7, (days, len(levels))):
        moves = shocks * np.exp(levels + np.append(0, np.full(len(levels) - 1, levels[0] / 2)))
        rows.append(0.0003 + 0.008 * (loadings @ moves[:5] + own * moves[5:]))
        levels = 0.98 * levels + rng.normal(0, 0.045, len(levels))
        levels[0] -= 0.04 * shocks[0]
    return np.array(rows)


def panels(ecb):
    rng, stocks = np.random.default_rng(0), datasets.load_sp500_dataset()["2000":]
    three, days = log_returns(stocks[["CVX", "PG", "WMT"]]), np.arange(len(stocks))
    rate = 0.025 / 252 * (1 + np.cos(days / 500))
    bill = (90 * np.exp(rate.cumsum() + 6e-5 * rng.standard_t(4, len(days)))).round(2)
    traded = stocks["BBY"].to_numpy()[np.maximum.accumulate(days * (rng.random(len(days)) < 0.5))]
    yield "20 stocks", log_returns(stocks)
    yield "5 factor ETFs", log_returns(datasets.load_factors_dataset())
    yield "The S&P 500 alone", log_returns(datasets.load_sp500_index())
    if ecb:
        rates = pl.read_csv(ecb, columns=["Date", "USD", *CURRENCIES]).sort("Date")
        yield "6 currencies", log_returns(rates.select("USD", *(pl.col(code) / pl.col("USD") for code in CURRENCIES)))
    yield "3 stocks and a simulated bill fund", np.column_stack([three, log_returns(bill)])
    yield "3 stocks and one priced on half the days", np.column_stack([three, log_returns(traded)])
    yield "3 stocks, two years", three[-504:]
    yield "64 simulated assets", factor_market(64, 3_000, rng)


def long_run(model, train):
    """In the last five years of ten: the range of volatility over the training one, and the correlation error."""
    days = model.sample(max(50, 2_000 // model.assets), 2_520)[:, 1_260:].reshape(-1, model.assets)
    ratios, errors = days.std(0) / train.std(0), np.abs(np.corrcoef(days.T) - np.corrcoef(train.T))
    return f"{ratios.min():.2f} to {ratios.max():.2f} | {errors.sum() / max(1, model.assets**2 - model.assets):.3f}"


def carry_over(ecb):
    print("| Panel | Model | AUC | Correlation error | 1% ES error | FZ0 | CRPS | Gates failed ", end="")
    print("| Long-run volatility | Long-run correlation error |\n" + "|---" * 10 + "|")
    for title, rows in panels(ecb):
        train, holdout = np.split(rows, [len(rows) * 4 // 5])
        for name, label in (("volnet", title), ("garch", "")):
            card = assess(model := sm.create(name), train, holdout)[0]
            scores = " | ".join(f"{card.metrics[key]:.3f}" for key in ("auc", "correlation_error", "es_error", "fz0"))
            failed = ", ".join(gate for gate, passed in card.gates.items() if not passed) or "none"
            print(
                f"| {label} | `{name}` | {scores} | {card.metrics['crps']:.6f} | {failed} | {long_run(model, train)} |"
            )


def speed():
    rng = np.random.default_rng(0)
    six, wide = factor_market(6, 5_800, rng), factor_market(500, 4_600, rng)
    sm.create("volnet", steps=1).fit(six[:200])  # pays for imports
    model = sm.create("volnet")

    def walk():
        for paths, days in ((10_000, 1), (2_000, 10)):
            for _ in model.forecast(six, range(4_600, 5_800, days), paths, days):
                pass

    jobs = {
        "Fit 6 assets, 4,600 days": lambda: model.fit(six[:4_600]),
        "Sample 10,000 paths of 252 days": lambda: model.sample(10_000, 252, history=six),
        "The scorecard's forecasts for 1,200 holdout days": walk,
        "Fit 500 assets, 4,600 days": lambda: model.fit(wide),
        "Sample 1,000 paths of 24 days of those": lambda: model.sample(1_000, history=wide),
    }
    print("| Job | CPU seconds | Peak memory so far, GB |\n|---|---|---|")
    for title, job in jobs.items():
        started = time.process_time()
        job()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
        print(f"| {title} | {time.process_time() - started:.1f} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ecb", metavar="FILE")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    speed() if options.speed else carry_over(options.ecb)
