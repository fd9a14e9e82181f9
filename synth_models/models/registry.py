"""Generators by name."""

from importlib import import_module
from pathlib import Path
from typing import Any

from synth_models.data.scalers import restore_scaler
from synth_models.errors import SynthError, unknown
from synth_models.files import read_arrays, unnest
from synth_models.models.base import Generator, Stored
from synth_models.models.capabilities import Capability
from synth_models.models.migrations import MIGRATIONS

# Cheapest first, which is the order in which a grid runs. A module is imported when its model is first asked for.
# A refusal asks for them all, so these modules import torch only inside the methods that need it.
MODELS = {
    "gaussian": "baselines.gaussian.Gaussian",
    "bootstrap": "baselines.bootstrap.Bootstrap",
    "garch": "baselines.garch.Garch",
    "volnet": "volnet.model.Volnet",
    "tforcing": "timegci.tforcing.TForcing",
    "timegci": "timegci.model.TimeGCI",
    "timegan": "timegan.model.TimeGAN",
    "timegan_paper": "timegan.model.TimeGAN",
    "timegan_notebook": "timegan.model.TimeGAN",
}


def model_class(name: str) -> type[Generator]:
    """The class of a registered name."""
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    module, _, attribute = MODELS[name].rpartition(".")
    return getattr(import_module(f"synth_models.models.{module}"), attribute)


def models_that_can(capability: Capability) -> list[str]:
    """The names of the registered models with a capability."""
    return [name for name in MODELS if model_class(name).can(capability)]


def create(name: str, *, seed: int = 0, device: str | None = None, **settings: Any) -> Generator:
    """An unfitted generator.

    Args:
        name: "volnet" (start here), "garch", "bootstrap", "gaussian", "tforcing", "timegci", "timegan",
            "timegan_paper" or "timegan_notebook".
        seed: of the fit, from 0 to 2**32 - 1. Sampling has a seed of its own.
        device: where a network trains: "cpu", "cuda", or one GPU such as "cuda:1". By default the TimeGANs take CUDA
            if it can be used, and the other models the CPU.
        settings: any of the model's, which its `config` lists. Every model has `window`, the days in a training
            sequence and the default horizon, and `scaler`.

    Raises:
        SynthError: the name or a setting is unknown, or a value is out of range.

    >>> create("bootstrap", block=5).config
    {'window': 24, 'scaler': 'identity', 'block': 5.0}
    """
    model = model_class(name)(name, seed, device, **settings)
    model.alternatives = models_that_can
    return model


def load(path: str | Path) -> Generator:
    """The fitted generator that `save` wrote, with the law that it had then. Nothing is unpickled.

    Args:
        path: a safetensors file from this release or an earlier one. It is never rewritten.

    Raises:
        SynthError: the file is damaged, holds no model, or holds a version that this release cannot read.
    """
    arrays, header = read_arrays(Path(path))
    if "model" not in header:
        raise SynthError(f"{path} does not hold a model")
    name = header["model"]
    version = header["version"]
    current = model_class(name).version
    if version > current:
        raise SynthError(f"{path} holds version {version} of {name}: upgrade synthmarket")
    if version < current and (name, version) not in MIGRATIONS:
        raise SynthError(f"{path} holds version {version} of {name}, which this release cannot read: fit it again")

    model = create(name, seed=header["seed"], **header["settings"])
    scaler = restore_scaler(model.settings.scaler, unnest("scaler", arrays))
    symbols = tuple(header["symbols"]) if header["symbols"] else None
    model.restore(unnest("weights", arrays), scaler, header["assets"], symbols)
    if version < current:
        model.stored = Stored(version, model.weights)
        model.weights = MIGRATIONS[name, version](model)
    return model
