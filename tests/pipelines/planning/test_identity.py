"""What trains, what is only scored again, and what is left alone."""

from dataclasses import fields
from unittest.mock import patch

import dagster as dg
import numpy as np
import pytest

from pipelines.planning import grid
from pipelines.project.references import PathsRef, ScalerRef
from pipelines.project.tasks import Cell
from pipelines.tracking.weights import load_model
from synth_models.digests import digest
from synth_models.models.baselines.gaussian import Gaussian
from synth_models.models.registry import MODELS, model_class
from tests.pipelines.desk import DAYS, prices, revised


def test_a_fit_is_one_mlflow_run_with_its_settings_data_scores_and_figures(original):
    (run,), status, data = original.fits(), original.plan.cells["gaussian", 1], original.plan.data
    assert (run.info.status, run.data.tags["fit_id"]) == ("FINISHED", status.fit_id)
    assert run.data.params.items() >= {"model": "gaussian", "seed": "1", "window": "24", "budget": "full"}.items()
    assert {i.dataset.digest for i in run.inputs.dataset_inputs} == {data.train.digest, data.holdout.digest}
    assert run.data.metrics["fz0"] == status.metrics["fz0"] and run.data.metrics["gate/tails"] == 1
    assert {"code.digest", "library.torch", "evaluation_id"} <= run.data.tags.keys()
    assert {"figures/pca.png", "figures/tsne.png"} <= set(original.tracker.artifacts(run.info.run_id, "figures"))


def test_dagster_and_mlflow_link_to_each_other_and_agree_on_ids(original):
    (run,) = original.fits()
    with original.deployment.instance() as instance:
        events = {
            name: instance.get_latest_materialization_event(dg.AssetKey(name)) for name in ("trained_model", "risk")
        }
    trained, risk = (event.asset_materialization for event in events.values())
    assert trained.tags["dagster/data_version"] == run.data.tags["fit_id"]
    assert risk.tags["dagster/data_version"] == run.data.tags["evaluation_id"]
    assert f"/runs/{run.info.run_id}?" in risk.metadata["mlflow"].value
    assert risk.metadata["fz0"].value == run.data.metrics["fz0"] and "image/png" in risk.metadata["figure"].value
    assert run.data.tags["dagster.run_url"].endswith(events["trained_model"].run_id)


def test_the_pipeline_fits_and_samples_what_the_library_does(original):
    store, fit = original.project.store, original.fit()
    paths = store.paths(store.records.at(PathsRef, "synthetic_paths", Cell("gaussian", 1)).read())
    assert fit.weights_digest == original.unbroken("gaussian|1")
    np.testing.assert_array_equal(load_model(original.project, fit).sample(512, 24, seed=1), paths)


def test_a_holdout_price_changes_neither_scaler_nor_weights(desk):
    scaler, fit, before = desk.project.records.at(ScalerRef, "scaler", "gaussian").read(), desk.fit(), desk.plan.cells
    desk.write(revised(prices(), DAYS - 20))
    desk.update(retrain=True)
    assert desk.plan.data.holdout != fit.data.holdout
    assert desk.project.records.at(ScalerRef, "scaler", "gaussian").read().digest == scaler.digest
    assert (desk.fit().fit_id, desk.fit().weights_digest) == (fit.fit_id, fit.weights_digest)
    assert desk.plan.cells["gaussian", 1].evaluation_id != before["gaussian", 1].evaluation_id
    assert [run.info.run_id for run in desk.fits()] == [desk.fit().run_id] != [fit.run_id]


def test_data_that_goes_a_b_a_ends_on_a_from_the_cache(desk):
    first = desk.plan.cells["gaussian", 1]
    desk.write(revised(prices(), 20))
    desk.do("ingest")
    assert desk.states == {"gaussian|1": "stale"} and not desk.plan.cells["gaussian", 1].metrics
    assert desk.update().fit().fit_id != first.fit_id
    desk.write(prices())
    last = desk.update().plan.cells["gaussian", 1]
    assert (last.state, last.fit.run_id, last.metrics["fz0"]) == ("current", first.fit.run_id, first.metrics["fz0"])
    (line,) = [line for line in desk.log if line.startswith("training")]
    assert "train_digest" in line and len(desk.fits()) == 2


def test_a_refresh_during_training_cannot_mix_data_versions(desk):
    before, train = desk.plan.cells["gaussian", 1], Gaussian._train

    def refreshing(*arguments):
        desk.write(revised(revised(prices(DAYS + 60), 20), 800))
        assert (desk.do("ingest"), desk.do("prepare", "gaussian")) == (None, None)
        return train(*arguments)

    with patch.object(Gaussian, "_train", refreshing):
        assert desk.do("cell", "gaussian|1", retrain=True) is None
    (run,) = desk.fits()
    assert (run.data.tags["evaluation_id"], run.data.metrics["fz0"]) == (before.evaluation_id, before.metrics["fz0"])
    assert desk.plan.data.train != before.fit.data.train and desk.states == {"gaussian|1": "stale"}


@pytest.mark.parametrize("name", MODELS)
def test_every_setting_and_the_seed_change_the_fit_id(original, name):
    recipe = grid.recipe(original.project, name)
    assert recipe.settings.keys() == {spec.name for spec in fields(model_class(name).Settings)}
    others = [recipe.model_copy(update={"settings": recipe.settings | {key: "other"}}) for key in recipe.settings]
    others += [recipe.model_copy(update=change) for change in ({"version": 0}, {"quick": True})]
    ids = [each.fields("rows", 1) for each in [recipe, *others]] + [recipe.fields("rows", 2), recipe.fields("", 1)]
    assert len(set(map(digest, ids))) == len(ids)


def test_a_changed_setting_touches_only_its_own_cells_and_is_named(desk):
    desk.configure(models={"wide": {"model": "gaussian", "window": 30}})
    assert desk.states == {"gaussian|1": "current", "wide|1": "missing"}
    desk.configure(models={"gaussian": {"window": 30}})
    assert desk.plan.cells["gaussian", 1].reason == "window 24 -> 30"
    assert "scaler and sequences first" in desk.do("cell", "gaussian|1")


def test_a_model_that_cannot_leave_its_training_range_is_refused_when_the_holdout_does(desk):
    table = prices()
    for row in range(DAYS - 50, DAYS, 10):
        table = revised(table, row, 1.1)
    desk.write(table)
    desk.configure(grid={"models": ["gaussian", "timegan_notebook"], "seeds": [1]})
    assert (desk.do("ingest"), desk.do("prepare", "gaussian")) == (None, None)
    assert "cannot draw beyond the range" in desk.do("prepare", "timegan_notebook")
    assert desk.states == {"gaussian|1": "stale", "timegan_notebook|1": "failed"}
