"""The registered model's code. MLflow stores this file as text and runs it on load, so nothing is pickled."""

import inspect
from typing import Any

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
from synth_models.scenarios.amounts import read_shock


class BadRequest(MlflowException, sm.SynthError):
    """The scoring server tells its client the message of an MlflowException, and of no other error."""


class Scenarios(PythonModel):
    _skip_type_hint_validation = True  # or MLflow would ask for an annotation of the input, to use as its schema

    def load_context(self, context: PythonModelContext) -> None:
        try:
            self.generator = sm.load(context.artifacts["model"])
        except sm.SynthError as error:
            raise sm.SynthError(f"{error}; `synth run --retrain` in its project packages the champion anew") from None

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
        asked, history = _split(model_input, symbols)
        for key in [*asked, *_params_as_sent()]:
            if key not in params:
                raise unknown("request", str(key), params)
        request = params | asked
        moves = read_shock(request["shock"], symbols)
        request["shock"] = {name: np.log1p(move) for name, move in moves.items()}
        if history is None and self.generator.can(Capability.HISTORY):
            history = History.FITTED
        return self.generator.sample(**request, history=history)


def _split(model_input: Any, symbols: tuple[str, ...]) -> tuple[dict[str, Any], Any]:
    """The request and the history in an input, which holds one of them at most. A history names the model's symbols."""
    if isinstance(model_input, list) and model_input and isinstance(model_input[0], dict):
        model_input = pd.DataFrame(model_input)
    if isinstance(model_input, dict):
        if not set(model_input).isdisjoint(symbols):
            return {}, pd.DataFrame(model_input)
        return {key: _plain(value) for key, value in model_input.items()}, None
    if isinstance(model_input, pd.DataFrame) and len(model_input) == 1:
        row = model_input.to_dict("records")[0]
        if all(isinstance(key, str) and key not in symbols for key in row):
            return _split(row, symbols)
    return {}, model_input


def _plain(value: Any) -> Any:
    """The scoring server turns each value of a request into an array."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def _params_as_sent() -> dict[str, Any]:
    """The caller's own `params`. MLflow drops those outside the signature before a model sees them, and has no hook or
    setting for that, so they are read from the call of its public `predict` that is in progress.
    """
    frame, predict = inspect.currentframe(), inspect.unwrap(PyFuncModel.predict).__code__
    while frame and frame.f_code is not predict:
        frame = frame.f_back
    return (frame.f_locals["params"] or {}) if frame else {}


set_model(Scenarios())
