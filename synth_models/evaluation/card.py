"""The result of an evaluation. This module needs numpy alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.noise import DEVIATIONS
from synth_models.files import Arrays, read_arrays, write_arrays

VERSION = 4
"""Part of the evaluation id. Raise it when the same inputs give another score, band, limit or gate."""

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
    """Scores of one set of paths. The cards of separate sections merge with `|`.

    Attributes:
        metrics: Each score by name; docs/scores.md defines them.
        gates: True where the gate is passed.
        bands: Where sampling noise alone puts a metric, as (low, high) at a nominal 95%.
        details: Small arrays for figures and for tests between models.
        reasons: Why each failed gate failed, in words.
        limits: The range (low, high) that a gate allows each metric it reads.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    gates: dict[str, bool] = field(default_factory=dict)
    bands: dict[str, tuple[float, float]] = field(default_factory=dict)
    details: Arrays = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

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
        merged = {part.name: getattr(self, part.name) | getattr(other, part.name) for part in fields(self)}
        return Card(**merged)

    def __repr__(self) -> str:
        lines = [f"Card: {len(self.metrics)} metrics, {sum(self.gates.values())} of {len(self.gates)} gates passed"]
        lines += [f"  {GATES[gate]}: {reason}" for gate, reason in self.reasons.items()]
        if self.standard and self.gates.get("coverage"):
            lines.append(f"  passes coverage by the {self.standard} standard")
        for name in HEADLINE:
            if name not in self.metrics:
                continue
            band = "   noise {:.3g} to {:.3g}".format(*self.bands[name]) if name in self.bands else ""
            lines.append(f"  {name:<18}{self.metrics[name]:>10.4g}{band}")
        return "\n".join(lines)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `Card.load` reads."""
        parts = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "details"}
        write_arrays(Path(path), self.details, card=parts)

    @classmethod
    def load(cls, path: str | Path) -> "Card":
        """Read a file that `save` wrote."""
        details, header = read_arrays(Path(path))
        if "card" not in header:
            raise SynthError(f"{path} does not hold a scorecard")
        parts = header["card"]
        for ranges in ("bands", "limits"):  # JSON has no tuples
            parts[ranges] = {name: tuple(ends) for name, ends in parts[ranges].items()}
        return cls(**parts, details=details)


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

    def fault(self, value: float) -> str | None:
        """What is wrong with this value of the metric, in words; None if it is within the limits."""
        if self.low <= value <= self.high:
            return None
        limit = self.low if value < self.low else self.high
        number_format = self.words[self.words.index("{") : self.words.index("}") + 1]
        return f"{self.words.format(value)} (limit {number_format.format(limit)})"


def judge(metrics: dict[str, float], checks: Iterable[Check]) -> Card:
    """A card with the metrics, in which a gate is passed if all of its checks hold.

    >>> judge({"x": 0.5}, [Check("tails", "x", 0.8, np.inf, "losses are {:.0%} of the real ones")])
    Card: 1 metrics, 0 of 1 gates passed
      wrong tails: losses are 50% of the real ones (limit 80%)
    """
    faults: dict[str, list[str]] = {}
    limits: dict[str, tuple[float, float]] = {}
    for check in checks:
        low, high = limits.get(check.metric, (-np.inf, np.inf))
        limits[check.metric] = float(max(low, check.low)), float(min(high, check.high))
        found = faults.setdefault(check.gate, [])
        fault = check.fault(metrics[check.metric])
        if fault:
            found.append(fault)
    return Card(
        metrics={name: float(value) for name, value in metrics.items()},
        gates={gate: not found for gate, found in faults.items()},
        reasons={gate: "; ".join(found) for gate, found in faults.items() if found},
        limits=limits,
    )
