"""A stress on the first day of a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from synth_models.errors import SynthError, unknown
from synth_models.models.capabilities import Capability
from synth_models.models.settings import number

MAX_VOLATILITY = 10  # the largest multiple of volatility, and the inverse of the smallest
MAX_SHOCK = 5  # a log return: a fall of 99.3%


@dataclass(frozen=True)
class Stress:
    """What is imposed on the first day after a history. The model carries on from there.

    Args:
        volatility: multiplies every asset's volatility on the first day; from 0.1 to 10.
        shock: the first day's log returns of some assets, from -5 to 5, by symbol or column number. The other assets
            are drawn given them.

    A stress that changes nothing is false:

    >>> bool(Stress()), bool(Stress(volatility=2)), bool(Stress(shock={"GE": -0.2}))
    (False, True, True)
    """

    volatility: float = 1.0
    shock: Mapping[Any, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        volatility = number("volatility", self.volatility, float, 1 / MAX_VOLATILITY, MAX_VOLATILITY)
        if not isinstance(self.shock, Mapping):
            raise SynthError(f"shock must map assets to log returns, such as {{'GE': -0.2}}, not {self.shock!r}")
        shock = {
            asset: number(f"the shock to {asset}, a log return,", move, float, -MAX_SHOCK, MAX_SHOCK)
            for asset, move in self.shock.items()
        }
        object.__setattr__(self, "volatility", volatility)
        object.__setattr__(self, "shock", shock)

    def __bool__(self) -> bool:
        return bool(self.needs)

    @property
    def needs(self) -> list[Capability]:
        """The capabilities without which a model cannot run this stress."""
        needs = []
        if self.shock:
            needs.append(Capability.SHOCK)
        if self.volatility != 1:
            needs.append(Capability.VOLATILITY)
        return needs

    def shock_by_column(self, symbols: tuple[str, ...] | None, assets: int) -> dict[int, float]:
        """The shock by column number, in ascending order, for a model of `assets` columns named `symbols`."""
        by_column = {}
        for asset, move in self.shock.items():
            if isinstance(asset, Integral) or not symbols:
                column = number("a shocked column", asset, int, 0, assets - 1)
            elif asset in symbols:
                column = symbols.index(asset)
            else:
                raise unknown("symbol", str(asset), symbols)
            if column in by_column:
                raise SynthError(f"the shock names column {column} twice")
            by_column[column] = move
        return dict(sorted(by_column.items()))
