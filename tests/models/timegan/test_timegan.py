"""TimeGAN's loop against a plain twin, and its losses against known laws."""

import numpy as np
import pytest
import torch

import synth_models as sm
from benchmarks import reference
from synth_models.evaluation.fidelity.scores import headline
from synth_models.models.timegan.losses import JointMomentLoss
from synth_models.models.timegan.networks import Networks
from synth_models.models.timegan.noise import PERSISTENCE, RegimeNoise

SMALL = {"device": "cpu", "window": 6, "hidden": 8, "batch_size": 48}


@pytest.mark.parametrize(
    ("name", "gate"), [("timegan_notebook", 0.15), ("timegan_notebook", 9), ("timegan_paper", 0.15)]
)
def test_a_short_fit_has_the_losses_of_the_loop_in_plain_pytorch(name, gate, returns):
    assert reference.loss_gap(sm.create(name, steps=8, gate=gate, **SMALL), returns[:160]) < 1e-4


def test_the_notebook_preset_has_the_notebooks_networks():
    nets = Networks(6, sm.create("timegan_notebook").settings, torch.Generator())

    def gru(inputs):
        return 3 * 24 * (inputs + 24 + 2)

    encoder, deep = gru(6) + 2 * gru(24) + 25 * 24, 3 * gru(24)
    counts = [encoder, deep + 25 * 6, 2 * gru(24) + 25 * 24, encoder, deep + 25]
    assert [parameter.numel() for parameter in nets.parameters()] == counts


def test_the_default_learns_spread_and_correlation_without_collapsing(returns):
    model = sm.create("timegan", steps=400, pretraining=0.4, **SMALL | {"hidden": 12}).fit(returns)
    scores = headline(model.sample(2000), returns, auc=False)
    assert 0.75 < scores["pca_spread"] < 1.3
    assert scores["correlation_error"] < 0.1 and scores["acf_error"] < 0.08 and scores["es_error"] < 0.3


def test_the_joint_moment_loss_does_not_shrink_a_true_law_and_pulls_others_to_it():
    rng = torch.Generator().manual_seed(0)
    real = torch.randn(20_000, 6, 2, generator=rng)

    def slope(scale):
        loss, scale = JointMomentLoss(real), torch.tensor(scale, requires_grad=True)
        sum(loss(real, scale * torch.randn(64, 6, 2, generator=rng)) for _ in range(100)).backward()
        return scale.grad.item()

    low, true, high = map(slope, (0.9, 1.0, 1.1))
    assert low < 0 < high and abs(true) < 0.15 * min(-low, high)


def test_the_joint_moment_loss_sees_calm_first_days_and_volatility_that_never_fades():
    rng = torch.Generator().manual_seed(0)
    real, fresh = (RegimeNoise(1)(20_000, 24, rng)[..., :2].detach() for _ in range(2))
    true, calm, shuffled = (
        JointMomentLoss(real)(real, fake)
        for fake in (fresh, fresh * torch.linspace(0.9, 1.1, 24)[:, None], fresh[:, torch.randperm(24, generator=rng)])
    )
    assert min(calm, shuffled) > 2 * true


def test_spells_in_the_noise_are_as_strong_on_every_day_and_fade_geometrically():
    noise = RegimeNoise(20).requires_grad_(False)
    noise.loadings[:] = torch.tensor([[0], [0], [1]])
    spells = noise(20_000, 12, torch.Generator().manual_seed(0))[..., :26].abs().log().mean(2)
    days = torch.arange(12)
    expected = PERSISTENCE ** (days - days[:, None]).abs() + torch.eye(12) * torch.pi**2 / 8 / 26  # and log |normal|
    torch.testing.assert_close(spells.T.cov(), expected, rtol=0, atol=0.05)


def test_a_diverged_fit_fails_and_leaves_no_model(returns):
    model = sm.create("timegan", steps=30, learning_rate=1, **SMALL)
    with pytest.raises(sm.SynthError, match=r"diverged.*lower learning rate"):
        model.fit(returns)
    with pytest.raises(sm.SynthError, match="not fitted"):
        model.sample(1)


def test_a_loss_that_is_not_finite_stops_the_fit_at_once(returns):
    model = sm.create("timegan", scaler="identity", **SMALL)
    with pytest.raises(sm.SynthError, match="reconstruction loss is inf at step 0 of the embedding phase"):
        model.fit_sequences(model.sequences(returns * 1e25, scaler := model.fit_scaler(returns)), scaler)


@pytest.mark.parametrize(
    ("assets", "settings", "message"),
    [
        (3, {"activation": "sigmoid"}, "needs the minmax scaler"),
        (3, {"supervision": "generated"}, "needs route"),
        (300, {}, "300 assets need 600 units"),
        (3, {"batch_size": 4096, "hidden": 512, "layers": 8}, "memory"),
    ],
)
def test_what_cannot_be_trained_is_refused(assets, settings, message):
    with pytest.raises(sm.SynthError, match=message):
        sm.create("timegan", **settings).fit(np.random.default_rng(0).normal(0, 0.01, (200, assets)))
