"""What each of `timegan`'s departures from the paper buys: `python benchmarks/timegan.py`.

Each row takes one back. The stocks are in neither the demo nor the notebook, and are scored on their training days.
"""

import argparse

import numpy as np
from skfolio.datasets import load_sp500_dataset

import synth_models as sm
from synth_models.evaluation.card import HEADLINE
from synth_models.evaluation.fidelity.scores import fidelity

STOCKS = ["AAPL", "BAC", "CVX", "JNJ", "PG", "WMT"]
DAYS = 3668  # as many as the notebook trains on
TAKEN_BACK = [
    {},
    {"scaler": "minmax", "activation": "sigmoid"},
    {"scaler": "standard"},
    {"noise": "uniform"},
    {"evidence": "latents"},
    {"moments": "daily"},
    {"route": "supervisor"},
    {"route": "supervisor", "supervision": "generated"},
    {"schedule": "constant"},
]
SCORES = ["auc", "pca_spread", "correlation_error", "es_error", "acf_error", "abs_acf_error"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    returns = np.diff(np.log(load_sp500_dataset().loc["2000":, STOCKS].to_numpy()), axis=0)[:DAYS]
    print(
        f"| Taken back | {' | '.join(map(HEADLINE.get, SCORES))} | Gates failed |\n" + "|---" * (len(SCORES) + 2) + "|"
    )
    for settings in TAKEN_BACK:
        model = sm.create("timegan", seed=args.seed, steps=args.steps, pretraining=0.2, **settings).fit(returns)
        card = fidelity(model.sample(4096), returns)
        failed = ", ".join(gate for gate, passed in card.gates.items() if not passed) or "none"
        title = ", ".join(f'`{name}="{value}"`' for name, value in settings.items()) or "nothing"
        print(f"| {title} | {' | '.join(f'{card.metrics[name]:.3f}' for name in SCORES)} | {failed} |", flush=True)


if __name__ == "__main__":
    main()
