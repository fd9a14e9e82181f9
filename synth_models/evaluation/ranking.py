"""The leaderboard's mathematics. This module needs numpy alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.card import GATES, Card
from synth_models.evaluation.noise import long_run_variance

BASELINE = "garch"
"""The model that every other is tested against."""
SIGNIFICANCE = 0.05
"""The size of the test: the p-value from which a model ties with the winner."""


@dataclass(frozen=True)
class Comparison:
    """A Diebold-Mariano test. A negative difference favours the model over its rival."""

    difference: float
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Standing:
    """One model's line on the leaderboard."""

    model: str
    seeds: int
    """How many were scored."""
    mean: dict[str, float]
    """Each metric that all seeds have, as a mean over them."""
    spread: dict[str, float]
    """The standard deviation over seeds; empty with one seed."""
    failed: dict[str, int]
    """For each gate that any seed fails, how many do."""
    barred: str | None = None
    """Why the model cannot win whatever its scores."""
    rank: int | None = None
    """From 1, among the eligible models."""
    tied: bool = False
    """Whether it is ranked below the winner, and the test cannot separate the two."""
    against_baseline: Comparison | None = None
    against_winner: Comparison | None = None

    @property
    def eligible(self) -> bool:
        """Whether it is ranked: every seed passes every gate, and nothing bars it."""
        return not self.failed and self.barred is None

    @property
    def status(self) -> str:
        """In plain words, why the model is ranked or is not."""
        faults = [self.barred] if self.barred else []
        for gate, count in self.failed.items():
            if count < self.seeds:
                faults.append(f"{GATES[gate]} ({count} of {self.seeds} seeds)")
            else:
                faults.append(GATES[gate])
        return "; ".join(faults) or "passes every gate"


@dataclass(frozen=True)
class Ranking:
    """The leaderboard."""

    standings: list[Standing] = field(default_factory=list)
    """The ranked models first; each part in order of FZ0."""
    remark: str = ""
    """What a reader should know of the win."""

    @property
    def winner(self) -> str | None:
        """The model in first place, if any is eligible."""
        return next((standing.model for standing in self.standings if standing.rank == 1), None)

    @property
    def verdict(self) -> str:
        """The result in a sentence."""
        if not self.standings:
            return "No model has been scored."
        if self.winner:
            ties = ", ".join(standing.model for standing in self.standings if standing.tied)
            doubt = f", though the test cannot separate it from {ties}" if ties else ""
            return f"{self.winner} wins{doubt}. {self.remark}".strip()
        bars = dict.fromkeys(str(standing.barred) for standing in self.standings if not standing.failed)
        if bars:
            return f"No winner: no model that passes the gates is eligible ({'; '.join(bars)})."
        return "None passes: every model fails at least one gate."


def diebold_mariano(losses: np.ndarray, rival: np.ndarray) -> Comparison:
    """Diebold and Mariano's (1995) two-sided test that two series of daily losses [days] have equal means.

    With d = losses - rival, the statistic mean(d) / sqrt(V / days) is taken to be standard normal. V is the Newey-West
    long-run variance of d, over sqrt(days) lags.
    """
    gaps = losses - rival
    difference = float(gaps.mean())
    standard_error = math.sqrt(long_run_variance(gaps, lags=math.isqrt(len(gaps))) / len(gaps))
    if standard_error:
        statistic = difference / standard_error
    elif difference:
        statistic = math.copysign(math.inf, difference)
    else:
        statistic = 0.0
    return Comparison(difference, statistic, p_value=math.erfc(abs(statistic) / math.sqrt(2)))


def rank(cards: Mapping[str, Sequence[Card]], barred: Mapping[str, str] | None = None) -> Ranking:
    """Rank models by mean FZ0, among those whose every seed passes every gate.

    Tests compare each day's loss averaged over seeds, which is not the loss of an ensemble.

    Args:
        cards: For each model, the whole cards of its seeds, all on one holdout. A model with none is left out.
        barred: Models that cannot win, such as quick runs, each with the reason.
    """
    barred = barred or {}
    cards = {model: seeds for model, seeds in cards.items() if seeds}
    _require_comparable(cards)
    losses = {model: np.mean([card.details["daily_fz0"] for card in seeds], axis=0) for model, seeds in cards.items()}
    unranked = [_standing(model, seeds, barred.get(model)) for model, seeds in cards.items()]
    unranked.sort(key=lambda standing: (not standing.eligible, standing.mean["fz0"], standing.model))
    winner = next((standing.model for standing in unranked if standing.eligible), None)

    def test(model: str, rival: str | None) -> Comparison | None:
        if rival not in losses or rival == model:
            return None
        return diebold_mariano(losses[model], losses[rival])

    standings = []
    for place, standing in enumerate(unranked, 1):
        against_winner = test(standing.model, winner)
        standing = replace(standing, against_baseline=test(standing.model, BASELINE), against_winner=against_winner)
        if standing.eligible:
            tied = against_winner is not None and against_winner.p_value >= SIGNIFICANCE
            standing = replace(standing, rank=place, tied=tied)
        standings.append(standing)
    return Ranking(standings)


def _standing(model: str, cards: Sequence[Card], barred: str | None) -> Standing:
    """A model's summary over its seeds, before it meets the others."""
    shared = [name for name in cards[0].metrics if all(name in card.metrics for card in cards)]
    values = {name: np.array([card.metrics[name] for card in cards]) for name in shared}
    failures = {gate: sum(not card.gates[gate] for card in cards) for gate in GATES}
    return Standing(
        model=model,
        seeds=len(cards),
        mean={name: float(seeds.mean()) for name, seeds in values.items()},
        spread={name: float(seeds.std(ddof=1)) for name, seeds in values.items() if len(seeds) > 1},
        failed={gate: count for gate, count in failures.items() if count},
        barred=barred,
    )


def _require_comparable(cards: Mapping[str, Sequence[Card]]) -> None:
    """Refuse a card that lacks a gate, or whose holdout is not that of the first."""
    first_book = None
    for model, seeds in cards.items():
        for card in seeds:
            absent = [gate for gate in GATES if gate not in card.gates]
            if absent:
                raise SynthError(f"a card of {model} cannot be ranked: it lacks the gates {', '.join(absent)}")
            book = card.details["book_returns"][:, 0]
            if first_book is None:
                first_book = book
            if book.shape != first_book.shape or not np.allclose(book, first_book):
                raise SynthError(f"{model} was scored on another holdout than {next(iter(cards))}: score both again")
