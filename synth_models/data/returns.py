"""Daily log returns: the dated panel, and the check on what users pass in its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from synth_models.digests import digest
from synth_models.errors import SynthError
from synth_models.wording import some

MAX_ASSETS = 2_000
MAX_DAYS = 100_000


@dataclass(frozen=True, eq=False)
class Returns:
    """Log returns in float64, each dated by the later of its two days."""

    dates: np.ndarray  # datetime64[D], ascending
    symbols: tuple[str, ...]
    values: np.ndarray  # [days, assets]

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, days: slice | np.ndarray) -> "Returns":
        return Returns(self.dates[days], self.symbols, self.values[days])

    def select(self, symbols: Sequence[str]) -> "Returns":
        """The returns of these symbols alone, in the order given."""
        absent = [symbol for symbol in symbols if symbol not in self.symbols]
        if absent:
            raise SynthError(f"no returns for {some(absent)}; the symbols are {some(self.symbols)}")
        columns = [self.symbols.index(symbol) for symbol in symbols]
        return Returns(self.dates, tuple(symbols), self.values[:, columns])

    @cached_property
    def digest(self) -> str:
        return digest(self.dates, self.symbols, self.values)


def as_matrix(returns: Any, what: str = "returns") -> tuple[np.ndarray, tuple[str, ...] | None]:
    """Finite float64 [days, assets], and the assets' names if it has any, from `Returns`, an array or a data frame.

    A frame's date columns are left out. A vector is one asset.
    """
    symbols = None
    if isinstance(returns, Returns):
        returns, symbols = returns.values, returns.symbols
    elif nw.dependencies.is_into_dataframe(returns):
        frame = nw.from_native(returns, eager_only=True)
        dated = [name for name, dtype in frame.schema.items() if dtype.is_temporal()]
        index = nw.maybe_get_index(frame)
        dates = frame[dated[0]].to_numpy() if dated else index
        if dates is not None and dates.dtype.kind == "M" and np.any(dates[1:] <= dates[:-1]):
            raise SynthError(f"{what} must have one row per day, oldest first: sort them by date")
        frame = frame.drop(dated)
        if text := [str(name) for name, dtype in frame.schema.items() if not dtype.is_numeric()]:
            raise SynthError(f"{what} must have one numeric column per asset; not numeric: {', '.join(text)}")
        returns, symbols = frame.to_numpy(), tuple(map(str, frame.columns))
    try:
        values = np.array(returns, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise SynthError(f"{what} must be numbers shaped [days, assets] ({error})") from error
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not values.size:
        raise SynthError(f"{what} must be shaped [days, assets], not {list(values.shape)}")
    if len(values) > MAX_DAYS or values.shape[1] > MAX_ASSETS:
        raise SynthError(f"{what} are shaped {list(values.shape)}; the limits are {MAX_DAYS} days, {MAX_ASSETS} assets")
    if len(bad := np.argwhere(~np.isfinite(values))):
        day, asset = bad[0]
        name = symbols[asset] if symbols else f"column {asset}"
        raise SynthError(f"{what} hold {len(bad)} missing or infinite values, the first in row {day} of {name}")
    return values, symbols
