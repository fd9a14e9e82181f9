"""How the weights of each released version of a model are read, so that they draw what they drew when saved.

A migration gets the model with the file's weights, and gives them with the arrays that today's code needs. It takes
none away: the code that MLflow keeps with a registered version reads them. The file is never rewritten.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from synth_models.files import Arrays
from synth_models.models.stepwise import Stepwise
from synth_models.models.units import UsualMoves


def _from_rows(model: Stepwise) -> Arrays:
    """These files hold the training rows, and their windows start from the state before any one of them."""
    rows = model.weights["rows"]
    states = model._filter(rows)
    separate_windows = model.weights.get("stride", 1) > 1
    starts = states[:1] if separate_windows else states[:-1]
    usual = UsualMoves.of(model.scaler.inverse(rows))
    return model.weights | {"starts": starts, "last": states[-1:]} | usual._asdict()


def _policy_without_halts(model: Stepwise) -> Arrays:
    """These versions know no halts. Only volnet has bands, in which it spreads still days evenly."""
    zeros = np.zeros(model.assets)
    neutral = {"zero": zeros, "bands": zeros, "still_share": zeros, "usual_run": np.full(model.assets, np.inf)}
    model.weights = neutral | model.weights
    return _from_rows(model)


def _unbounded_garch(model: Stepwise) -> Arrays:
    """This version counts a still day as any other, and has no bound on a move."""
    neutral = {
        "least_move": np.full(model.assets, -np.inf),
        "still": np.zeros(model.assets),
        "moved": np.ones(model.weights["residuals"].shape, bool),
        "bound": np.full(model.assets, np.inf),
    }
    model.weights = neutral | model.weights
    return _from_rows(model)


MIGRATIONS: dict[tuple[str, int], Callable[[Any], Arrays]] = {
    ("garch", 1): _unbounded_garch,
    ("volnet", 4): _policy_without_halts,
    ("tforcing", 2): _policy_without_halts,
    ("timegci", 2): _policy_without_halts,
}
