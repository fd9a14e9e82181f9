"""Histories, stresses and long paths, for every model that goes one day at a time."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

import synth_models as sm

BUDGETS = {"garch": {}, "volnet": {"steps": 200}, "tforcing": {"steps": 150}}


@pytest.fixture(scope="module")
def models(returns):
    frame = pl.DataFrame(returns, schema=list("ABC"))
    return {name: sm.create(name, **settings).fit(frame) for name, settings in BUDGETS.items()}


@pytest.mark.parametrize("name", BUDGETS)
def test_a_stormy_history_is_followed_by_a_storm_that_fades(models, returns, name):
    calm, stormy = (np.vstack([returns, factor * returns[-30:]]) for factor in (0.5, 3))
    low, high = (models[name].sample(2000, 250, history=history).std((0, 2)) for history in (calm, stormy))
    assert high[0] > 1.7 * low[0]
    assert high[-20:].mean() / low[-20:].mean() < 0.7 * high[0] / low[0]


@pytest.mark.parametrize("name", BUDGETS)
def test_no_row_from_the_origin_on_changes_a_forecast(models, returns, name):
    def forecast(first_changed):
        rows = np.vstack([returns[:first_changed], 5 * returns[first_changed:]])
        return next(models[name].forecast(rows, [700], 50, horizon=3))

    np.testing.assert_array_equal(forecast(700), forecast(len(returns)))
    assert not np.allclose(forecast(699), forecast(700))


@pytest.mark.parametrize("name", BUDGETS)
def test_ten_year_paths_keep_the_training_volatility_drift_and_correlation(models, returns, name):
    late = models[name].sample(100, 2520)[:, 1260:].reshape(-1, 3)
    np.testing.assert_allclose(late.std(0), returns.std(0), rtol=0.25)
    np.testing.assert_allclose((late.mean(0) - returns.mean(0)) / returns.std(0), 0, atol=0.04)
    np.testing.assert_allclose(np.corrcoef(late.T), np.corrcoef(returns.T), atol=0.1)


def share_of_near_copies(paths, returns):
    """Of days that are ten times nearer to one training day than to any other. Chance gives 0.1%."""
    unit = returns.std(0)
    distances = KDTree(returns / unit).query(paths.reshape(-1, 3) / unit, k=2)[0]
    return np.mean(distances[:, 0] < distances[:, 1] / 10)


@pytest.mark.parametrize("name", ["volnet", "tforcing"])
def test_no_day_is_a_training_day(models, returns, name):
    copies = sm.create("bootstrap").fit(returns).sample(25)
    copies *= np.random.default_rng(0).normal(1, 1e-3, copies.shape)
    paths = models[name].sample(500)
    assert share_of_near_copies(paths, returns) < 0.005 < share_of_near_copies(np.vstack([paths, copies]), returns)


@pytest.mark.parametrize("name", ["garch", "volnet"])
@pytest.mark.parametrize("factor", [0.5, 3])
def test_a_volatility_stress_scales_the_first_day_and_lingers(models, returns, name, factor):
    plain, stressed = (models[name].sample(5000, 5, history=returns, volatility=each).std(0) for each in (1, factor))
    np.testing.assert_allclose(stressed[0] / plain[0], factor, rtol=0.05)
    assert (np.log(stressed[-1] / plain[-1]) / np.log(factor) > 0.5).all()


@pytest.mark.parametrize("name", ["volnet", "tforcing"])
def test_a_shock_spreads_to_other_assets_and_later_days(models, returns, name):
    plain = models[name].sample(5000, 4, history=returns)
    shocked = models[name].sample(5000, 4, history=returns, shock={"A": -0.06})
    assert (shocked[:, 0, 0] == -0.06).all()
    assert (shocked[:, 0, 1:].mean(0) < -plain[:, 0, 1:].std(0)).all()
    assert (shocked[:, 1:].std((0, 1)) > 1.1 * plain[:, 1:].std((0, 1))).all()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("garch", {"shock": {"A": -0.1}}, "cannot take a shock; these can: volnet, tforcing, timegci"),
        ("tforcing", {"volatility": 2}, "cannot scale its volatility; these can: garch, volnet"),
        ("volnet", {"shock": {"Z": -0.1}}, "unknown symbol 'Z'"),
        ("volnet", {"shock": {"A": -20}}, "a log return"),
        ("volnet", {"shock": {"A": -0.1, 0: -0.2}}, "twice"),
        ("volnet", {"volatility": 0}, "volatility must be"),
        ("volnet", {"volatility": 2, "history": None}, "a stress starts from a day"),
    ],
)
def test_a_stress_that_cannot_be_run_is_refused(models, returns, name, options, message):
    with pytest.raises(sm.SynthError, match=message):
        models[name].sample(10, **{"history": returns} | options)


def test_saved_models_sample_without_torch(models, tmp_path):
    for name, model in models.items():
        model.save(tmp_path / name)
    code = """
import sys
sys.modules.update(dict.fromkeys(["torch", "numba", "scipy", "arch"]))
import synth_models as sm
for path in sys.argv[1:]:
    model = sm.load(path)
    model.sample(5, history=model.sample(1)[0])
"""
    result = subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["volnet", "tforcing"])
def test_a_diverged_fit_says_so(returns, name, monkeypatch):
    monkeypatch.setattr("synth_models.models.policy.fit.BETAS", (0.9, 1.0))  # Adam then divides by zero
    with pytest.raises(sm.SynthError, match=r"diverged.*lower learning rate"):
        sm.create(name, steps=5).fit(returns[:200])
