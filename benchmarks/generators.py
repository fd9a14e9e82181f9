"""Fidelity, holdout risk scores and gates of registered models, each a mean over seeds, with garch beside them.

    python benchmarks/generators.py [MODEL]... [--seeds 0 1 2] [--prices FILE [--end DATE] [--train ROWS]]

Without a price file it runs on the demo. Times are CPU seconds, without imports and compilation.
"""

import argparse
import time
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

import synth_models as sm
from synth_models.data.panel import log_returns
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices
from synth_models.data.split import split
from synth_models.evaluation import scorecard
from synth_models.evaluation.card import HEADLINE, Card
from synth_models.models.registry import model_class

COLUMNS = ["auc", "pca_spread", "correlation_error", "es_error", "acf_error", "abs_acf_error", "fz0", "crps"]
PATHS = 4_096
WARM_UP_DAYS = 500


class Assessment(NamedTuple):
    card: Card
    fit_seconds: float


def read_returns(prices=(), **options):
    """The log returns of a price file, or of the demo. `options` are those of `[data]`."""
    settings = DataSettings(prices=prices, **options)
    return log_returns(load_prices(settings, Path()).table, settings)[0]


def assess(model, train, holdout):
    """Fit a model on `train`, and score it by the pipeline's standard."""
    started = time.process_time()
    model.fit(train)
    fit_seconds = time.process_time() - started

    # The model's seed draws its paths and forecasts. The scores' own sampling is the same for every model and seed.
    paths = model.sample(PATHS, seed=model.seed)
    card = scorecard.risk(paths, train, holdout, model=model, seed=model.seed)
    card |= scorecard.fidelity(paths, train)
    card |= scorecard.privacy(paths, train, holdout)
    card |= scorecard.utility(paths, train, holdout)
    return Assessment(card, fit_seconds)


def print_cells(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*first):
    titles = [*first, *(HEADLINE[name] for name in COLUMNS), "Gates failed", "Fit, s"]
    print_cells(titles)
    print("|---" * len(titles) + "|")


def print_row(labels, assessments):
    """One line of the table, from the assessment of each seed."""
    cards = [assessment.card for assessment in assessments]
    scores = []
    for name in COLUMNS:
        mean = np.mean([card.metrics[name] for card in cards])
        scores.append(f"{mean:.6f}" if name == "crps" else f"{mean:.3f}")
    failed = sorted({gate for card in cards for gate, passed in card.gates.items() if not passed})
    seconds = np.mean([assessment.fit_seconds for assessment in assessments])
    print_cells([*labels, *scores, ", ".join(failed) or "none", f"{seconds:.0f}"])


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
    if options.train:
        train, holdout = returns[: options.train], returns[options.train :]
    else:
        train, holdout = split(returns)
    print(f"{', '.join(returns.symbols)}: {len(train):,} training and {len(holdout):,} holdout days\n")
    return options, train.values, holdout.values


def main():
    options, train, holdout = arguments(__doc__, ["volnet", "tforcing", "timegci"])
    print_header("Model")
    for name in dict.fromkeys(["garch", *options.models]):
        sm.create(name, **model_class(name).quick).fit(train[:WARM_UP_DAYS])  # pays for imports and compilation
        print_row([f"`{name}`"], [assess(sm.create(name, seed=seed), train, holdout) for seed in options.seeds])


if __name__ == "__main__":
    main()
