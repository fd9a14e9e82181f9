"""What each version of a model learns, and each version of the scorecard scores, on small made-up returns.

After raising a version, add it to golden.json: python -m tests.golden.record
An entry is never rewritten, so a result cannot change under a version that stays.
"""

import json
from pathlib import Path

import numpy as np

import synth_models as sm
from synth_models.evaluation.card import VERSION
from synth_models.models.registry import MODELS, model_class

GOLDEN = Path(__file__).with_name("golden.json")
SUBJECTS = [*MODELS, "scorecard"]


def made_up_returns(days, seed):
    """Three assets with spells of volatility, of which the last is still on a fifth of the days."""
    rng = np.random.default_rng(seed)
    level = 0.01 * np.exp(0.6 * np.sin(np.arange(days) / 15))
    rows = level[:, None] * (rng.standard_t(5, (days, 1)) + rng.standard_t(5, (days, 3)))
    rows[rng.random(days) < 0.2, 2] = 0
    return rows.round(8)  # the same bits on every CPU, since a digest of them seeds the start states


def entry(subject):
    """The name under which today's version is recorded."""
    return f"{subject} {VERSION if subject == 'scorecard' else model_class(subject).version}"


def results(subject):
    return scores() if subject == "scorecard" else weights(subject)


def weights(name):
    """The size and a projection of each learned array and of some paths."""
    model = sm.create(name, seed=1, device="cpu", **model_class(name).quick).fit(made_up_returns(300, 0))
    summary = {}
    for key, array in (model.weights | {"paths": model.sample(64, seed=2)}).items():
        values = array.ravel().astype(float)
        size = np.sqrt(np.mean(values**2))
        direction = np.random.default_rng(0).uniform(size=len(values))
        summary |= {f"{key} size": size, f"{key} projection": 2 * size + np.mean(values * direction)}
    return summary


def scores():
    train, holdout, paths = made_up_returns(500, 0), made_up_returns(130, 1), made_up_returns(200 * 24, 2)

    def forecast(origins, draws, horizon):
        days = np.random.default_rng(3).standard_t(5, (draws, horizon, 3))
        return (days * np.vstack([train, holdout[:origin]])[-20:].std(0) for origin in origins)

    cards = {
        "paths": sm.evaluate(paths.reshape(200, 24, 3), train, holdout, networks=True, quick=True),
        "forecast": sm.evaluate(paths.reshape(200, 24, 3), train, holdout, forecast=forecast),
    }
    summary = {}
    for kind, card in cards.items():
        summary |= {f"{kind} {name}": value for name, value in card.metrics.items()}
        summary |= {f"{kind} {name} limits": sum(filter(np.isfinite, ends)) for name, ends in card.limits.items()}
        summary |= {f"{kind} gate {name}": float(passed) for name, passed in card.gates.items()}
    return summary


if __name__ == "__main__":
    known = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    today = {entry(subject): known.get(entry(subject)) or results(subject) for subject in SUBJECTS}
    rounded = json.loads(json.dumps(today), parse_float=lambda text: float(f"{float(text):.6g}"))
    GOLDEN.write_text(json.dumps(rounded, indent=0) + "\n")
