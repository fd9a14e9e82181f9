"""Where each holdout day's forecast comes from: a fitted model, or a function."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

import numpy as np

from synth_models.errors import SynthError

Forecast = Callable[[Iterable[int], int, int], Iterator[np.ndarray]]
"""`forecast(origins, paths, horizon)` yields for each origin i the log returns [paths, horizon, assets] that follow
the first i days of the holdout."""


@runtime_checkable
class FittedModel(Protocol):
    """What the scorecard reads of any fitted generator."""

    assets: int
    symbols: tuple[str, ...] | None


@runtime_checkable
class Forecaster(Protocol):
    """A generator that can continue a history."""

    def forecast(
        self, returns: Any, origins: Iterable[int], paths: int, horizon: int, seed: int
    ) -> Iterator[np.ndarray]:
        """For each origin t, the paths that follow `returns[:t]`."""


def check_model(model: object, assets: int, symbols: tuple[str, ...] | None) -> None:
    """Refuse a model that is not fitted, or whose columns are not those of the training returns."""
    if not isinstance(model, FittedModel):
        raise SynthError("model must be a fitted generator, such as sm.create('volnet').fit(train)")
    if model.assets != assets:
        raise SynthError(f"the model was fitted on {model.assets} assets, and the training returns have {assets}")
    if model.symbols and symbols and model.symbols != symbols:
        raise SynthError(f"the training returns must have the model's columns, in order: {', '.join(model.symbols)}")


def model_forecast(model: Forecaster, train: np.ndarray, holdout: np.ndarray, seed: int) -> Forecast:
    """The model's forecasts of the holdout. Each has seen the training days and the holdout up to its origin."""
    history = np.vstack([train, holdout])

    def forecast(origins: Iterable[int], paths: int, horizon: int) -> Iterator[np.ndarray]:
        rows = (len(train) + origin for origin in origins)
        return model.forecast(history, rows, paths, horizon, seed)

    return forecast


def checked_draws(forecast: Forecast, origins: range, paths: int, horizon: int, assets: int) -> Iterator[np.ndarray]:
    """The draws [paths, horizon, assets] from each origin, refusing any that are absent, misshapen or not finite."""
    if not callable(forecast):
        raise SynthError(f"forecast must be a function of (origins, paths, horizon), not a {type(forecast).__name__}")
    shape = (paths, horizon, assets)
    forecasts = iter(forecast(origins, paths, horizon))
    for origin in origins:
        draws = next(forecasts, None)
        if draws is None:
            raise SynthError(f"the forecast stopped before holdout day {origin}; it must yield draws for every origin")
        if np.shape(draws) != shape:
            raise SynthError(f"the forecast must yield draws shaped {list(shape)}, not {list(np.shape(draws))}")
        if not np.isfinite(draws).all():
            raise SynthError(f"the forecast for holdout day {origin} holds missing or infinite values")
        yield np.asarray(draws)
