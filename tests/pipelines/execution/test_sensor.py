"""The sensor's decisions, on a real instance. test_ui.py runs it under the real daemon."""

import dagster as dg
import pytest

from pipelines.assets import partitions
from pipelines.definitions import defs
from pipelines.execution import retries, sensor
from pipelines.planning import grid
from pipelines.project.folder import ROOT_VARIABLE
from pipelines.project.liveness import OWNER_TAG
from pipelines.project.references import Failure
from pipelines.project.tasks import INGEST
from tests.pipelines.desk import DAYS, prices, revised


@pytest.fixture
def instance(desk, monkeypatch):
    monkeypatch.setenv(ROOT_VARIABLE, str(desk.root))
    monkeypatch.setattr(sensor, "SETTLE_SECONDS", 0)
    desk.do("ingest")
    with desk.deployment.instance() as instance:
        yield instance


def requests(instance):
    context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=defs())
    return sensor.reconcile.evaluate_tick(context).run_requests


def tick(instance):
    return [(request.job_name, request.partition_key) for request in requests(instance)]


def leave(instance, request, status, **tags):
    job = defs().resolve_job_def(request.job_name)
    return instance.create_run_for_job(job, status=status, tags={**request.tags, **tags})


def test_the_schedule_follows_synth_toml_and_both_start_running(desk, instance):
    desk.configure(refresh={"cron": "0 7 * * *", "timezone": "Asia/Tokyo"})
    schedule = defs().resolve_schedule_def("refresh_prices")
    assert (schedule.cron_schedule, schedule.execution_timezone, schedule.job_name) == (
        "0 7 * * *",
        "Asia/Tokyo",
        "ingest",
    )
    assert schedule.default_status.value == sensor.reconcile.default_status.value == "RUNNING"


def test_the_same_prices_in_another_order_are_read_and_nothing_follows(desk, instance):
    assert tick(instance) == []
    desk.write(prices().reverse())
    assert tick(instance) == [("ingest", None)]
    desk.do("ingest")
    assert tick(instance) == []


def test_a_file_that_has_only_just_changed_is_left_to_settle(desk, instance, monkeypatch):
    monkeypatch.setattr(sensor, "SETTLE_SECONDS", 3600)
    desk.write(prices(DAYS + 5))
    assert tick(instance) == []


def test_bad_prices_are_read_once(desk, instance):
    desk.write(revised(prices(), 20, -1))
    assert desk.do("ingest")
    assert tick(instance) == []


def test_a_seed_typed_into_the_ui_joins_the_grid_and_leaves_it_again(desk, instance):
    instance.add_dynamic_partitions("seed", ["7", "seven", "007"])
    assert tick(instance) == [("cell", "gaussian|7")]
    assert instance.get_dynamic_partitions("seed") == ["1", "7"]
    instance.delete_dynamic_partition("seed", "7")
    assert tick(instance) == [] and desk.states == {"gaussian|1": "current"}


def test_a_quick_run_at_a_new_seed_is_trained_in_full_and_the_champion_moves_on(desk, instance):
    grid.select(desk.project, [], [7])
    desk.write(prices(DAYS + 5))
    desk.update(publish=True, quick=True)
    assert "quick run" in desk.champion.caveat and desk.champion.champion.version == "1"
    (request,) = requests(instance)
    training = request.run_config["ops"]["trained_model"]["config"]
    assert desk.do(request.job_name, request.partition_key, **training) is None
    assert tick(instance) == [("publish", None)] and desk.do("publish") is None
    assert not desk.champion.caveat and desk.champion.champion.version == "2"


def test_a_seed_taken_out_of_synth_toml_loses_its_partition(desk, instance):
    desk.configure(grid={"models": ["gaussian"], "seeds": [2]})
    partitions.sync(instance, desk.project)
    assert instance.get_dynamic_partitions("seed") == ["2"] and desk.states == {"gaussian|2": "missing"}


def test_a_cell_at_work_is_not_asked_for_again_unless_its_process_is_gone(desk, instance):
    desk.configure(grid={"models": ["gaussian"], "seeds": [1, 2]})
    (request,) = requests(instance)
    run = leave(instance, request, dg.DagsterRunStatus.STARTED)
    assert tick(instance) == []
    instance.add_run_tags(run.run_id, {OWNER_TAG: "gone"})
    tick(instance)
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_a_cell_that_keeps_dying_is_given_up_until_its_inputs_change(desk, instance, monkeypatch):
    monkeypatch.setattr(retries, "RETRY_SECONDS", 0)
    desk.configure(grid={"models": ["gaussian"], "seeds": [1, 2]})
    for _ in range(retries.ATTEMPTS):
        (request,) = requests(instance)
        assert request.partition_key == "gaussian|2"
        leave(instance, request, dg.DagsterRunStatus.FAILURE)
    assert tick(instance) == [("publish", None)] and desk.states["gaussian|2"] == "failed"
    desk.configure(models={"gaussian": {"window": 30}})
    assert tick(instance) == [("prepare", "gaussian")]


def test_an_upgrade_under_the_running_daemon_stops_the_sensor_and_says_what_to_do(instance, monkeypatch):
    monkeypatch.setattr(sensor, "code_digest", lambda: "of the release before")
    with pytest.raises(dg.Failure, match="reload the code location"):
        tick(instance)


def test_a_cancelled_run_is_forgotten_once_the_cell_has_succeeded(desk, instance):
    desk.configure(grid={"models": ["gaussian"], "seeds": [1, 2]})
    (request,) = requests(instance)
    for status in (dg.DagsterRunStatus.CANCELED, dg.DagsterRunStatus.SUCCESS):
        leave(instance, request, status)
    assert tick(instance) == [("cell", "gaussian|2")]


def test_a_source_that_was_out_of_reach_is_asked_again(desk, instance):
    failure = Failure(inputs=desk.plan.inputs(INGEST), message="Yahoo's rate limit")
    desk.project.records.failure(INGEST).write(failure)
    assert tick(instance) == [("ingest", None)]


def test_the_sensor_gives_cells_a_slot_for_each_core_and_no_other_limit(desk, instance):
    tick(instance)
    assert instance.event_log_storage.get_concurrency_info("cpu").slot_count == desk.deployment.slots
    assert {node.definition.pool for node in defs().resolve_job_def("cell").nodes} == {"cpu"}
