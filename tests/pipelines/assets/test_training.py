"""Materializing `trained_model` by hand, as in the Dagster UI."""

import pytest

from pipelines.definitions import defs
from pipelines.project.folder import ROOT_VARIABLE


def materialize(desk, monkeypatch, cell, **config):
    monkeypatch.setenv(ROOT_VARIABLE, str(desk.root))
    job = defs().resolve_job_def("cell")
    with desk.deployment.instance() as instance:
        job.execute_in_process(
            {"ops": {"trained_model": {"config": config}}}, instance, cell, op_selection=["trained_model"]
        )


@pytest.mark.parametrize("retrain", [False, True])
def test_a_quick_budget_replaces_a_full_fit_only_on_retraining(desk, monkeypatch, retrain):
    full = desk.fit()
    materialize(desk, monkeypatch, "gaussian|1", quick=True, retrain=retrain)
    assert desk.fit().quick == retrain and (desk.fit().run_id == full.run_id) != retrain


def test_a_model_outside_the_grid_is_trained_and_stays_outside(desk, monkeypatch):
    desk.do("prepare", "bootstrap")
    materialize(desk, monkeypatch, "bootstrap|1")
    assert desk.fit("bootstrap|1") and desk.states == {"gaussian|1": "current"}
