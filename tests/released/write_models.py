"""Write a small model of every kind on made-up returns, and what it draws, for test_released_models.py.

Run it on the code of a release, into a new folder: PYTHONPATH=RELEASE python write_models.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import synth_models as sm
from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import Sequences
from synth_models.models.registry import MODELS, model_class

WINDOW = 6


def made_up_returns():
    """Two assets, of which the second is still on a third of the days."""
    rng = np.random.default_rng(0)
    level = 0.01 * np.exp(0.6 * np.sin(np.arange(150) / 12))
    rows = level[:, None] * (rng.standard_t(5, (150, 1)) + rng.standard_t(5, (150, 2)))
    rows[rng.random(150) < 1 / 3, 1] = 0
    return rows


def draws(model, rows):
    """The paths of each request that the model takes."""
    history = 2 * rows[:100]
    requests = {
        "windows": {},
        "history": {"history": history},
        "whole_history": {"history": rows},
        "volatility": {"history": history, "volatility": 2},
        "shock": {"history": history, "shock": {0: -0.1}},
    }
    drawn = {}
    for name, request in requests.items():
        try:
            drawn[name] = model.sample(8, seed=5, **request)
        except sm.SynthError as error:
            if "these can" not in str(error):
                raise
    if hasattr(model, "score"):
        drawn["score"] = model.score(rows[:24].reshape(4, WINDOW, 2), history=history)
    return drawn


def small(name):
    kind = model_class(name)
    narrow = {"hidden": 4} if hasattr(kind.Settings, "hidden") else {}
    return sm.create(name, seed=1, device="cpu", window=WINDOW, **kind.quick | narrow)


if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), made_up_returns()
    models = {name: small(name).fit(pl.DataFrame(rows, schema=["A", "B"])) for name in MODELS}
    scaler = fit_scaler("standard", rows)
    separate = Sequences(scaler.transform(rows), WINDOW, WINDOW)
    models["tforcing_on_separate_windows"] = small("tforcing").fit_sequences(separate, scaler)
    for name, model in models.items():
        model.save(folder / f"{name}.safetensors")
        np.savez(folder / f"{name}.npz", rows=rows, digest=model.weights_digest, **draws(model, rows))
