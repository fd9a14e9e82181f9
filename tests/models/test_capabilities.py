import subprocess
import sys

import pytest

import synth_models as sm
from synth_models.models.capabilities import Capability
from synth_models.models.stepwise import Stepwise


def test_a_refusal_words_the_job_as_asked_and_names_the_models_that_can():
    sm.create("garch").require(Capability.HISTORY)
    with pytest.raises(sm.SynthError, match=r"^gaussian cannot go back; these can: garch, volnet, tforcing, timegci$"):
        sm.create("gaussian").require(Capability.HISTORY, "go back")


def test_a_stepwise_subclass_continues_a_history_and_takes_no_stress():
    class Mine(Stepwise):
        pass

    assert [capability for capability in Capability if Mine.can(capability)] == [Capability.HISTORY]


def test_refusing_needs_no_torch():
    code = """
import sys
sys.modules["torch"] = None
import synth_models as sm
from synth_models.models.capabilities import Capability
sm.create("garch").require(Capability.SHOCK)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.endswith("garch cannot take a shock; these can: volnet, tforcing, timegci\n")
