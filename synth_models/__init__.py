"""Generators of market scenarios, and the scorecard that tests them.

`create` makes a generator by name, `load` reads a saved one, and `evaluate` scores paths. All returns are daily log
returns, oldest first. Bad input raises `SynthError`.

>>> import numpy as np, synth_models as sm
>>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
>>> sm.create("gaussian").fit(returns).sample(100, horizon=10, seed=0).shape
(100, 10, 3)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synth_models.errors import SynthError

if TYPE_CHECKING:
    from synth_models.evaluation.scorecard import evaluate
    from synth_models.models.registry import create, load

__all__ = ["SynthError", "create", "evaluate", "load"]

# Imported on first use, so that `import synth_models` costs nothing and models need none of the scorecard's libraries.
_MODULES = {"create": "models.registry", "load": "models.registry", "evaluate": "evaluation.scorecard"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULES[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    """With the names that load on first use, so that help() and completion show them."""
    return sorted({*globals(), *__all__})
