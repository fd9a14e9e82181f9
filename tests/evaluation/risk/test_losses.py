"""Each loss against a closed form."""

import numpy as np
import pytest
from scipy import integrate, stats

from synth_models.evaluation.risk import losses


def test_var_es_and_crps_of_a_normal_law():
    law, var = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000), stats.norm.ppf(0.025)
    assert losses.var_es(law) == pytest.approx((var, -stats.norm.pdf(var) / 0.025), abs=1e-3)
    y = np.array([-3, 0, 0.7])
    closed = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    assert losses.crps(y, law) == pytest.approx(closed, abs=1e-4)


def test_fz0_is_least_at_the_true_var_and_es():
    law = stats.t(5)
    var, outcomes = law.ppf(0.025), law.ppf((np.arange(100_000) + 0.5) / 100_000)
    es = integrate.quad(lambda x: x * law.pdf(x), -np.inf, var)[0] / 0.025
    least = losses.fz0(outcomes, var, es).mean()
    assert least == pytest.approx(np.log(-es), abs=1e-3)
    for one, other in [(0.9, 1), (1.1, 1), (1, 0.9), (1, 1.1), (0.9, 0.9), (1.1, 1.1)]:
        assert losses.fz0(outcomes, var * one, es * other).mean() > least
