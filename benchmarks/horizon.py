"""TimeGCI's central claim: trained on its own rollouts, a policy strays less with the horizon than by teacher forcing.

    python benchmarks/horizon.py [--seeds 0 1 2]

The process is a noisy limit cycle (an exponential autoregression), in which a small error of period or amplitude grows
with every step. The error is the Wasserstein distance between a model's forecast and the true law, in standard
deviations of the series, averaged over origins that follow the training days.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np

import synth_models as sm

TRAIN = 2_000  # steps that the models learn from
ORIGINS = range(2_100, 4_000, 19)
DRAWS = 2_000  # from each origin
HORIZONS = np.array([1, 3, 6, 12, 24, 48, 96])
MODELS = {
    "`tforcing`": ("tforcing", {}),
    "`tforcing`, 4,000 steps": ("tforcing", {"steps": 4_000}),
    "`timegci`": ("timegci", {}),
}


class Result(NamedTuple):
    errors: np.ndarray  # at each horizon
    fit_seconds: float


def simulate(past, paths, days, rng):
    """Paths [paths, days] that follow the last two values of `past`."""
    rows = [np.full(paths, value) for value in past[-2:]]
    for noise in rng.normal(0, 0.05, (days, paths)):
        push = np.exp(-(rows[-1] ** 2))  # outwards near zero, and none far from it
        rows.append((1.7 + 0.25 * push) * rows[-1] - (0.9 + 0.2 * push) * rows[-2] + noise)
    return np.array(rows[2:]).T


def quantiles(forecasts):
    """The sorted draws [origins, draws, horizons], whose mean absolute gap is the Wasserstein distance."""
    return np.array([np.sort(paths[:, HORIZONS - 1], axis=0) for paths in forecasts])


def true_forecasts(series, rng):
    return quantiles(simulate(series[:origin], DRAWS, HORIZONS[-1], rng) for origin in ORIGINS)


def measure(seed):
    """For each row of the table, its `Result`."""
    rng = np.random.default_rng(seed)
    series = simulate([1.0, 1.0], 1, ORIGINS.stop, rng)[0]
    truth = true_forecasts(series, rng)

    def distance(forecasts):
        return np.abs(forecasts - truth).mean((0, 1)) / series.std()

    rows = {"The process itself": Result(distance(true_forecasts(series, rng)), 0)}
    for title, (name, settings) in MODELS.items():
        started = time.process_time()
        model = sm.create(name, seed=seed, **settings).fit(series[:TRAIN])
        seconds = time.process_time() - started
        forecasts = model.forecast(series, ORIGINS, DRAWS, HORIZONS[-1], seed)
        rows[title] = Result(distance(quantiles(paths[..., 0] for paths in forecasts)), seconds)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    runs = [measure(seed) for seed in parser.parse_args().seeds]
    print(f"| Steps ahead | {' | '.join(map(str, HORIZONS))} | Fit, s |\n" + "|---" * (len(HORIZONS) + 2) + "|")
    for title in runs[0]:
        errors = np.array([run[title].errors for run in runs])
        seconds = np.mean([run[title].fit_seconds for run in runs])
        cells = [f"{column.mean():.3f} ± {column.std():.3f}" for column in errors.T]
        print(f"| {title} | {' | '.join(cells)} | {seconds:.0f} |")


if __name__ == "__main__":
    main()
