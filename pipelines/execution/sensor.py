"""The schedule that fetches prices, and the one sensor that brings everything after them up to date."""

import time

import dagster as dg

from pipelines.assets import partitions
from pipelines.assets.metadata import CPU_POOL
from pipelines.deployment import deployment_of
from pipelines.deployment.dagster_damage import damage_explained
from pipelines.execution.jobs import jobs, run_config
from pipelines.execution.recovery import clear_dead_runs
from pipelines.execution.retries import INPUTS_TAG, Attempts
from pipelines.planning.ingest import file_stamps
from pipelines.planning.plan import Plan
from pipelines.planning.schedule import Request, due
from pipelines.project.activity import at_work, busy_tasks
from pipelines.project.config import Refresh
from pipelines.project.folder import Project
from pipelines.project.provenance import code_digest, installed_digest
from pipelines.project.tasks import INGEST, PARTITION_TAG, PUBLISH, Task
from synth_models.errors import SynthError

TICK_SECONDS = 10
SETTLE_SECONDS = 5  # a file that changed more recently may be half written
WHOLE_GRID = Request()


def refresh_schedule(refresh: Refresh) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="refresh_prices",
        job=jobs["ingest"],
        cron_schedule=refresh.cron,
        execution_timezone=refresh.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Reads the prices again. If they have changed, the `reconcile` sensor does the rest.",
    )


@dg.sensor(
    jobs=list(jobs.values()), minimum_interval_seconds=TICK_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
)
def reconcile(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Compares wanted ids with recorded ones, and asks for the runs that close the gap."""
    if installed_digest() != code_digest():  # runs would load the new code, and never give the ids wanted here
        raise dg.Failure("synthmarket has changed since Dagster loaded it: reload the code location, or restart it")
    try:
        project = Project.find()
        with damage_explained(deployment_of(project).dagster_home):
            return _tick(context, project)
    except SynthError as error:
        raise dg.Failure(str(error)) from None


def _tick(context: dg.SensorEvaluationContext, project: Project) -> dg.SensorResult:
    instance = context.instance
    _limit_pool(instance, deployment_of(project).slots)
    for complaint in partitions.sync(instance, project):
        context.log.warning(complaint)
    busy = {_task_of(run) for run in clear_dead_runs(instance, project)} | busy_tasks(project.store)
    if any(progress.task is None for progress in at_work(project.store)):
        return dg.SensorResult(skip_reason="`synth run` is at work")

    plan = Plan(project)
    tasks = _tasks_to_start(instance, plan, busy)
    if not tasks:
        return dg.SensorResult(skip_reason="Runs are at work" if busy else "Nothing to do")
    return dg.SensorResult([_run_request(plan, task, priority=-place) for place, task in enumerate(tasks)])


def _tasks_to_start(instance: dg.DagsterInstance, plan: Plan, busy: set[Task]) -> list[Task]:
    """Of the tasks that are due, those that are not at work, given up, or waiting for their next try."""
    given_up: set[Task] = set()
    while tasks := [task for task in due(plan, WHOLE_GRID, busy, given_up) if task not in busy]:
        attempts = Attempts(instance, plan, tasks)
        exhausted = [task for task in tasks if attempts.is_exhausted(task)]
        if not exhausted:
            if INGEST in tasks and _is_being_written(plan.project):
                return []
            return [task for task in tasks if not attempts.must_wait(task)]
        for task in exhausted:
            attempts.give_up(task)
        given_up.update(exhausted)
    return []


def _is_being_written(project: Project) -> bool:
    settled_before = time.time_ns() - SETTLE_SECONDS * 10**9
    return any(stamp.changed_ns >= settled_before for stamp in file_stamps(project))


def _run_request(plan: Plan, task: Task, priority: int) -> dg.RunRequest:
    """It has no run key, which would keep Dagster from running it again when the same inputs come back."""
    return dg.RunRequest(
        job_name=task.job,
        partition_key=task.partition_key,
        run_config=run_config(task.job, WHOLE_GRID),
        tags={INPUTS_TAG: plan.inputs(task), "dagster/priority": str(priority)},
    )


def _limit_pool(instance: dg.DagsterInstance, slots: int) -> None:
    """Let as many runs work at once as the project has slots, whichever command started Dagster."""
    storage = instance.event_log_storage
    if storage.get_concurrency_info(CPU_POOL).slot_count != slots:
        storage.set_concurrency_slots(CPU_POOL, slots)


def _task_of(run: dg.DagsterRun) -> Task:
    """The task that a run works on, also when it was put together in the UI and so belongs to no job of ours."""
    partition = run.tags.get(PARTITION_TAG)
    if not partition:
        return PUBLISH if run.job_name == "publish" else INGEST
    if "|" not in partition:
        return Task("prepare", partition)
    try:
        return Task.parse("cell", partition)
    except SynthError:  # its seed is mistyped, so the run is about to fail
        return Task("cell", partition)
