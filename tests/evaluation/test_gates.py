"""The evaluator on known laws. benchmarks/scorecard.py measures the same things over many more histories."""

import numpy as np
import pytest

from benchmarks.scorecard import FAULTS, LAWS, Trial
from synth_models.evaluation import scorecard


@pytest.fixture(scope="module")
def shared_trial():
    return Trial("GJR-GARCH", seed=0, paths=1024)


@pytest.fixture
def trial(shared_trial):
    """With fresh draws, so that no test depends on those before it."""
    shared_trial.rng = np.random.default_rng(1)
    return shared_trial


@pytest.mark.parametrize("law", LAWS)
def test_the_true_generator_passes_every_gate(law):
    trial = Trial(law, seed=1, paths=512)
    card = trial.card(trial.paths)
    assert card.passed, card.reasons


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if "fifth" not in fault])  # which is within noise
def test_a_fault_fails_its_gate(trial, fault):
    assert trial.catches(fault)


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        ("copier", ["not_copied"]),
        ("assets shuffled", ["dependence"]),
        ("days shuffled", ["dynamics"]),
        ("days shuffled within paths", ["dynamics"]),
    ],
)
def test_a_fault_of_one_kind_fails_no_gate_of_another(trial, fault, failed):
    reasons = trial.card(FAULTS[fault][0](trial), ["tails", "not_copied"]).reasons
    reasons.pop("tails" if fault == "assets shuffled" else "", None)  # diversified books have shallower drawdowns
    assert list(reasons) == failed


@pytest.mark.parametrize("scale", [0.1, 3])
def test_a_change_of_scale_neither_makes_nor_hides_a_copy(trial, scale):
    honest, copied = (trial.card(paths * scale, ["not_copied"]) for paths in (trial.paths, FAULTS["copier"][0](trial)))
    assert honest.gates["not_copied"]
    assert honest.metrics["neighbour_distance_ratio"] == pytest.approx(1, abs=0.02)
    assert honest.metrics["membership_auc"] == pytest.approx(0.5, abs=0.1)
    assert copied.metrics["copied_windows"] == 1
    assert copied.metrics["membership_auc"] > 0.6


def test_thin_tails_fail(trial):
    limit = 1.8 * trial.train.std(0)
    clipped = trial.paths.clip(-limit, limit)
    assert "tails are" in trial.reference.score(clipped * trial.train.std(0) / clipped.std((0, 1))).reasons["tails"]


def test_a_drift_fails(trial):
    assert "mean daily returns" in trial.reference.score(trial.paths + 0.2 * trial.train.std(0)).reasons["tails"]


def test_one_asset_that_follows_another_fails(trial):
    paths = trial.paths.copy()
    paths[..., 0] = 0.9 * paths[..., 0] + 0.2 * np.roll(paths[..., -1], 1, axis=1)
    assert "foretells" in trial.reference.score(paths).reasons["dynamics"]


def test_correlations_that_fail_to_rise_in_a_crisis_are_outside_the_noise():
    trial = Trial("regimes", seed=0, paths=1024)
    size = (trial.paths / trial.reference.unit).std((1, 2))
    stormy, paths = size > np.quantile(size, 0.75), trial.paths.copy()
    paths[stormy, :, 0] = np.roll(paths[stormy, :, 0], 1, axis=0)
    card = trial.reference.score(paths)
    assert card.metrics["stress_correlation_gap"] < card.bands["stress_correlation_gap"][0]


def test_the_true_forecast_is_covered_and_beats_the_unconditional_law(trial):
    data = trial.paths, trial.train, trial.holdout[:400]
    known, blind = scorecard.risk(*data, forecast=trial.forecast), scorecard.risk(*data)
    assert known.gates["coverage"]
    assert known.metrics["fz0"] < blind.metrics["fz0"]
    assert known.metrics["crps"] < blind.metrics["crps"]
    assert known.metrics["pit_distance_1d_assets"] < 0.07
    assert (known.metrics["conditional"], blind.metrics["conditional"]) == (1, 0)


def test_the_volatility_forecast_tells_generators_apart_where_the_next_day_does_not(trial):
    # Training on both costs about 1.5%, which is within the noise of a holdout of a few years.
    holdout = trial.law.run(trial.states[len(trial.train)], 10_000, trial.rng)[0][0]
    true, shuffled = (
        scorecard.utility(paths, trial.train, holdout).metrics
        for paths in (trial.paths, FAULTS["days shuffled"][0](trial))
    )
    assert true["volatility_tstr_ratio"] == pytest.approx(1, abs=0.02)
    assert shuffled["volatility_tstr_ratio"] > shuffled["volatility_both_ratio"] > 1
    assert shuffled["volatility_tstr_ratio"] > 1.05
    assert shuffled["step1_tstr_ratio"] == pytest.approx(1, abs=0.01)
