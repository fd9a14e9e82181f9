import pytest

import synth_models as sm


@pytest.mark.parametrize("name", ["volnet", "tforcing", "timegci", "timegan"])
@pytest.mark.parametrize(
    ("device", "message"), [("cuda:99", "there is no device 'cuda:99'"), ("gpu", "unknown device"), ("xpu", "unknown")]
)
def test_a_device_that_is_not_there_is_refused_by_name(name, device, message, returns):
    with pytest.raises(sm.SynthError, match=message):
        sm.create(name, device=device).fit(returns[:200])
