"""The `coverage` gate: how often outcomes fall outside their forecasts, against how often a correct forecast's would.

The limits come from the training returns and the number of days tested. The tested breaches have no part in them, so
breaches that come in a row, or on all assets at once, never fare better than scattered ones.
"""

from typing import Literal, get_args

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.card import Check
from synth_models.evaluation.noise import block_length, long_run_variance, placements
from synth_models.evaluation.risk.backtests import breach_limits
from synth_models.evaluation.risk.losses import LEVEL
from synth_models.evaluation.risk.walk import LEVELS, Series

Standard = Literal["conditional", "unconditional"]
"""What a correct forecast is. A conditional one is right on each day, so its breaches are independent over time. An
unconditional one is right over the long run, and its breaches cluster as the extremes of the training days do."""

GROUPS = {"assets": np.s_[:, :-2], "long_only": np.s_[:, -2:-1], "long_short": np.s_[:, -1:]}
WORDS = {"assets": "single assets", "long_only": "the equal-weight book", "long_short": "the long-short book"}
EVENTS = {
    "breaches_99": (0.01, 2, "the 99% VaR of {} is breached"),
    "breaches_975": (LEVEL, 1.5, "the 97.5% VaR of {} is breached"),
    "outside_80": (0.2, 1.5, "the central 80% forecast of {} is missed"),
}
"""What the gate counts: how often each should happen, and the factor by which that may be off."""
SIZE = 1e-4
"""The chance of a false alarm on one side of one count, as for the Basel red zone."""
QUARTER = 60
MAX_QUARTER_BREACHES = 9
"""Ten breaches of a 99% VaR put a whole year in the Basel red zone. Independent ones come that close together in
fewer than one in a million ten-year holdouts."""


def choose_standard(standard: Standard | None, has_forecast: bool, has_model: bool) -> Standard:
    """The standard that was asked for, or else that of what is tested: a model or forecast, or the law of some paths.

    Any model may come to serve today's risk, so one that cannot continue a history gets no wider limits.
    """
    if standard is None:
        return "conditional" if has_forecast or has_model else "unconditional"
    if standard not in get_args(Standard):
        raise SynthError(f"standard must be 'conditional' or 'unconditional', not {standard!r}")
    if has_forecast and standard == "unconditional":
        raise SynthError("a forecast is held to the conditional standard: leave out either standard or forecast")
    if has_model and standard == "unconditional":
        raise SynthError("a model is held to the conditional standard: leave out either standard or model")
    return standard


def events(pit: np.ndarray) -> dict[str, np.ndarray]:
    """Where each of `EVENTS` happened, from the probability integral transform [days, series]."""
    return dict(zip(EVENTS, (pit < LEVELS[0], pit < LEVELS[1], np.abs(pit - 0.5) > 0.4), strict=True))


def coverage_checks(
    train: np.ndarray, days: int, draws: int, standard: Standard
) -> tuple[list[Check], dict[str, tuple[float, float]]]:
    """The gate's checks of the rates over `days` holdout days, and each rate's 95% band.

    A correct forecast's count is taken as binomial on `days` / design effect independent days. The unconditional
    standard tests the law behind the paths, so it adds the noise of knowing that law from `draws` days of them.
    """
    tested = days if standard == "conditional" else 1 / (1 / days + 1 / draws)
    ranks = np.column_stack([1 - placements(series, series) for series in Series.of(train)(train).T])
    checks, bands = [], {}
    for event, hits in events(ranks).items():
        level, factor, words = EVENTS[event]
        for group, columns in GROUPS.items():
            name = f"{event}_1d_{group}"
            effective_days = tested / _design_effect(hits[columns], standard)
            low, high = breach_limits(level, effective_days, SIZE)
            bands[name] = breach_limits(level, effective_days, 0.025)
            low, high = min(low, level / factor), max(high, level * factor)
            if low > 0:  # half a breach fails the same counts as any less, and does not print as a limit of zero
                low = max(low, 0.5 / (days * hits[columns].shape[1]))
            sentence = f"{words.format(WORDS[group])} on {{:.2%}} of days"
            checks.append(Check("coverage", name, low, high, sentence))
    if standard == "conditional":
        for book in ("long_only", "long_short"):
            sentence = f"the 99% VaR of {WORDS[book]} is breached {{:.0f}} times within {QUARTER} days"
            checks.append(Check("coverage", f"worst_quarter_1d_{book}", 0, MAX_QUARTER_BREACHES, sentence))
    return checks, bands


def _design_effect(hits: np.ndarray, standard: Standard) -> float:
    """The variance of the pooled rate of training `hits` [days, series], over that of one series of independent days.

    Both standards count the dependence between series on one day. Only the unconditional counts that between days.
    """
    share = hits.mean(1)
    rate = share.mean()
    if not 0 < rate < 1:
        return 1.0
    bernoulli = rate * (1 - rate)
    variance = max(share.var(), bernoulli / hits.shape[1])
    if standard == "unconditional":
        variance = max(variance, long_run_variance(share, block_length(len(share))))
    return variance / bernoulli
