"""TimeGCI's central claim: trained on its own rollouts, a policy strays less with the horizon than by teacher forcing.

    python benchmarks/horizon.py [--seeds 0 1 2]

The process is a noisy limit cycle (an exponential autoregression), in which a small error of period or amplitude grows
with every step. The error is the Wasserstein distance between a model's forecast and the true law, in standard
deviations of the series, averaged over origins that follow the training days.
"""

import argparse
import time

import numpy as np

import synth_models as sm

TRAIN, ORIGINS, DRAWS = 2_000, range(2_100, 4_000, 19), 2_000
HORIZONS = np.array([1, 3, 6, 12, 24, 48, 96])
ROWS = {"`tforcing`": ("tforcing", {}), "`tforcing`, 4,000 steps": ("tforcing", {"steps": 4_000})}
ROWS["`timegci`"] = ("timegci", {})


def simulate(past, paths, days, rng):
    """Paths [paths, days] that follow the last two values of `past`."""
    rows = [np.full(paths, value) for value in past[-2:]]
    for noise in rng.normal(0, 0.05, (days, paths)):
        push = np.exp(-(rows[-1] ** 2))  # outwards near zero, and none far from it
        rows.append((1.7 + 0.25 * push) * rows[-1] - (0.9 + 0.2 * push) * rows[-2] + noise)
    return np.array(rows[2:]).T


def quantiles(forecasts):
    return np.array([np.sort(paths[:, HORIZONS - 1], axis=0) for paths in forecasts])


def true_forecasts(series, rng):
    return quantiles(simulate(series[:origin], DRAWS, HORIZONS[-1], rng) for origin in ORIGINS)


def errors(seed):
    """For each row of the table, the error at each horizon and then the CPU seconds of the fit."""
    rng = np.random.default_rng(seed)
    series = simulate([1.0, 1.0], 1, ORIGINS.stop, rng)[0]
    truth = true_forecasts(series, rng)

    def distance(forecasts):
        return np.abs(forecasts - truth).mean((0, 1)) / series.std()

    rows = {"The process itself": [*distance(true_forecasts(series, rng)), 0]}
    for title, (name, settings) in ROWS.items():
        started = time.process_time()
        model = sm.create(name, seed=seed, **settings).fit(series[:TRAIN])
        seconds = time.process_time() - started
        forecasts = model.forecast(series, ORIGINS, DRAWS, HORIZONS[-1], seed)
        rows[title] = [*distance(quantiles(paths[..., 0] for paths in forecasts)), seconds]
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    runs = [errors(seed) for seed in parser.parse_args().seeds]
    print(f"| Steps ahead | {' | '.join(map(str, HORIZONS))} | Fit, s |\n" + "|---" * (len(HORIZONS) + 2) + "|")
    for title in runs[0]:
        table = np.array([run[title] for run in runs])
        cells = [f"{column.mean():.3f} ± {column.std():.3f}" for column in table.T[:-1]]
        print(f"| {title} | {' | '.join(cells)} | {table[:, -1].mean():.0f} |")


if __name__ == "__main__":
    main()
