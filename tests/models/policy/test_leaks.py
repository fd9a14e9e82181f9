"""Attempts to get the training returns back from a saved network. Each is shown to work on a file that does leak."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import synth_models as sm
from synth_models.files import read_arrays
from synth_models.models.policy import starts
from synth_models.models.policy.arrays import batch_last
from synth_models.models.registry import MODELS, model_class
from synth_models.models.timegci.policy import LAST
from synth_models.models.volnet.policy import SIGNS

DAYS, ASSETS = 150, 12  # so many assets that a day is told from any other by its direction alone
RESAMPLERS = {"bootstrap", "garch"}


@pytest.fixture(scope="module")
def rows():
    return 0.01 * np.random.default_rng(0).standard_t(8, (DAYS, ASSETS))


def fit(name, rows):
    return sm.create(name, **dict.fromkeys(model_class(name).quick, 2)).fit(rows)


def days_found(guesses, rows):
    """The share of training days that some guess [count, assets] matches up to a factor, in real or standard units."""
    guesses = guesses[guesses.std(1) > 0]
    targets = (rows, (rows - rows.mean(0)) / rows.std(0))
    return np.any([cdist(guesses, days, "correlation").min(0) < 0.01 for days in targets], axis=0).mean()


@pytest.mark.parametrize("name", MODELS)
def test_only_the_models_that_resample_days_keep_them_in_their_files(name, rows, tmp_path):
    fit(name, rows).save(tmp_path / "model")
    arrays = read_arrays(tmp_path / "model")[0]
    slices = [
        np.moveaxis(array, axis, -1).reshape(-1, ASSETS)
        for array in arrays.values()
        for axis in np.flatnonzero(np.equal(array.shape, ASSETS))
    ]
    found = days_found(np.vstack(slices), rows)
    assert found > 0.5 if name in RESAMPLERS else found <= 1 / DAYS  # a recurrent model's last state holds its last day


def differences(model, states):
    """For every pair of states, the day that would take volnet's fastest signed sum from the one to the other."""
    weights, sums = model.policy.weights, states[:, SIGNS.start]
    days = (sums[None] - weights["keep"][SIGNS.start, :, 0] * sums[:, None]) / weights["gain"][:, 0]
    return days.reshape(-1, ASSETS)


def last_days(model, states):
    return states[:, LAST]


@pytest.mark.parametrize(("name", "attack"), [("volnet", differences), ("tforcing", last_days), ("timegci", last_days)])
def test_the_start_states_give_no_days_away_as_filtered_ones_do(name, attack, rows):
    model = fit(name, rows)
    filtered = np.random.default_rng(0).permutation(model._states(rows))
    assert days_found(attack(model, filtered), rows) > 0.9
    assert days_found(attack(model, model.weights["starts"]), rows) < 0.02


def test_the_start_states_keep_the_spread_of_the_training_periods_volatility(returns):
    rows = returns * np.repeat([1, 3, 1], 400)[:, None]
    model = sm.create("volnet", steps=2).fit(rows)
    real = model._states(rows)
    kept, wanted = (
        np.quantile(model.policy.law(batch_last(states)).volatility, [0.1, 0.5, 0.9], axis=1)
        for states in (model.weights["starts"], real)
    )
    np.testing.assert_allclose(kept, wanted, rtol=0.15)


def test_a_wide_panel_keeps_fewer_start_states(rows, monkeypatch):
    monkeypatch.setattr(starts, "MAX_CELLS", 10 * ASSETS)
    assert len(fit("volnet", rows).weights["starts"]) == 10
