"""The leaderboard, the report and the champion."""

from datetime import date
from unittest.mock import patch

import polars as pl

from pipelines.deployment.mlflow_terms import Experiment
from pipelines.market.serving import choose, latest_data
from pipelines.tracking.fitting import Fit
from pipelines.tracking.weights import model_path
from synth_models.errors import SynthError
from synth_models.models.baselines.gaussian import Gaussian
from tests.pipelines.desk import DAYS, prices, revised


def board(desk):
    return desk.project.records.leaderboard.read()


def aliased(desk):
    return desk.tracker.client.get_model_version_by_alias("synthmarket", "champion")


def test_the_winner_is_refitted_on_every_row_and_registered_without_pickle(original):
    data, version = original.plan.data, aliased(original)
    (serving,) = original.tracker.client.search_runs([original.tracker.experiment(Experiment.SERVING)])
    assert (board(original).winner, version.run_id) == ("gaussian", serving.info.run_id)
    assert serving.data.params["train_digest"] == original.project.store.returns(data.train, data.holdout).digest
    assert serving.data.tags["validated_by"] == version.tags["validated_by"] == original.fit().run_id
    assert not [path for path in original.project.mlruns.rglob("*") if path.suffix in (".pkl", ".pt", ".pth")]
    with original.tracker.download(board(original).run_id, "report.html") as logged:
        assert logged.read_text() == original.project.report.read_text()
    assert "gaussian wins" in original.project.report.read_text()


def test_new_days_score_again_without_training_and_move_the_champion_on(desk):
    fit, first = desk.fit(), aliased(desk)
    desk.write(prices(DAYS + 5))
    desk.update(publish=True)
    assert desk.fit().run_id == fit.run_id and not [line for line in desk.log if line.startswith("training")]
    assert board(desk).data.holdout.days == fit.data.holdout.days + 5
    assert int(aliased(desk).version) == int(first.version) + 1 and not desk.champion.caveat
    assert desk.fit().sources == fit.sources != desk.project.store.origin(desk.plan.data.prices)["sources"]


def test_a_failed_retrain_leaves_the_champion_in_place(desk):
    champion = desk.champion.champion
    desk.write(revised(prices(), 20))
    desk.do("ingest"), desk.do("prepare", "gaussian")
    with patch.object(Gaussian, "_train", side_effect=SynthError("the fit diverged")):
        assert desk.do("cell", "gaussian|1") == "the fit diverged"
    assert desk.do("publish") is None
    assert desk.states == {"gaussian|1": "failed"} and desk.fits()[-1].info.status == "FAILED"
    assert board(desk).winner is None and "the fit diverged" in desk.project.report.read_text()
    assert (desk.champion.champion, str(aliased(desk).version)) == (champion, champion.version)
    assert "failed" in desk.champion.caveat


def test_a_quick_run_never_wins(desk):
    champion = desk.champion.champion
    desk.update(publish=True, quick=True, retrain=True)
    assert all(desk.plan.cells["gaussian", 1].gates.values())
    assert (board(desk).winner, desk.champion.champion) == (None, champion)
    assert "quick" in desk.fits()[-1].info.run_name and "quick" in board(desk).verdict


def test_a_failed_refit_is_a_caveat_and_an_untrained_seed_is_in_the_verdict(desk):
    desk.configure(grid={"models": ["gaussian"], "seeds": [1, 2]})
    with patch.object(Fit, "obtain", side_effect=SynthError("the refit diverged")):
        assert desk.do("publish") == "the refit diverged"
    assert "the refit diverged" in choose(desk.project, None).caveats[0]
    assert desk.do("publish") is None and not choose(desk.project, None).caveats
    assert "without its untrained seed 2" in aliased(desk).description
    assert aliased(desk).tags["leaderboard_run"] == board(desk).run_id


def test_a_deleted_registration_and_damaged_weights_are_made_anew(desk):
    fit = desk.champion.champion.fit
    desk.tracker.client.delete_registered_model("synthmarket")
    desk.tracker.upload(fit.run_id, "model.safetensors", b"damaged")
    model_path(desk.project, fit.fit_id, fit.weights_digest).unlink()
    assert not desk.plan.published and desk.do("publish") is None and desk.plan.published
    assert aliased(desk).run_id != fit.run_id and desk.champion.champion.fit.weights_digest == fit.weights_digest


def test_a_symbol_that_stops_updating_is_a_warning_everywhere(desk):
    desk.write(prices(DAYS + 20).filter((pl.col("symbol") == "AAA") | (pl.col("timestamp") <= date(2021, 6, 21))))
    desk.update(publish=True)
    words = "Prices go on to 2021-07-19, but end for BBB on 2021-06-21"
    assert words in latest_data(desk.project, desk.fit(), ("AAA", "BBB"))[1][0]
    assert words in desk.project.report.read_text()


def test_scores_that_mlflow_has_lost_are_made_again(desk):
    desk.tracker.remove(desk.fit().run_id, "scores")
    desk.project.report.unlink()
    assert "missing from MLflow" in desk.do("publish") and desk.states == {"gaussian|1": "stale"}
    assert desk.update(publish=True).plan.published and len(desk.fits()) == 1
