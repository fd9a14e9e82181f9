"""The registered model, called from Python and through MLflow's scoring server."""

import json

import numpy as np
import pandas as pd
import pytest

import synth_models as sm

ASKED = {"paths": 3, "horizon": 2}


@pytest.fixture(scope="module")
def frame(returns):
    return pd.DataFrame(returns[:300], columns=list("ABC"))


@pytest.fixture(scope="module")
def model(frame):
    return sm.create("volnet", steps=2).fit(frame)


@pytest.fixture(scope="module")
def champion(model, tmp_path_factory):
    from pipelines.tracking.packaging import package  # first, to set MLflow's environment

    package(model, folder := tmp_path_factory.mktemp("champion") / "model")
    from mlflow.pyfunc import load_model

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)  # so that the path to the model's own copy of the code is taken off again
        yield load_model(str(folder))


@pytest.fixture(scope="module")
def post(champion):
    from mlflow.pyfunc.scoring_server import invocations

    def post(body):
        reply = invocations(json.dumps(body), "application/json", champion, champion.metadata.get_input_schema())
        return np.array(json.loads(reply.response)["predictions"])

    return post


def test_it_continues_from_the_last_day_that_it_was_fitted_on(champion, model, frame):
    np.testing.assert_array_equal(champion.predict(ASKED), model.sample(**ASKED, history=frame))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda request: {"inputs": request},
        lambda request: {"inputs": [request]},
        lambda request: {"instances": [request]},
        lambda request: {"dataframe_records": [request]},
        lambda request: {"inputs": {}, "params": request},
    ],
)
def test_the_server_takes_a_request_in_each_of_its_forms(post, model, frame, wrap):
    served = post(wrap(ASKED | {"seed": 4, "volatility": 2.0, "shock": "A=-20%"}))
    expected = model.sample(**ASKED, seed=4, history=frame, volatility=2, shock={"A": np.log1p(-0.2)})
    np.testing.assert_array_equal(served, expected)


@pytest.mark.parametrize("days", [1, 50])
def test_the_server_takes_a_history(post, model, frame, days):
    history = frame[:days]
    forms = [
        {"inputs": history.to_numpy().tolist()},
        {"inputs": history.to_dict("list")},
        {"dataframe_records": history.to_dict("records")},
    ]
    for form in forms:
        np.testing.assert_array_equal(post(form | {"params": ASKED}), model.sample(**ASKED, history=history))


def test_a_misspelt_key_is_refused_wherever_it_is(champion, post, frame):
    from mlflow.exceptions import MlflowException

    typo, message = {"volatilty": 2.0}, "unknown request 'volatilty' .did you mean 'volatility'"
    for given in [(None, typo), (frame, typo), (ASKED, typo), (typo,), (pd.DataFrame([ASKED | typo]),)]:
        with pytest.raises(sm.SynthError, match=message):
            champion.predict(*given)
    for body in [{"inputs": ASKED, "params": typo}, {"inputs": ASKED | typo}]:
        with pytest.raises(MlflowException, match=message) as raised:
            post(body)
        assert raised.value.get_http_status_code() == 400


def test_a_history_in_percent_is_refused(champion, frame):
    with pytest.raises(sm.SynthError, match="percent"):
        champion.predict(100 * frame, ASKED)
