"""The whole scorecard. Each section gives a `Card` of its own, and `evaluate` merges them."""

from typing import Any

from synth_models.evaluation.card import GATES, VERSION, Card
from synth_models.evaluation.fidelity.privacy import privacy
from synth_models.evaluation.fidelity.scores import fidelity
from synth_models.evaluation.fidelity.utility import utility
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.risk.coverage import Standard
from synth_models.evaluation.risk.scores import risk
from synth_models.evaluation.risk.walk import Forecast

__all__ = ["GATES", "VERSION", "Card", "Forecast", "evaluate", "fidelity", "notebook", "privacy", "risk", "utility"]


def evaluate(
    paths: Any,
    train: Any,
    holdout: Any,
    *,
    forecast: Forecast | None = None,
    standard: Standard | None = None,
    seed: int = 0,
    networks: bool = False,
    quick: bool = False,
) -> Card:
    """Score paths [paths, horizon, assets] against the log returns [days, assets] before and after the training cut.

    `forecast(origins, paths, horizon)` yields for each origin i the draws that follow the first i days of the holdout.
    Without it, the law of `paths` is every day's forecast.

    `standard` is what `coverage` asks. "conditional" allows only the noise of breaches that are independent over time,
    and is the pipeline's standard for every model. "unconditional" also allows for the clustering in the training
    returns, and is the default without `forecast`.

    `networks` adds the slow `notebook` section, which no gate reads, and `quick` gives that section a smoke budget.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> train, holdout = rng.normal(0, 0.01, (600, 2)), rng.normal(0, 0.01, (250, 2))
    >>> card = evaluate(rng.normal(0, 0.005, (500, 24, 2)), train, holdout)
    >>> card.gates["not_collapsed"], card.gates["not_copied"]
    (False, True)
    """
    train, holdout = real_returns(train, holdout)
    # Risk comes first, to refuse a bad forecast at once.
    card = risk(paths, train, holdout, forecast=forecast, standard=standard, seed=seed)
    card = fidelity(paths, train, seed=seed) | privacy(paths, train, holdout, seed=seed) | card
    card |= utility(paths, train, holdout, seed=seed)
    return card | notebook(paths, train, holdout, seed=seed, quick=quick) if networks else card


def notebook(paths: Any, train: Any, holdout: Any, *, seed: int = 0, quick: bool = False) -> Card:
    """The TimeGAN literature's scores, which train recurrent networks, and its PCA and t-SNE projections."""
    from synth_models.evaluation.literature.notebook import notebook_scores
    from synth_models.evaluation.literature.projections import project

    train, holdout = real_returns(train, holdout)
    paths = synthetic_windows(paths, train, seed)
    scores = notebook_scores(paths, train, holdout, seed=seed, quick=quick)
    return Card(scores, details=vars(project(paths, train, seed=seed, quick=quick)))
