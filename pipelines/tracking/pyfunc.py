"""The registered model's code. MLflow stores this file as text and runs it on load, so nothing is pickled."""

import inspect
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import BAD_REQUEST
from mlflow.pyfunc import PyFuncModel, PythonModel, PythonModelContext

import synth_models as sm
from synth_models.errors import unknown
from synth_models.models.capabilities import Capability
from synth_models.models.stepwise import History
from synth_models.models.stress import Stress
from synth_models.scenarios.amounts import read_shock


class BadRequest(MlflowException, sm.SynthError):
    """The scoring server tells its client the message of an MlflowException, and of no other error."""


class Input(NamedTuple):
    """What a caller's input holds: one of these at most."""

    request: dict[str, Any]
    history: Any


class Scenarios(PythonModel):
    # Private to MLflow, so pyproject.toml bounds its version. Without it MLflow asks for an annotation of the input to
    # use as a schema, and no schema fits both a request and a history.
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self.generator = sm.load(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input, params: Any = None) -> np.ndarray:  # type: ignore[no-untyped-def]
        """Log returns [paths, horizon, assets].

        The input is None, or the request (paths, horizon, seed, volatility, shock) as a dict or a one-row frame, or a
        history of returns to continue. Without a history, a stepwise model continues from the last day that it was
        fitted on. A shock is in simple returns, as "GE=-20%".
        """
        try:
            return self._sample(model_input, params)
        except sm.SynthError as error:
            raise BadRequest(str(error), BAD_REQUEST) from error

    def _sample(self, model_input: Any, params: dict[str, Any]) -> np.ndarray:
        symbols = self.generator.symbols or ()
        asked, history = _read_input(model_input, symbols)
        for key in [*asked, *_params_as_sent()]:
            if key not in params:
                raise unknown("request", str(key), params)
        request = params | asked
        simple_returns = read_shock(request["shock"], symbols)
        stress = Stress(request["volatility"], {name: np.log1p(move) for name, move in simple_returns.items()})
        if history is None and self.generator.can(Capability.HISTORY):
            history = History.FITTED
        return self.generator.sample(
            request["paths"], request["horizon"], history=history, stress=stress, seed=request["seed"]
        )


def _read_input(model_input: Any, symbols: tuple[str, ...]) -> Input:
    """Tell a request from a history, which names the model's symbols or has no names."""
    is_records = isinstance(model_input, list) and len(model_input) > 0 and isinstance(model_input[0], dict)
    if is_records:
        model_input = pd.DataFrame(model_input)
    if isinstance(model_input, pd.DataFrame) and len(model_input) == 1:
        row = model_input.to_dict("records")[0]
        if all(isinstance(key, str) and key not in symbols for key in row):
            model_input = row

    if not isinstance(model_input, dict):
        return Input(request={}, history=model_input)
    if any(key in symbols for key in model_input):
        return Input(request={}, history=pd.DataFrame(model_input))
    return Input(request={key: _scalar(value) for key, value in model_input.items()}, history=None)


def _scalar(value: Any) -> Any:
    """The scoring server turns each value of a request into an array."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def _params_as_sent() -> dict[str, Any]:
    """The caller's own `params`. MLflow drops those outside the signature before a model sees them, and has no hook or
    setting for that, so they are read from the call of its public `predict` that is in progress.
    """
    predict = inspect.unwrap(PyFuncModel.predict).__code__
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is predict:
            return frame.f_locals["params"] or {}
        frame = frame.f_back
    return {}


set_model(Scenarios())
