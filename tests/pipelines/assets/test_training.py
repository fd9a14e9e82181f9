"""Materializing `trained_model` by hand, as in the Dagster UI."""

import pytest


@pytest.mark.parametrize("retrain", [False, True])
def test_a_quick_budget_replaces_a_full_fit_only_on_retraining(desk, retrain):
    full = desk.fit()
    desk.materialize("trained_model", "gaussian|1", quick=True, retrain=retrain)
    assert desk.fit().quick == retrain and (desk.fit().run_id == full.run_id) != retrain


def test_a_model_outside_the_grid_is_trained_and_stays_outside(desk):
    desk.do("prepare", "bootstrap")
    desk.materialize("trained_model", "bootstrap|1")
    assert desk.fit("bootstrap|1") and desk.states == {"gaussian|1": "current"}
