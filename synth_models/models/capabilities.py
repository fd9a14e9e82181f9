"""What a model can do beyond drawing paths from anywhere in its training period."""

from enum import Enum


class Capability(Enum):
    """A model class declares these in `capabilities`; ask with `model.can` and `model.require`.

    Each value names the job in an error: "garch cannot take a shock".
    """

    HISTORY = "continue a history"
    """`sample(history=...)` and `forecast`, to any horizon."""
    VOLATILITY = "scale its volatility"
    """`sample(history=..., volatility=...)`."""
    SHOCK = "take a shock"
    """`sample(history=..., shock=...)`."""
