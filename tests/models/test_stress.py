import numpy as np
import pytest

import synth_models as sm
from synth_models.models.stress import Stress


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"volatility": 11}, "volatility must be"),
        ({"volatility": float("nan")}, "volatility must be"),
        ({"shock": "GE=-20%"}, "shock must map assets"),
        ({"shock": {"GE": -20}}, "the shock to GE, a log return"),
    ],
)
def test_a_stress_checks_its_values(fields, message):
    with pytest.raises(sm.SynthError, match=message):
        Stress(**fields)


def test_a_stress_is_given_whole_or_as_keywords_but_not_both(returns):
    model = sm.create("garch").fit(returns)
    whole = model.sample(8, history=returns, stress=Stress(volatility=2))
    np.testing.assert_array_equal(whole, model.sample(8, history=returns, volatility=2))
    assert not np.array_equal(whole, model.sample(8, history=returns, stress=Stress()))
    with pytest.raises(sm.SynthError, match="not both"):
        model.sample(8, history=returns, stress=Stress(volatility=2), volatility=3)
    with pytest.raises(sm.SynthError, match="must be a Stress"):
        model.sample(8, history=returns, stress={"volatility": 2})
