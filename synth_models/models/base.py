"""The contract that every generator keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from synth_models.data.returns import as_matrix
from synth_models.data.scalers import Scaler, fit_scaler
from synth_models.data.sequences import Sequences
from synth_models.digests import digest
from synth_models.errors import SynthError, unknown
from synth_models.files import Arrays, nest, write_arrays
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.settings import Settings, number
from synth_models.models.stress import Stress

MIN_WINDOWS = 100
MAX_SEED = 2**32 - 1
MAX_HORIZON = 25_200
MAX_SAMPLE_VALUES = 10**9  # 8 GB in one array
MAX_PATHS = 10**9  # in a stream
CHUNK_VALUES = 2**22  # 32 MB. Another size would give other paths from the same seed.

Draw = Callable[[int, int, np.random.Generator], np.ndarray]


class Stored(NamedTuple):
    """Weights as the version that fitted them wrote them."""

    version: int
    weights: Arrays


class Generator(ABC):
    """A law of return paths, learned from daily log returns.

    A subclass declares its `Settings`, and writes `_train` and `_draw`, both in scaled units. All that it learns goes
    into the arrays that `_train` returns, and it draws from those alone: so a loaded model samples what the fresh one
    did.
    """

    Settings: ClassVar[type[Settings]] = Settings
    version: ClassVar[int] = 1
    """Part of the fit id. Raise it when the same data and settings give other weights, and see migrations.py."""
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """Defaults that differ by registered name."""
    quick: ClassVar[dict[str, Any]] = {}
    """The smoke budget: a ceiling on each of these settings."""
    uses_gpu: ClassVar[bool] = False
    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    """What it can do beyond drawing paths from anywhere in the training period."""

    alternatives: Callable[[Capability], list[str]] | None = None
    """Gives the names of the models with a capability, which a refusal suggests. The registry supplies it."""

    settings: Any
    scaler: Scaler
    weights: Arrays
    stored: Stored
    """What `save` writes and `weights_digest` covers. It differs from `weights` only after a migration."""
    assets: int
    symbols: tuple[str, ...] | None

    def __init__(self, name: str, seed: int = 0, device: str | None = None, **settings: Any) -> None:
        self.name, self.device = name, device
        self.seed: int = number("seed", seed, int, 0, MAX_SEED)
        self.settings = self.resolve(name, settings)

    @classmethod
    def resolve(cls, name: str, settings: dict[str, Any]) -> Any:
        """The checked settings: those given, over the name's preset, over the defaults."""
        known = [spec.name for spec in fields(cls.Settings)]
        if stray := [key for key in settings if key not in known]:
            raise unknown(f"{name} setting", stray[0], known)
        return cls.Settings(**cls.presets.get(name, {}) | settings)

    def __repr__(self) -> str:
        return f"create({self.name!r}, seed={self.seed}, {', '.join(f'{k}={v!r}' for k, v in self.config.items())})"

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, resolved."""
        return asdict(self.settings)

    @property
    def max_horizon(self) -> int:
        return MAX_HORIZON

    @property
    def range_bounded(self) -> bool:
        """Whether no draw can leave the range of the training rows because the output is a sigmoid."""
        return False

    @classmethod
    def can(cls, capability: Capability) -> bool:
        """Whether the model has a capability, such as `Capability.HISTORY`."""
        return capability in cls.capabilities

    def require(self, capability: Capability, job: str | None = None) -> None:
        """Raise a SynthError that names the models with `capability`, unless this one has it.

        `job` completes "garch cannot ...", in place of the capability's own words.
        """
        if not self.can(capability):
            raise self.refusal(job or capability.value, capability)

    @abstractmethod
    def _train(self, data: Sequences, monitor: Monitor) -> Arrays: ...

    @abstractmethod
    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        """Windows [paths, horizon, assets] from anywhere in the training period."""

    def fit(self, returns: Any, monitor: Monitor | None = None) -> Self:
        """Learn from daily log returns [days, assets], oldest first: an array, or a polars or pandas frame."""
        rows, symbols = as_matrix(returns)
        scaler = self.fit_scaler(rows, symbols)
        return self.fit_sequences(self.sequences(rows, scaler), scaler, symbols, monitor)

    def fit_scaler(self, rows: np.ndarray, symbols: tuple[str, ...] | None = None) -> Scaler:
        """The first step of `fit`, which refuses rows that cannot be learned from."""
        if len(rows) < (needed := self.settings.window + MIN_WINDOWS - 1):
            raise SynthError(
                f"too few rows: windows of {self.settings.window} days need {needed} training returns, not {len(rows)}"
            )
        names = np.array(symbols or [f"column {asset}" for asset in range(rows.shape[1])])
        if (flat := np.ptp(rows, axis=0) < 1e-14).any():
            raise SynthError(f"the training returns of {', '.join(names[flat])} never vary: leave them out")
        if (levels := (rows.min(0) > 0) & (np.median(rows, axis=0) > 0.5)).any():
            raise SynthError(f"the values of {', '.join(names[levels])} look like prices; pass daily log returns")
        return fit_scaler(self.settings.scaler, rows)

    def sequences(self, rows: np.ndarray, scaler: Scaler) -> Sequences:
        """The second step of `fit`."""
        return Sequences(scaler.transform(rows), self.settings.window)

    def fit_sequences(
        self, data: Sequences, scaler: Scaler, symbols: tuple[str, ...] | None = None, monitor: Monitor | None = None
    ) -> Self:
        """The last step of `fit`."""
        learner = copy(self)  # `_train` may read the new scaler, and a fit that fails leaves this model as it was
        learner.scaler = scaler
        weights = learner._train(data, monitor or Monitor())
        if broken := [name for name, array in weights.items() if not np.isfinite(array).all()]:
            raise SynthError(f"{self.name} diverged: {broken[0]} is not finite")
        return self.restore(weights, scaler, data.rows.shape[1], symbols)

    def restore(self, weights: Arrays, scaler: Scaler, assets: int, symbols: tuple[str, ...] | None) -> Self:
        """Become the fitted model that these parts describe."""
        self.weights = {name: np.array(array, order="C") for name, array in weights.items()}
        self.stored = Stored(self.version, self.weights)
        self.scaler, self.assets, self.symbols = scaler, assets, symbols
        return self

    def sample(self, paths: int, horizon: int | None = None, **options: Any) -> np.ndarray:
        """Log returns [paths, horizon, assets] in real units: all that `stream` yields, with the same options."""
        days, _ = self._request(paths, horizon, 0)
        out, done = np.empty((paths, days, self.assets)), 0
        for chunk in self.stream(paths, horizon, **options):
            out[done : done + len(chunk)] = chunk
            done += len(chunk)
        return out

    def stream(
        self,
        paths: int,
        horizon: int | None = None,
        *,
        history: Any = None,
        volatility: float = 1.0,
        shock: Mapping[Any, float] | None = None,
        stress: Stress | None = None,
        seed: int = 0,
    ) -> Iterator[np.ndarray]:
        """Paths in chunks [some paths, horizon, assets] of bounded size. They follow the last row of `history`, or
        without one start anywhere in the training period.

        Stepwise models alone take a history or a stress. `volatility` multiplies every asset's volatility on the first
        day. `shock` fixes the first day's log returns of some assets, by symbol or column number, and the others are
        drawn given them. The model carries on from there.
        """
        days, rng = self._request(1, horizon, seed)
        paths, size = number("paths", paths, int, 1, MAX_PATHS), max(1, CHUNK_VALUES // (days * self.assets))
        draw = self._source(history, _one_stress(stress, volatility, shock))
        return (draw(min(size, paths - done), days, rng) for done in range(0, paths, size))

    def _source(self, history: Any, stress: Stress) -> Draw:
        """Check a start and its stress, and give what draws from there in real units."""
        for capability in stress.needs:
            self.require(capability)
        if history is not None:
            self.require(Capability.HISTORY)
        return lambda paths, horizon, rng: self.scaler.inverse(self._draw(paths, horizon, rng))

    def refusal(self, job: str, capability: Capability = Capability.HISTORY) -> SynthError:
        """The error for a job that needs a capability which this model lacks."""
        if self.alternatives is None:
            return SynthError(f"{self.name} cannot {job}")
        return SynthError(f"{self.name} cannot {job}; these can: {', '.join(self.alternatives(capability))}")

    @property
    def weights_digest(self) -> str:
        return digest(self._arrays())

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `sm.load` reads."""
        arrays = self._arrays()
        header = {"model": self.name, "version": self.stored.version, "seed": self.seed, "settings": self.config}
        write_arrays(Path(path), arrays, **header, assets=self.assets, symbols=self.symbols)

    def _arrays(self) -> Arrays:
        self._require_fitted()
        return nest("weights", self.stored.weights) | nest("scaler", vars(self.scaler))

    def _require_fitted(self) -> None:
        if not hasattr(self, "weights"):
            raise SynthError(f"{self.name} is not fitted yet: call fit(returns) first")

    def _request(self, paths: int, horizon: int | None, seed: int) -> tuple[int, np.random.Generator]:
        """Check a request for paths; give its horizon and random generator."""
        self._require_fitted()
        days = number("horizon", self.settings.window if horizon is None else horizon, int, 1, MAX_HORIZON)
        if days > self.max_horizon:
            raise self.refusal(f"reach {days} days, since it learns windows of {self.max_horizon}")
        number("paths", paths, int, 1, MAX_SAMPLE_VALUES // (days * self.assets))
        return days, np.random.default_rng(number("seed", seed, int, 0, MAX_SEED))


def _one_stress(stress: Stress | None, volatility: float, shock: Mapping[Any, float] | None) -> Stress:
    """The stress of a request, which gives it either whole or as keywords."""
    from_keywords = Stress(volatility, {} if shock is None else shock)
    if stress is None:
        return from_keywords
    if not isinstance(stress, Stress):
        raise SynthError(f"stress must be a Stress, such as Stress(volatility=2), not {stress!r}")
    if from_keywords:
        raise SynthError("pass either stress, or volatility and shock, not both")
    return stress
