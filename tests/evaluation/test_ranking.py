import numpy as np
import pytest

from synth_models import SynthError
from synth_models.evaluation.card import GATES, Card
from synth_models.evaluation.ranking import diebold_mariano, rank
from tests.evaluation.laws import autoregression


def card(loss, *failed, seed=0, holdout=0.0):
    noise = np.random.default_rng(seed).normal(size=500)
    details = {"daily_fz0": loss + noise - noise.mean(), "book_returns": np.full((500, 2), holdout)}
    return Card({"fz0": loss}, {gate: gate not in failed for gate in GATES}, details=details)


def test_the_best_model_that_passes_wins_and_close_ones_tie():
    ranking = rank(
        {
            "garch": [card(-2.0, seed=1)],
            "close": [card(-2.98, seed=2)],
            "copier": [card(-4.0, "not_copied", seed=3)],
            "best": [card(-3.0)],
        }
    )
    lines = [(line.model, line.rank, line.tied) for line in ranking.standings]
    assert lines == [("best", 1, False), ("close", 2, True), ("garch", 3, False), ("copier", None, False)]
    assert ranking.verdict == "best wins, though the test cannot separate it from close."
    assert ranking.standings[0].against_baseline.difference == pytest.approx(-1)
    assert ranking.standings[0].against_baseline.p_value < 0.001


def test_seeds_are_averaged_and_the_best_is_never_picked():
    ranking = rank({"lucky": [card(-4.0), card(-1.0)], "steady": [card(-3.0), card(-3.0)]})
    assert ranking.winner == "steady"
    assert ranking.standings[1].mean["fz0"] == -2.5
    assert ranking.standings[1].spread["fz0"] == pytest.approx(4.5**0.5)


def test_one_failing_seed_fails_the_model():
    ranking = rank({"shaky": [card(-3.0), card(-3.0, "tails")]})
    assert ranking.winner is None
    assert ranking.verdict.startswith("None passes")
    assert ranking.standings[0].status == "wrong tails (1 of 2 seeds)"


def test_a_barred_model_never_wins():
    cards, barred = {"hasty": [card(-4.0)]}, {"hasty": "quick run"}
    assert rank(cards, barred).winner is None
    assert "quick run" in rank(cards, barred).verdict
    assert rank(cards | {"garch": [card(-3.0)]}, barred).winner == "garch"


def test_nothing_to_rank():
    assert rank({"garch": []}).verdict == "No model has been scored."


@pytest.mark.parametrize(("other", "message"), [(card(-3.0, holdout=0.01), "another holdout"), (Card(), "lacks")])
def test_cards_that_do_not_compare_are_refused(other, message):
    with pytest.raises(SynthError, match=message):
        rank({"a": [card(-3.0)], "b": [other]})


def test_diebold_mariano_keeps_its_size_when_losses_cluster():
    gaps = autoregression(np.random.default_rng(0), (1000, 1000), 0.6).T
    p_values = np.array([[diebold_mariano(gap + shift, 0 * gap).p_value for gap in gaps] for shift in (0, 0.25)])
    size, power = np.mean(p_values < 0.05, axis=1)
    assert 0.03 < size < 0.09
    assert power > 0.9
