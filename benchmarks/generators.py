"""Fidelity, holdout risk scores and gates of registered models, each a mean over seeds, with garch beside them.

    python benchmarks/generators.py [MODEL]... [--seeds 0 1 2] [--prices FILE [--end DATE] [--train ROWS]]

Without a price file it runs on the demo. Times are CPU seconds, without imports and compilation.
"""

import argparse
import time
from datetime import date
from pathlib import Path

import numpy as np

import synth_models as sm
from synth_models.data.panel import log_returns
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices
from synth_models.data.split import split
from synth_models.evaluation.card import HEADLINE
from synth_models.models.registry import model_class
from synth_models.models.stepwise import Stepwise

COLUMNS = ["auc", "pca_spread", "correlation_error", "es_error", "acf_error", "abs_acf_error", "fz0", "crps"]
PATHS = 4_096


def read_returns(prices=(), **options):
    settings = DataSettings(prices=prices, **options)
    return log_returns(load_prices(settings, Path()).table, settings)[0]


def assess(model, train, holdout):
    """The scorecard of a model fitted on `train`, and the seconds that the fit took."""
    started = time.process_time()
    model.fit(train)
    seconds, rows = time.process_time() - started, np.vstack([train, holdout])

    def forecast(origins, paths, horizon):
        return model.forecast(rows, [len(train) + origin for origin in origins], paths, horizon, model.seed)

    walk = forecast if isinstance(model, Stepwise) else None
    paths = model.sample(PATHS, seed=model.seed)
    return sm.evaluate(paths, train, holdout, forecast=walk, standard="conditional"), seconds


def print_header(*first):
    titles = [*first, *(HEADLINE[name] for name in COLUMNS), "Gates failed", "Fit, s"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")


def print_row(labels, runs):
    """One line from the `assess` of each seed."""
    cards, seconds = zip(*runs, strict=True)
    means = [np.mean([card.metrics[name] for card in cards]) for name in COLUMNS]
    failed = sorted({gate for card in cards for gate, passed in card.gates.items() if not passed})
    scores = [*(f"{mean:.3f}" for mean in means[:-1]), f"{means[-1]:.6f}"]
    print(
        "| " + " | ".join([*labels, *scores, ", ".join(failed) or "none", f"{np.mean(seconds):.0f}"]) + " |", flush=True
    )


def arguments(description, models=None):
    """The options, and the training and holdout returns that they name."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if models:
        parser.add_argument("models", nargs="*", default=models)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--prices", type=Path, default=())
    parser.add_argument("--end", type=date.fromisoformat, help="the last day of prices to use")
    parser.add_argument("--train", type=int, help="how many returns train; by default, the pipeline's split")
    options = parser.parse_args()
    returns = read_returns(options.prices, end=options.end)
    train, holdout = (returns[: options.train], returns[options.train :]) if options.train else split(returns)
    print(f"{', '.join(returns.symbols)}: {len(train):,} training and {len(holdout):,} holdout days\n")
    return options, train.values, holdout.values


def main():
    options, train, holdout = arguments(__doc__, ["volnet", "tforcing", "timegci"])
    print_header("Model")
    for name in dict.fromkeys(["garch", *options.models]):
        sm.create(name, **model_class(name).quick).fit(train[:500])  # pays for imports and compilation
        print_row([f"`{name}`"], [assess(sm.create(name, seed=seed), train, holdout) for seed in options.seeds])


if __name__ == "__main__":
    main()
