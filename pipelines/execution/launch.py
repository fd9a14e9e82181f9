"""One task of `synth run`, as a Dagster run on the project's instance."""

import logging
from collections.abc import Callable
from functools import partial
from uuid import uuid4

import dagster as dg

from pipelines.deployment import deployment_of
from pipelines.deployment.dagster_damage import check_databases
from pipelines.execution.jobs import job_definitions, resolve_job, run_config
from pipelines.planning.plan import Plan
from pipelines.planning.schedule import Request, is_done
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, owner
from pipelines.project.tasks import PARTITION_TAG, Task

LOCATION = {".dagster/repository": "__repository__@synthmarket"}  # lists the run under its job in the UI

Result = dg.ExecuteInProcessResult | dg.JobExecutionResult
Say = Callable[[str], None]


def perform(project: Project, task: Task, request: Request, say: Say) -> str | None:
    """Do the task, unless another process does it first. Gives the cause if it fails; `say` hears the assets' logs."""
    deployment = deployment_of(project)
    with project.store.lock("-".join(map(str, task))):
        if is_done(Plan(project), task, request):
            return None
        with deployment.instance() as instance:
            result = _execute(project, instance, task, request, say)
    if result.success:
        return None
    cause = _cause(result)
    if "sqlite3." in cause:  # Dagster reports a failure of its own storage as one of the run
        check_databases(deployment.dagster_home)
    return cause


def _execute(project: Project, instance: dg.DagsterInstance, task: Task, request: Request, say: Say) -> Result:
    job = job_definitions(project).resolve_job_def(task.job)
    config = run_config(task.job, request)
    tags = LOCATION | {OWNER_TAG: owner(project.store)}
    if job.executor_def is dg.in_process_executor:
        run_id = str(uuid4())
        instance.add_event_listener(run_id, partial(_relay, say))
        return job.execute_in_process(
            config, instance, task.partition_key, raise_on_error=False, tags=tags, run_id=run_id
        )

    if task.partition_key:
        tags[PARTITION_TAG] = task.partition_key
    by_name = dg.build_reconstructable_job(resolve_job.__module__, resolve_job.__name__, (task.job,))
    result = dg.execute_job(by_name, instance, run_config=config, tags=tags)
    for entry in instance.all_logs(result.run_id):
        _relay(say, entry)
    return result


def _relay(say: Say, entry: dg.EventLogEntry) -> None:
    if not entry.is_dagster_event and int(entry.level) >= logging.INFO:
        say(entry.user_message)


def _cause(result: Result) -> str:
    """Our own message if a step gave one, or else the first line of the deepest error."""
    failures = result.get_step_failure_events()
    for event in failures:
        ours = event.step_failure_data.user_failure_data
        if ours and ours.description:
            return ours.description
    event = failures[0] if failures else result.get_run_failure_event()
    error = getattr(event.event_specific_data, "error", None)
    if not error:
        return (event.message or "the run failed").splitlines()[0]
    while error.cause:
        error = error.cause
    return str(error.message).splitlines()[0]
