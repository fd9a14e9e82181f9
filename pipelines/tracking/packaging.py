"""A generator as an MLflow model."""

import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.models import ModelSignature
from mlflow.pyfunc import save_model
from mlflow.types import ParamSchema, ParamSpec

import synth_models
from synth_models.models.base import Generator

REQUIREMENTS = ("mlflow", "narwhals", "numba", "numpy", "safetensors", "scipy", "torch")


def package(model: Generator, folder: Path) -> None:
    """A pyfunc that holds the weights and the library's source, so that it loads where synthmarket is not installed."""
    counts = {"paths": 1000, "horizon": model.settings.window, "seed": 0}
    request = [ParamSpec(name, "long", default) for name, default in counts.items()]
    request += [ParamSpec("volatility", "double", 1.0), ParamSpec("shock", "string", "")]
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # the model needs no input
        weights = Path(scratch, "model.safetensors")
        model.save(weights)
        save_model(
            str(folder),
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"model": str(weights)},
            code_paths=list(synth_models.__path__),
            signature=ModelSignature(params=ParamSchema(request)),
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS],
            metadata={"symbols": list(model.symbols or ())},
        )
