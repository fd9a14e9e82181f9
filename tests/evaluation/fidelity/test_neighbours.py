"""Nearest neighbours, against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist

from synth_models.evaluation.fidelity.neighbours import two_nearest
from tests.evaluation.laws import seeds


@given(seeds)
def test_two_nearest_matches_scipy(rng):
    points, references = rng.normal(size=(20, 5)), rng.normal(size=(30, 5))
    assert two_nearest(points, references) == pytest.approx(np.sort(cdist(points, references))[:, :2].T)
