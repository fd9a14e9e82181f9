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

# Beyond these, a panel is more likely transposed or intraday than meant, and its covariances outgrow the memory.
MAX_ASSETS = 2_000
MAX_DAYS = 100_000


@dataclass(frozen=True, eq=False)
class Returns:
    """Daily log returns in float64, each dated by the later of its two days. An index or a slice selects days."""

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
        """The identity of the dates, symbols and values."""
        return digest(self.dates, self.symbols, self.values)


def as_matrix(returns: Any, what: str = "returns") -> tuple[np.ndarray, tuple[str, ...] | None]:
    """Check what a user has passed as returns.

    Args:
        returns: `Returns`, an array [days, assets], a vector for one asset, or a data frame of pandas or polars with a
            column per asset, oldest row first. A frame's date columns are left out.
        what: The argument's name, for messages.

    Returns:
        A finite float64 copy [days, assets], and the assets' names if the input has any.
    """
    symbols = None
    if isinstance(returns, Returns):
        symbols = returns.symbols
        returns = returns.values
    elif nw.dependencies.is_into_dataframe(returns):
        frame = _asset_columns(nw.from_native(returns, eager_only=True), what)
        symbols = tuple(map(str, frame.columns))
        returns = frame.to_numpy()
    try:
        values = np.array(returns, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise SynthError(f"{what} must be numbers shaped [days, assets] ({error})") from error
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or not values.size:
        raise SynthError(f"{what} must be shaped [days, assets], not {list(values.shape)}")
    if len(values) > MAX_DAYS or values.shape[1] > MAX_ASSETS:
        raise SynthError(f"{what} are shaped {list(values.shape)}; the limits are {MAX_DAYS} days, {MAX_ASSETS} assets")
    bad = np.argwhere(~np.isfinite(values))
    if len(bad):
        day, asset = bad[0]
        name = symbols[asset] if symbols else f"column {asset}"
        raise SynthError(f"{what} hold {len(bad)} missing or infinite values, the first in row {day} of {name}")
    return values, symbols


def _asset_columns(frame: nw.DataFrame[Any], what: str) -> nw.DataFrame[Any]:
    """A frame without its dates, which must ascend if it has any, in a column or in its index."""
    date_columns = [name for name, dtype in frame.schema.items() if dtype.is_temporal()]
    dates = frame[date_columns[0]].to_numpy() if date_columns else nw.maybe_get_index(frame)
    if dates is not None and dates.dtype.kind == "M" and np.any(dates[1:] <= dates[:-1]):
        raise SynthError(f"{what} must have one row per day, oldest first: sort them by date")
    frame = frame.drop(date_columns)
    not_numeric = [str(name) for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    if not_numeric:
        raise SynthError(f"{what} must have one numeric column per asset; not numeric: {', '.join(not_numeric)}")
    return frame
