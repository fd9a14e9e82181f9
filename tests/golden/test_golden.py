"""Weights and scores change only with their version, or stored cells would pass for current ones."""

import json

import pytest

from tests.golden.record import GOLDEN, SUBJECTS, entry, results


@pytest.mark.parametrize("subject", SUBJECTS)
def test_results_are_those_recorded_for_their_version(subject):
    golden = json.loads(GOLDEN.read_text())
    assert entry(subject) in golden, "record the new version: python -m tests.golden.record"
    # Up to the rounding of single precision on another CPU.
    assert results(subject) == pytest.approx(golden[entry(subject)], rel=2e-3, abs=1e-6), "raise the version"
