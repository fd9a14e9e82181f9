"""The `coverage` gate: how often outcomes fall outside their forecasts, against how often a correct forecast's would.

The limits come from the training returns and the number of days tested. The tested breaches have no part in them, so
breaches that come in a row, or on all assets at once, never fare better than scattered ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.card import Check
from synth_models.evaluation.noise import block_length, long_run_variance, placements
from synth_models.evaluation.risk.backtests import BASEL_LEVEL, breach_limits
from synth_models.evaluation.risk.losses import LEVEL
from synth_models.evaluation.risk.series import BOOK_GROUPS, GROUPS, Series
from synth_models.evaluation.risk.var_backtest import is_breach

Standard = Literal["conditional", "unconditional"]
"""What a correct forecast is. A conditional one is right on each day, so its breaches are independent over time. An
unconditional one is right over the long run, and its breaches cluster as the extremes of the training days do."""

GATE_SIZE = 1e-4
"""The probability of a false alarm on one side of one count, as for the Basel red zone."""
BAND_SIZE = 0.025
"""The same for the 95% band that a card shows beside each rate."""
QUARTER = 60
MAX_QUARTER_BREACHES = 9
"""Ten breaches of a 99% VaR put a whole year in the Basel red zone. Independent ones come that close together in
fewer than one in a million ten-year holdouts."""


@dataclass(frozen=True)
class Event:
    """A kind of outcome whose rate the gate tests."""

    name: str
    """The start of the metrics' names."""
    happened: Callable[[np.ndarray], np.ndarray]
    """Where it happened, from the probability integral transform."""
    rate: float
    """How often it happens under a correct forecast."""
    tolerance: float
    """The factor by which the rate may be off, however many days are tested: no model of a market is exact."""
    words: str
    """With a format field for the group's words."""


def _outside_central_80(pit: np.ndarray) -> np.ndarray:
    return np.abs(pit - 0.5) > 0.4


EVENTS = (
    Event("breaches_99", partial(is_breach, level=BASEL_LEVEL), BASEL_LEVEL, 2, "the 99% VaR of {} is breached"),
    Event("breaches_975", partial(is_breach, level=LEVEL), LEVEL, 1.5, "the 97.5% VaR of {} is breached"),
    Event("outside_80", _outside_central_80, 0.2, 1.5, "the central 80% forecast of {} is missed"),
)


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


def coverage_checks(
    train: np.ndarray, days: int, path_days: int, standard: Standard
) -> tuple[list[Check], dict[str, tuple[float, float]]]:
    """The gate's checks of the one-day rates, and each rate's 95% band by its metric's name.

    A correct forecast's count is taken as binomial on `days` / design effect independent days.

    Args:
        train: The training returns [days, assets], on which the design effect is measured.
        days: The number of holdout days.
        path_days: The number of days in all the scored paths. The unconditional standard tests the law behind the
            paths, so it adds the noise of knowing that law from this many days.
        standard: What a correct forecast is.
    """
    tested_days = days if standard == "conditional" else 1 / (1 / days + 1 / path_days)
    training_pit = _empirical_pit(Series.from_training(train).returns(train))
    checks = []
    bands = {}
    for event in EVENTS:
        training_hits = event.happened(training_pit)
        for group in GROUPS:
            metric = f"{event.name}_1d_{group.name}"
            hits = training_hits[:, group.columns]
            effective_days = tested_days / _design_effect(hits, standard)
            low, high = _rate_limits(event, effective_days, outcomes=days * hits.shape[1])
            words = event.words.format(group.words) + " on {:.2%} of days"
            checks.append(Check("coverage", metric, low, high, words))
            bands[metric] = breach_limits(event.rate, effective_days, BAND_SIZE)
    if standard == "conditional":
        for book in BOOK_GROUPS:
            words = f"the 99% VaR of {book.words} is breached {{:.0f}} times within {QUARTER} days"
            checks.append(Check("coverage", f"worst_quarter_1d_{book.name}", 0, MAX_QUARTER_BREACHES, words))
    return checks, bands


def _empirical_pit(returns: np.ndarray) -> np.ndarray:
    """The share of its own series [days, series] that lies below each return, ties counting half."""
    return np.column_stack([1 - placements(series, series) for series in returns.T])


def _rate_limits(event: Event, effective_days: float, outcomes: int) -> tuple[float, float]:
    """The lowest and highest rate that pass, among `outcomes` outcomes: the wider of the noise and the tolerance."""
    low, high = breach_limits(event.rate, effective_days, GATE_SIZE)
    low = min(low, event.rate / event.tolerance)
    high = max(high, event.rate * event.tolerance)
    if low > 0:  # half a breach fails the same counts as any less, and does not print as a limit of zero
        low = max(low, 0.5 / outcomes)
    return low, high


def _design_effect(hits: np.ndarray, standard: Standard) -> float:
    """The variance of the pooled rate of training `hits` [days, series], over that of one series of independent days.

    Both standards count the dependence between series on one day. Only the unconditional counts that between days.
    """
    daily_share = hits.mean(1)
    rate = daily_share.mean()
    if not 0 < rate < 1:
        return 1.0
    bernoulli_variance = rate * (1 - rate)
    variance_if_independent = bernoulli_variance / hits.shape[1]
    variance = max(daily_share.var(), variance_if_independent)
    if standard == "unconditional":
        variance = max(variance, long_run_variance(daily_share, block_length(len(daily_share))))
    return variance / bernoulli_variance
