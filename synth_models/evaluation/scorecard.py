"""The whole scorecard. Each section gives a `Card` of its own, and `evaluate` merges them."""

from typing import Any

from synth_models.evaluation.card import GATES, VERSION, Card
from synth_models.evaluation.fidelity.privacy import privacy
from synth_models.evaluation.fidelity.scores import fidelity
from synth_models.evaluation.fidelity.utility import utility
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.risk.coverage import Standard
from synth_models.evaluation.risk.forecasts import FittedModel, Forecast
from synth_models.evaluation.risk.scores import risk

__all__ = ["GATES", "VERSION", "Card", "Forecast", "evaluate", "fidelity", "notebook", "privacy", "risk", "utility"]


def evaluate(
    paths: Any,
    train: Any,
    holdout: Any,
    *,
    model: FittedModel | None = None,
    forecast: Forecast | None = None,
    standard: Standard | None = None,
    seed: int = 0,
    networks: bool = False,
    quick: bool = False,
) -> Card:
    """Score synthetic paths against real returns, in time and out of time: fidelity, privacy, risk and utility.

    Args:
        paths: Synthetic daily log returns [paths, horizon, assets], as `model.sample` gives them.
        train: The daily log returns [days, assets] that the model learned from, oldest first, in the column order of
            `paths`: an array, or a polars or pandas frame.
        holdout: The daily log returns [days, assets] that follow `train`. A frame is matched to it by column name.
        model: The fitted generator that drew `paths`. If it can continue a history, its forecasts are walked through
            the holdout without refitting. Either way it is held to the conditional standard, as in the pipeline.
        forecast: In place of `model`, for forecasts from elsewhere. `forecast(origins, paths, horizon)` yields for
            each origin i the log returns [paths, horizon, assets] that follow the first i days of the holdout.
            Without forecasts from either, the law of `paths` is every day's forecast.
        standard: What the `coverage` gate asks. "conditional" allows only the noise of breaches that are independent
            over time. "unconditional" also allows for the clustering in the training returns, and is the default
            without `model` or `forecast`.
        seed: Seeds the scores' sampling and the forecasts of `model`. From 0 to 2**32 - 1.
        networks: Add the slow `notebook` section, which no gate reads.
        quick: Give that section a smoke budget.

    Returns:
        A `Card`: `metrics` and `gates` by name, the `reasons` of the gates that failed, and whether all `passed`.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> train, holdout = rng.normal(0, 0.01, (600, 2)), rng.normal(0, 0.01, (250, 2))
    >>> card = evaluate(rng.normal(0, 0.005, (500, 24, 2)), train, holdout)
    >>> card.gates["not_collapsed"], card.gates["not_copied"]
    (False, True)
    """
    # Risk comes first, to refuse a bad model or forecast at once.
    risk_card = risk(paths, train, holdout, model=model, forecast=forecast, standard=standard, seed=seed)
    train, holdout = real_returns(train, holdout)
    card = fidelity(paths, train, seed=seed) | privacy(paths, train, holdout, seed=seed)
    card |= risk_card
    card |= utility(paths, train, holdout, seed=seed)
    if networks:
        card |= notebook(paths, train, holdout, seed=seed, quick=quick)
    return card


def notebook(paths: Any, train: Any, holdout: Any, *, seed: int = 0, quick: bool = False) -> Card:
    """The TimeGAN literature's scores, which train recurrent networks, and its PCA and t-SNE projections.

    The arguments are those of `evaluate`.
    """
    # Deferred, since these load torch.
    from synth_models.evaluation.literature.notebook import notebook_scores
    from synth_models.evaluation.literature.projections import project

    train, holdout = real_returns(train, holdout)
    windows = synthetic_windows(paths, train, seed)
    scores = notebook_scores(windows, train, holdout, seed=seed, quick=quick)
    projections = project(windows, train, seed=seed, quick=quick)
    return Card(scores, details=vars(projections))
