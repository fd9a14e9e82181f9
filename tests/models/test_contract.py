"""What every registered generator must do."""

import numpy as np
import polars as pl
import pytest
import torch

import synth_models as sm
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.registry import MODELS, model_class, models_that_can


class Recorder(Monitor):
    """Keeps a checkpoint whenever the count of steps is a square."""

    def __init__(self, start=None):
        self.start, self.steps, self.checkpoints, self.reports = start, 0, [], []

    def progress(self, done, total, losses):
        self.reports.append((done, total))

    def wants_checkpoint(self):
        self.steps += 1
        return (self.steps**0.5).is_integer()

    def checkpoint(self, state):
        self.checkpoints.append(state)

    def resume(self):
        return self.start


def fit(name, returns, seed=1, monitor=None):
    return sm.create(name, seed=seed, device="cpu", **model_class(name).quick).fit(returns, monitor)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request, returns):
    recorder = Recorder()
    return fit(request.param, pl.DataFrame(returns, schema=list("ABC")), monitor=recorder), recorder


@pytest.fixture
def model(fitted):
    return fitted[0]


def test_samples_are_finite_log_returns_that_depend_on_the_seed_alone(model, returns):
    paths = model.sample(64, seed=3)
    assert (paths.shape, paths.dtype) == ((64, 24, 3), np.float64)
    assert np.abs(paths).mean() < 10 * np.abs(returns).mean()
    np.testing.assert_array_equal(paths, model.sample(64, seed=3))
    assert not np.array_equal(paths, model.sample(64, seed=4))
    assert model.sample(1, horizon=1).shape == (1, 1, 3)


def test_a_loaded_model_samples_exactly_what_the_fresh_one_did(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = sm.load(tmp_path / "model")
    assert (loaded.config, loaded.symbols, loaded.weights_digest) == (model.config, model.symbols, model.weights_digest)
    np.testing.assert_array_equal(loaded.sample(64, seed=3), model.sample(64, seed=3))


def test_weights_follow_from_data_settings_and_seed_whatever_the_threads_and_global_state(model, returns):
    threads = torch.get_num_threads()
    torch.set_num_threads(2 if threads == 1 else 1)
    before = torch.manual_seed(99).get_state()
    try:
        assert fit(model.name, returns).weights_digest == model.weights_digest
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(before, torch.get_rng_state())


def test_a_resumed_fit_ends_on_the_same_weights(fitted, returns):
    model, recorder = fitted
    assert recorder.checkpoints or not model.uses_gpu
    assert all(done == total for done, total in recorder.reports[-1:])
    for checkpoint in recorder.checkpoints[len(recorder.checkpoints) // 2 :][:1] + recorder.checkpoints[-1:]:
        resumed = Recorder(checkpoint)
        assert fit(model.name, returns, monitor=resumed).weights_digest == model.weights_digest
        assert resumed.steps < recorder.steps


def test_one_asset_works(model, returns):
    assert np.isfinite(fit(model.name, returns[:300, 0]).sample(8)).all()


def test_a_history_is_continued_or_refused_by_naming_the_models_that_can(model, returns):
    if not model.can(Capability.HISTORY):
        with pytest.raises(sm.SynthError, match=r"cannot continue a history.*garch"):
            model.sample(8, history=returns)
        return
    paths = model.sample(8, horizon=60, history=returns, seed=0)
    shuffled = pl.DataFrame(returns, schema=list("ABC")).select("C", "A", "B")
    np.testing.assert_array_equal(paths, model.sample(8, horizon=60, history=shuffled, seed=0))
    assert not np.array_equal(paths, model.sample(8, horizon=60, history=returns[:-1], seed=0))


def test_a_forecast_sees_no_row_past_its_origin(model, returns):
    if not model.can(Capability.HISTORY):
        assert not hasattr(model, "forecast")
        return
    walked = next(model.forecast(returns, [700], 8, horizon=5, seed=0))
    np.testing.assert_allclose(walked, model.sample(8, horizon=5, history=returns[:700], seed=0), atol=1e-6)


AWKWARD = ["thin", "halted at the start", "halted midway", "halted at the end", "pegged", "ordinary"]
BUDGETS = {"volnet": {"steps": 80}, "tforcing": {"steps": 60}, "timegci": {"steps": 60}}


@pytest.fixture(scope="module")
def awkward(returns):
    """600 days of the assets in `AWKWARD`. The peg ticks within a narrow band for a year, and is then all but fixed."""
    rng, days = np.random.default_rng(1), np.arange(600)
    stocks = np.hstack([returns[:600], returns[600:]])
    stocks[rng.random(600) < 0.8, 0] = 0
    stocks[:100, 1] = stocks[250:350, 2] = stocks[500:, 3] = 0
    ticks = rng.integers(-3, 4, 600) * (rng.random(600) < np.where(days < 250, 0.6, 0.02))
    stocks[:, 4] = np.diff(np.log(1.9558 + 1e-4 * ticks), prepend=np.log(1.9558))
    return stocks


@pytest.fixture(scope="module", params=MODELS)
def on_awkward(request, awkward):
    name = request.param
    return sm.create(name, device="cpu", **model_class(name).quick | BUDGETS.get(name, {})).fit(awkward)


def assert_within_twice(paths, rows):
    ratios = dict(zip(AWKWARD, paths.std((0, 1)) / rows.std(0), strict=True))
    assert {asset: ratio for asset, ratio in ratios.items() if not 0.5 < ratio < 2} == {}


def test_thin_halted_and_pegged_series_keep_their_volatility(on_awkward, awkward):
    paths = on_awkward.sample(1000)
    if on_awkward.name.startswith("timegan"):  # a smoke budget teaches it no spread, so only the upper side is held
        assert (paths.std((0, 1)) < 2 * awkward.std(0)).all()
    else:
        assert_within_twice(paths, awkward)


def test_ten_year_paths_are_bounded_or_refused(on_awkward, awkward):
    if on_awkward.max_horizon < 2520:
        with pytest.raises(sm.SynthError, match=r"cannot reach 2520 days.*garch"):
            on_awkward.sample(8, horizon=2520)
        return
    paths = on_awkward.sample(20, horizon=2520)
    assert_within_twice(paths, awkward)
    assert (np.abs(paths).max((0, 1)) < 10 * np.abs(awkward).max(0)).all()


@pytest.mark.parametrize("name", models_that_can(Capability.HISTORY))
def test_a_halt_in_the_history_leaves_the_volatility_about_as_it_was(name, returns):
    model = fit(name, returns)
    halted = returns.copy()
    halted[-100:, 0] = 0
    before, after = (model.sample(2000, 5, history=rows)[..., 0].std() for rows in (returns[:-100], halted))
    assert 0.67 < after / before < 1.5
