"""Clearing the runs whose processes died, in Dagster and in MLflow."""

import time

import dagster as dg

from pipelines.deployment import deployment_of
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, is_dead, remove_stale_locks

Status = dg.DagsterRunStatus
UNFINISHED = [Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]
LAUNCH_SECONDS = 180  # a launched run names its process well within this


def clear_dead_runs(instance: dg.DagsterInstance, project: Project) -> list[dg.DagsterRun]:
    """Gives the runs that are really unfinished. A dead one would hold its place in the pools for ever."""
    alive = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        if not _has_died(record, project):
            alive.append(record.dagster_run)
            continue
        run = instance.get_run_by_id(record.dagster_run.run_id)  # it may have ended just before its process did
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process is gone. The next run goes on from the last checkpoint.")

    states = deployment_of(project).run_states()
    if running := [run_id for run_id, status in states.items() if status == "RUNNING"]:
        from pipelines.tracking.tracker import Tracker

        Tracker(project).end_dead_runs(running)
    remove_stale_locks(project.store)
    return alive


def _has_died(record: dg.RunRecord, project: Project) -> bool:
    run = record.dagster_run
    if OWNER_TAG in run.tags:
        return is_dead(project.store, run.tags[OWNER_TAG])
    return run.status != Status.QUEUED and time.time() > record.update_timestamp.timestamp() + LAUNCH_SECONDS
