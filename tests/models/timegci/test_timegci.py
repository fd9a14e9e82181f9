import numpy as np
import pytest
import torch
from scipy.stats import norm

import synth_models as sm
from synth_models.data.sequences import Sequences
from synth_models.files import unnest
from synth_models.models.monitor import Monitor
from synth_models.models.timegci.fit import TrainableRecurrent
from synth_models.models.timegci.policy import RecurrentPolicy

WINDOW, SIGMA, PHI = 8, 0.01, (0.5, -0.5)


class Log(Monitor):
    def __init__(self, start=None):
        self.start, self.losses, self.checkpoints = start, {}, []

    def progress(self, done, total, losses):
        for name, loss in losses.items():
            self.losses.setdefault(name, []).append(loss)

    def resume(self):
        return self.start


class Checkpoints(Log):
    def wants_checkpoint(self):
        return True

    def checkpoint(self, state):
        self.checkpoints.append(state)


def autoregression(past, paths, days, seed):
    """AR(2) paths [paths, days, 1] that follow two `past` values, and their exact log-density."""
    noise = np.random.default_rng(seed).normal(0, SIGMA, (days, paths))
    rows = [np.full(paths, value) for value in past]
    for shock in noise:
        rows.append(PHI[0] * rows[-1] + PHI[1] * rows[-2] + shock)
    return np.array(rows[2:]).T[..., None], norm.logpdf(noise, scale=SIGMA).sum(0)


@pytest.fixture
def series(monkeypatch):
    monkeypatch.setattr("synth_models.models.timegci.imitation.BATCH_CELLS", 1024)  # for speed
    monkeypatch.setattr("synth_models.models.timegci.fit.BATCH_CELLS", 256)
    return autoregression([0, 0], 1, 4000, 0)[0][0]


def test_the_energy_learns_the_log_density_that_its_reference_policy_missed(series):
    """One likelihood step leaves the policy without the second lag, so only the contrast can find it."""
    log = Log()
    model = sm.create("timegci", window=WINDOW, steps=1, warmup_steps=200, joint_steps=1, energy_rate=0.01)
    untaught = sm.create("timegci", window=WINDOW, steps=1, warmup_steps=1, joint_steps=1).fit(series)
    paths, truth = autoregression(series[-2:, 0], 2000, WINDOW, 1)
    before, after = (each.score(paths, history=series) - truth for each in (untaught, model.fit(series, log)))
    assert np.corrcoef(after + truth, truth)[0, 1] > 0.9
    assert abs(after.mean()) < 0.75 < abs(before.mean())
    assert np.mean(after**2) < np.mean(before**2) / 3
    assert np.mean(log.losses["energy/classifier"][-10:]) < np.log(2) - 0.1


def test_imitation_alone_teaches_the_policy_what_the_energy_knows(series):
    log = Log()
    budget = {"steps": 1, "warmup_steps": 60, "joint_steps": 120, "energy_rate": 0.01, "policy_rate": 0.01}
    model = sm.create("timegci", window=WINDOW, kappa=0, **budget).fit(series, log)
    control = sm.create("tforcing", window=WINDOW, steps=1).fit(series)
    real, taught, untaught = (
        np.corrcoef(x[:, 2:].ravel(), x[:, :-2].ravel())[0, 1]
        for x in (series[None], model.sample(2000), control.sample(2000))
    )
    assert abs(taught - real) < 0.75 * abs(untaught - real)
    before, after = (np.mean(log.losses[f"{phase}/quality_difference"][-20:]) for phase in ("energy", "joint"))
    assert abs(after) < before / 2


@pytest.fixture(scope="module")
def brief(returns):
    def fit(monitor):
        return sm.create("timegci", steps=3, warmup_steps=3, joint_steps=10).fit(returns[:200], monitor)

    return fit, fit(log := Checkpoints()), log.checkpoints


@pytest.mark.parametrize("done", [2, 3, 5, 8, 12, 16])
def test_a_fit_resumed_in_any_phase_ends_on_the_same_weights(brief, done):
    fit, model, checkpoints = brief
    assert fit(Log(checkpoints[done - 1])).weights_digest == model.weights_digest


def test_imitation_starts_from_the_control_and_moves_on(brief, returns):
    control, weights = sm.create("tforcing", steps=3).fit(returns[:200]).weights, brief[1].weights
    np.testing.assert_equal(unnest("reference", weights), unnest("policy", control))
    assert not np.array_equal(weights["policy/head_weight"], control["policy/head_weight"])


def test_real_windows_score_higher_than_distorted_ones(brief, returns):
    model, real = brief[1], returns[:960].reshape(40, 24, 3)
    for distorted in (3 * real, real * [1, -1, 1]):
        assert np.mean(model.score(real) > model.score(distorted)) > 0.9


@pytest.mark.parametrize(
    ("paths", "message"), [(np.zeros((2, 5, 3)), r"shaped \[paths, 24, 3\]"), (np.full((2, 24, 3), np.nan), "missing")]
)
def test_paths_that_cannot_be_scored_are_refused(brief, paths, message):
    with pytest.raises(sm.SynthError, match=message):
        brief[1].score(paths)


def test_the_policy_that_trains_on_the_kernels_is_the_one_that_samples(returns):
    rows = (returns / returns.std(0)).astype(np.float32)
    actor = TrainableRecurrent(Sequences(rows, 24), sm.create("tforcing").settings, torch.Generator().manual_seed(0))
    origins = torch.tensor([100, 700])
    days = actor.windows(origins, 24)
    fused, plain = actor.laws(origins, days), RecurrentPolicy(actor.arrays()).laws(actor.states(origins), days.numpy())
    for part in ("mean", "volatility", "coupling", "tails"):
        np.testing.assert_allclose(getattr(fused, part).detach(), getattr(plain, part), atol=1e-4)
