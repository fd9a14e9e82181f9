"""One task of `synth run`, as a Dagster run on the project's instance."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection, wait
from uuid import uuid4

import dagster as dg

from pipelines.definitions import defs
from pipelines.execution.jobs import LOCAL, run_config
from pipelines.execution.recovery import open_instance
from pipelines.local.damage import check_databases
from pipelines.planning.plan import Plan
from pipelines.project.errors import describe
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, owner
from pipelines.project.references import Task

# A parent imports these once, so that the processes it forks start in milliseconds.
PRELOAD = [
    "pipelines.execution.tasks",
    "pipelines.tracking.tracker",
    "synth_models.evaluation.scorecard",
    "synth_models.evaluation.literature.notebook",
    "synth_models.evaluation.literature.projections",
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "polars",
]
LOCATION = {".dagster/repository": "__repository__@synthmarket"}  # lists the run under its job in the UI

Result = dg.ExecuteInProcessResult | dg.JobExecutionResult


def perform(
    project: Project,
    task: Task,
    say: Callable[[str], None],
    quick: bool = False,
    retrain: bool = False,
    accept_prices: bool = False,
) -> str | None:
    """Do the task, unless another process does it first. Gives the cause if it fails; `say` hears the assets' logs."""
    with project.store.lock(f"{task.job}-{task.partition}".replace("|", ".")):
        if not retrain and Plan(project).is_done(task, quick):
            return None
        config = run_config(task.job, quick, retrain, accept_prices)
        tags = LOCATION | {OWNER_TAG: owner(project.store)}
        with open_instance(project) as instance:
            result: Result
            if project.clustered and task.job not in LOCAL:
                remote = dg.build_reconstructable_job(__name__, job.__name__, reconstructable_args=(task.job,))
                tags |= {"dagster/partition": task.partition} if task.partition else {}
                result = dg.execute_job(remote, instance, run_config=config, tags=tags)
                for entry in instance.all_logs(result.run_id):
                    relay(say, entry)
            else:
                instance.add_event_listener(run_id := str(uuid4()), partial(relay, say))
                result = job(task.job).execute_in_process(
                    config, instance, task.partition or None, raise_on_error=False, tags=tags, run_id=run_id
                )
    if result.success:
        return None
    why = cause(result)
    if "sqlite3." in why:  # Dagster reports a failure of its own storage as one of the run
        check_databases(project)
    return why


def job(name: str) -> dg.JobDefinition:
    return defs().resolve_job_def(name)


def relay(say: Callable[[str], None], entry: dg.EventLogEntry) -> None:
    if not entry.is_dagster_event and int(entry.level) >= logging.INFO:
        say(entry.user_message)


def cause(result: Result) -> str:
    for event in result.get_step_failure_events():
        if (failure := event.step_failure_data.user_failure_data) and failure.description:
            return failure.description
    events = [*result.get_step_failure_events(), result.get_run_failure_event()]
    if not (error := getattr(events[0].event_specific_data, "error", None)):
        return (events[0].message or "the run failed").splitlines()[0]
    while error.cause:
        error = error.cause
    return str(error.message).splitlines()[0]


def serve(pipe: Connection, task: Task, quick: bool, retrain: bool) -> None:
    """`perform` in a process of its own, which sends ("log", line) as it goes and last ("end", the cause or None)."""
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        error = perform(Project.find(), task, lambda line: pipe.send(("log", line)), quick, retrain)
    except Exception as failure:
        error = describe(failure)
    pipe.send(("end", error))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
