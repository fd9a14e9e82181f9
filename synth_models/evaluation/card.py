"""The result of an evaluation. This module needs numpy alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.noise import DEVIATIONS
from synth_models.files import Arrays, read_arrays, write_arrays

VERSION = 4
"""Part of the evaluation id. Raise it when the same inputs give another card."""

GATES = {
    "not_collapsed": "collapsed",
    "not_copied": "copies its training data",
    "dependence": "wrong dependence",
    "dynamics": "wrong dynamics",
    "tails": "wrong tails",
    "coverage": "fails coverage",
}
"""Each gate's name, and what is said of a generator that fails it."""

HEADLINE = {
    "fz0": "FZ0",
    "crps": "CRPS",
    "auc": "AUC",
    "pca_spread": "PCA spread",
    "correlation_error": "Correlation error",
    "es_error": "1% ES error",
    "acf_error": "ACF error",
    "abs_acf_error": "Absolute ACF error",
}
"""The metrics to read first, and their labels."""


@dataclass(frozen=True, eq=False, repr=False)
class Card:
    """Scores of one set of paths. The cards of separate sections merge with `|`."""

    metrics: dict[str, float] = field(default_factory=dict)
    gates: dict[str, bool] = field(default_factory=dict)
    """True where the gate is passed."""
    bands: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Where sampling noise alone puts a metric, at a nominal 95%."""
    details: Arrays = field(default_factory=dict)
    """Small arrays for figures and for tests between models."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each failed gate failed."""
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The range that a gate allows each metric it reads."""

    @property
    def passed(self) -> bool:
        """Whether the card holds every gate and passes them all."""
        return all(self.gates.get(gate, False) for gate in GATES)

    @property
    def standard(self) -> str | None:
        """The standard that `coverage` was held to, "conditional" or "unconditional"; None if the card does not say."""
        if "conditional_standard" not in self.metrics:
            return None
        return "conditional" if self.metrics["conditional_standard"] else "unconditional"

    def __or__(self, other: "Card") -> "Card":
        return Card(*(getattr(self, part.name) | getattr(other, part.name) for part in fields(self)))

    def __repr__(self) -> str:
        lines = [f"Card: {len(self.metrics)} metrics, {sum(self.gates.values())} of {len(self.gates)} gates passed"]
        lines += [f"  {GATES[gate]}: {reason}" for gate, reason in self.reasons.items()]
        if self.standard and self.gates.get("coverage"):
            lines.append(f"  passes coverage by the {self.standard} standard")
        for name in filter(self.metrics.__contains__, HEADLINE):
            band = "   noise {:.3g} to {:.3g}".format(*self.bands[name]) if name in self.bands else ""
            lines.append(f"  {name:<18}{self.metrics[name]:>10.4g}{band}")
        return "\n".join(lines)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `Card.load` reads."""
        parts = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "details"}
        write_arrays(Path(path), self.details, card=parts)

    @classmethod
    def load(cls, path: str | Path) -> "Card":
        details, header = read_arrays(Path(path))
        if "card" not in header:
            raise SynthError(f"{path} does not hold a scorecard")
        parts = header["card"]
        ranges = {part: {name: tuple(ends) for name, ends in parts[part].items()} for part in ("bands", "limits")}
        return cls(**parts | ranges, details=details)


@dataclass(frozen=True)
class Check:
    """One condition of a gate: a metric stays between two limits."""

    gate: str
    metric: str
    low: float
    high: float
    words: str
    """What the metric says, with one format field for its value."""
    deviations: float = DEVIATIONS
    """How far outside the noise, in its standard deviations, the metric must also lie to fail."""


def judge(metrics: dict[str, float], checks: Iterable[Check]) -> Card:
    """A card with the metrics, in which a gate is passed if all of its checks hold.

    >>> judge({"x": 0.5}, [Check("tails", "x", 0.8, np.inf, "losses are {:.0%} of the real ones")])
    Card: 1 metrics, 0 of 1 gates passed
      wrong tails: losses are 50% of the real ones (limit 80%)
    """
    faults: dict[str, list[str]] = {}
    limits: dict[str, tuple[float, float]] = {}
    for check in checks:
        value, found = metrics[check.metric], faults.setdefault(check.gate, [])
        low, high = limits.get(check.metric, (-np.inf, np.inf))
        limits[check.metric] = float(max(low, check.low)), float(min(high, check.high))
        if not check.low <= value <= check.high:
            style = check.words[check.words.index("{") : check.words.index("}") + 1]
            limit = style.format(check.low if value < check.low else check.high)
            found.append(f"{check.words.format(value)} (limit {limit})")
    return Card(
        metrics={name: float(value) for name, value in metrics.items()},
        gates={gate: not found for gate, found in faults.items()},
        reasons={gate: "; ".join(found) for gate, found in faults.items() if found},
        limits=limits,
    )
