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
from synth_models.models.units import asset_names, check_training_returns

MIN_WINDOWS = 100  # overlapping training windows, without which a fit is refused
MAX_SEED = 2**32 - 1
MAX_HORIZON = 25_200  # a century of trading days
MAX_SAMPLE_VALUES = 10**9  # 8 GB in one array
MAX_PATHS = 10**9  # in a stream
CHUNK_VALUES = 2**22  # 32 MB. Another size would give other paths from the same seed.

Sampler = Callable[[int, int, np.random.Generator], np.ndarray]
"""From a number of paths, a horizon and a random generator to log returns [paths, horizon, assets]."""


class Stored(NamedTuple):
    """Weights as the version that fitted them wrote them."""

    version: int
    weights: Arrays


class Generator(ABC):
    """A law of return paths, learned from daily log returns. `sm.create` makes one, and `sm.load` reads one.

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
    """Whether the pipeline should give its fits a GPU."""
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
    """The names of the training columns, if they came in a frame."""

    def __init__(self, name: str, seed: int = 0, device: str | None = None, **settings: Any) -> None:
        self.name = name
        self.device = device
        self.seed: int = number("seed", seed, int, 0, MAX_SEED)
        self.settings = self.resolve(name, settings)

    @classmethod
    def resolve(cls, name: str, settings: dict[str, Any]) -> Any:
        """The checked settings: those given, over the name's preset, over the defaults."""
        known = [spec.name for spec in fields(cls.Settings)]
        for key in settings:
            if key not in known:
                raise unknown(f"{name} setting", key, known)
        preset = cls.presets.get(name, {})
        return cls.Settings(**(preset | settings))

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in self.config.items())
        return f"create({self.name!r}, seed={self.seed}, {settings})"

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, resolved."""
        return asdict(self.settings)

    @property
    def max_horizon(self) -> int:
        """The most days in a path."""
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

    def refusal(self, job: str, capability: Capability = Capability.HISTORY) -> SynthError:
        """The error for a job that this model cannot do, and that those with `capability` can."""
        if self.alternatives is None:
            return SynthError(f"{self.name} cannot {job}")
        return SynthError(f"{self.name} cannot {job}; these can: {', '.join(self.alternatives(capability))}")

    @abstractmethod
    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        """All that the model learns from scaled rows, as named arrays."""

    @abstractmethod
    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        """Scaled windows [paths, horizon, assets] from anywhere in the training period."""

    def fit(self, returns: Any, monitor: Monitor | None = None) -> Self:
        """Learn from daily log returns. The same returns, settings and seed give the same weights.

        Args:
            returns: [days, assets], oldest first, as fractions (0.01 is about 1%): an array, or a polars or pandas
                frame, whose column names become `symbols`. It needs `window` + 99 days.
            monitor: receives losses and checkpoints, and may offer a checkpoint to resume from.

        Returns:
            This model, fitted.

        Raises:
            SynthError: the rows cannot be learned from, or the fit diverged. The model is then left as it was.

        >>> import numpy as np, synth_models as sm
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> sm.create("gaussian").fit(returns).assets
        3
        """
        rows, symbols = as_matrix(returns)
        scaler = self.fit_scaler(rows, symbols)
        return self.fit_sequences(self.sequences(rows, scaler), scaler, symbols, monitor)

    def fit_scaler(self, rows: np.ndarray, symbols: tuple[str, ...] | None = None) -> Scaler:
        """The first step of `fit`: check log returns [days, assets], and fit the scaler that the settings name."""
        window = self.settings.window
        needed = window + MIN_WINDOWS - 1
        if len(rows) < needed:
            raise SynthError(f"too few rows: windows of {window} days need {needed} training returns, not {len(rows)}")
        check_training_returns(rows, asset_names(symbols, rows.shape[1]))
        return fit_scaler(self.settings.scaler, rows)

    def sequences(self, rows: np.ndarray, scaler: Scaler) -> Sequences:
        """The second step of `fit`: scale log returns [days, assets], and cut them into windows."""
        return Sequences(scaler.transform(rows), self.settings.window)

    def fit_sequences(
        self, data: Sequences, scaler: Scaler, symbols: tuple[str, ...] | None = None, monitor: Monitor | None = None
    ) -> Self:
        """The last step of `fit`: train on `data`, which `scaler` has scaled."""
        learner = copy(self)  # `_train` may read the new scaler, and a fit that fails leaves this model as it was
        learner.scaler = scaler
        weights = learner._train(data, monitor or Monitor())
        for name, array in weights.items():
            if not np.isfinite(array).all():
                raise SynthError(f"{self.name} diverged: {name} is not finite")
        return self.restore(weights, scaler, data.rows.shape[1], symbols)

    def restore(self, weights: Arrays, scaler: Scaler, assets: int, symbols: tuple[str, ...] | None) -> Self:
        """Become the fitted model that these parts describe."""
        self.weights = {name: np.array(array, order="C") for name, array in weights.items()}
        self.stored = Stored(self.version, self.weights)
        self.scaler = scaler
        self.assets = assets
        self.symbols = symbols
        return self

    def sample(
        self,
        paths: int,
        horizon: int | None = None,
        *,
        history: Any = None,
        volatility: float = 1.0,
        shock: Mapping[Any, float] | None = None,
        stress: Stress | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        """Draw paths of daily log returns.

        Args:
            paths: how many. paths x horizon x assets may be at most 10**9; `stream` has no such limit.
            horizon: days in a path, from 1 to `max_horizon`. The default is the `window` setting.
            history: daily log returns [days, assets], oldest first, whose last row the paths follow. A frame is matched
                by column name. Without a history, paths start anywhere in the training period.
            volatility: multiplies every asset's volatility on the first day; from 0.1 to 10. It needs a history.
            shock: the first day's log returns of some assets, from -5 to 5, by symbol or column number. The other
                assets are drawn given them. It needs a history.
            stress: `volatility` and `shock` as one `Stress`, in place of those two.
            seed: from 0 to 2**32 - 1. The same request and seed give the same paths.

        Returns:
            Log returns [paths, horizon, assets], with the assets in the order of training.

        Raises:
            SynthError: an argument is out of range, or the model cannot take a history or that stress (see `can`).

        >>> import numpy as np, synth_models as sm
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> model = sm.create("garch").fit(returns)
        >>> model.sample(1000, horizon=10, history=returns, volatility=2).shape
        (1000, 10, 3)
        """
        days = self._checked_horizon(horizon)
        drawn = np.empty((self._checked_paths(paths, days), days, self.assets))
        chunks = self.stream(paths, days, history=history, volatility=volatility, shock=shock, stress=stress, seed=seed)
        done = 0
        for chunk in chunks:
            drawn[done : done + len(chunk)] = chunk
            done += len(chunk)
        return drawn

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
        """Draw the paths of `sample` a chunk at a time, for more than memory holds.

        The arguments are those of `sample`, but `paths` may be up to 10**9. They are checked at the call, before the
        first chunk is drawn.

        Yields:
            Log returns [some paths, horizon, assets], of at most 32 MB or one path.

        >>> import numpy as np, synth_models as sm
        >>> model = sm.create("gaussian").fit(np.random.default_rng(0).normal(0, 0.01, (500, 3)))
        >>> [len(chunk) for chunk in model.stream(6000, horizon=252)]
        [5548, 452]
        """
        days = self._checked_horizon(horizon)
        self._checked_paths(1, days)  # a chunk holds at least one path
        rng = seeded_rng(seed)
        paths = number("paths", paths, int, 1, MAX_PATHS)
        draw = self._sampler(history, _one_stress(stress, volatility, shock))
        chunk_size = max(1, CHUNK_VALUES // (days * self.assets))
        return (draw(min(chunk_size, paths - done), days, rng) for done in range(0, paths, chunk_size))

    def _sampler(self, history: Any, stress: Stress) -> Sampler:
        """Check a start and its stress, and give what draws from there."""
        for capability in stress.needs:
            self.require(capability)
        if history is not None:
            self.require(Capability.HISTORY)
        return lambda paths, horizon, rng: self.scaler.inverse(self._draw(paths, horizon, rng))

    @property
    def weights_digest(self) -> str:
        """A digest of the learned arrays and the scaler, which identifies the fitted law."""
        return digest(self._stored_arrays())

    def save(self, path: str | Path) -> None:
        """Write the fitted model to one safetensors file, which `sm.load` reads. Nothing is pickled.

        The files of `bootstrap` and `garch` give their training returns away: share them only as you would the data.

        Args:
            path: the file. One that exists is replaced only once the new one is whole.
        """
        arrays = self._stored_arrays()
        header = {"model": self.name, "version": self.stored.version, "seed": self.seed, "settings": self.config}
        write_arrays(Path(path), arrays, **header, assets=self.assets, symbols=self.symbols)

    def _stored_arrays(self) -> Arrays:
        self._require_fitted()
        return nest("weights", self.stored.weights) | nest("scaler", vars(self.scaler))

    def _require_fitted(self) -> None:
        if not hasattr(self, "weights"):
            raise SynthError(f"{self.name} is not fitted yet: call fit(returns) first")

    def _checked_horizon(self, horizon: int | None) -> int:
        """The days in a path, if the model is fitted and can reach so far."""
        self._require_fitted()
        if horizon is None:
            horizon = self.settings.window
        days = number("horizon", horizon, int, 1, MAX_HORIZON)
        if days > self.max_horizon:
            job = f"reach {days} days, since it learns windows of {self.max_horizon}"
            raise self.refusal(job, Capability.HISTORY)
        return days

    def _checked_paths(self, paths: int, days: int) -> int:
        """The number of paths, if they fit in one array."""
        return number("paths", paths, int, 1, MAX_SAMPLE_VALUES // (days * self.assets))


def seeded_rng(seed: int) -> np.random.Generator:
    """The random generator of a request, once its seed is checked."""
    return np.random.default_rng(number("seed", seed, int, 0, MAX_SEED))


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
