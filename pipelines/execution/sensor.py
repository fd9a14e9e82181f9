"""The schedule that fetches prices, and the one sensor that brings everything after them up to date."""

import time
from collections.abc import Iterator

import dagster as dg

from pipelines.assets import partitions
from pipelines.assets.metadata import CPU_POOL
from pipelines.execution.jobs import jobs, run_config
from pipelines.execution.recovery import clear_dead_runs
from pipelines.local.damage import damage_explained
from pipelines.planning.grid import Cell
from pipelines.planning.ingest import file_stamps
from pipelines.planning.plan import Plan
from pipelines.project.activity import at_work
from pipelines.project.config import Refresh
from pipelines.project.folder import Project
from pipelines.project.provenance import CODE_DIGEST, installed_digest
from pipelines.project.references import Failure, Task
from synth_models.errors import SynthError

INPUTS_TAG, PARTITION_TAG = "synth/inputs", "dagster/partition"
ATTEMPTS = 3  # on the same inputs, for a failure that may pass
RETRY_SECONDS = 30  # before the second attempt; each later one waits ten times longer
SETTLE_SECONDS = 5  # a file that changed more recently may be half written


def refresh_schedule(refresh: Refresh) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="refresh_prices",
        job=jobs["ingest"],
        cron_schedule=refresh.cron,
        execution_timezone=refresh.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Reads the prices again. If they have changed, the `reconcile` sensor does the rest.",
    )


@dg.sensor(jobs=list(jobs.values()), minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def reconcile(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Compares wanted ids with recorded ones, and asks for the runs that close the gap."""
    if installed_digest() != CODE_DIGEST:  # runs would load the new code, and never give the ids wanted here
        raise dg.Failure("synthmarket has changed since Dagster loaded it: reload the code location, or restart it")
    try:
        project = Project.find()
        with damage_explained(project):
            return tick(context, project)
    except SynthError as error:
        raise dg.Failure(str(error)) from None


def tick(context: dg.SensorEvaluationContext, project: Project) -> dg.SensorResult:
    instance = context.instance
    limit_pool(instance, project)
    for complaint in partitions.sync(instance, project):
        context.log.warning(complaint)
    busy = {task_of(run) for run in clear_dead_runs(instance, project)}
    if any(note.task is None for note in at_work(project.store)):
        return dg.SensorResult(skip_reason="`synth run` is at work")
    if requests := list(Reconciler(instance, project, busy).requests()):
        return dg.SensorResult(requests)
    return dg.SensorResult(skip_reason="Runs are at work" if busy else "Nothing to do")


def limit_pool(instance: dg.DagsterInstance, project: Project) -> None:
    """Let as many runs work at once as the project has slots, whichever command started Dagster."""
    storage = instance.event_log_storage
    if storage.get_concurrency_info(CPU_POOL).slot_count != project.slots:
        storage.set_concurrency_slots(CPU_POOL, project.slots)


def task_of(run: dg.DagsterRun) -> Task:
    """The task that a run works on, also when it was put together in the UI."""
    partition = run.tags.get(PARTITION_TAG, "")
    if "|" in partition:
        return Task("cell", partition)
    if partition:
        return Task("prepare", partition)
    return Task("publish") if run.job_name == "publish" else Task("ingest")


class Reconciler:
    """No run has a key: what is due follows from the state alone, so data that goes A, B, A ends on A."""

    def __init__(self, instance: dg.DagsterInstance, project: Project, busy: set[Task]) -> None:
        self.instance, self.project, self.plan = instance, project, Plan(project)
        self.busy = busy | {note.task for note in at_work(project.store) if note.task}

    def requests(self) -> Iterator[dg.RunRequest]:
        plan, ingest = self.plan, Task("ingest")
        if ingest in self.busy:
            return
        if (not plan.ingested or plan.failure(ingest)) and self._open([ingest]):
            if all(changed < time.time_ns() - SETTLE_SECONDS * 10**9 for *_, changed in file_stamps(self.project)):
                yield from self._due([ingest])
            return
        if not plan.data:
            return
        tasks = {
            Task("cell", cell.key) if plan.prepared(cell.model) else Task("prepare", cell.model): None
            for cell, status in plan.cells.items()
            if status.state != "current"
        }
        if pending := self._open(list(tasks)):
            yield from self._due(pending)
        elif not self.busy and not plan.published:
            yield from self._due(self._open([Task("publish")]))

    def _failures(self, tasks: list[Task]) -> dict[Task, list[dg.RunRecord]]:
        """The sensor's failed or cancelled runs of each task's present inputs since its last success, latest first."""
        by_inputs = {self.plan.inputs(task): task for task in tasks}
        ended = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
        found: dict[Task, list[dg.RunRecord]] = {task: [] for task in tasks}
        if tasks:
            for record in self.instance.get_run_records(dg.RunsFilter(statuses=ended, tags={INPUTS_TAG: [*by_inputs]})):
                found[by_inputs[record.dagster_run.tags[INPUTS_TAG]]].append(record)
        since = {task: self._last_success(task) for task in tasks if found[task]}
        return {task: [record for record in found[task] if record.storage_id > since[task]] for task in tasks}

    def _last_success(self, task: Task) -> int:
        job, tags = (None, {PARTITION_TAG: task.partition}) if task.partition else (task.job, {})
        successes = dg.RunsFilter(job_name=job, tags=tags, statuses=[dg.DagsterRunStatus.SUCCESS])
        return max((record.storage_id for record in self.instance.get_run_records(successes, 1)), default=0)

    def _open(self, tasks: list[Task]) -> list[Task]:
        """The tasks that have not been given up. Giving up goes on record, so that the cell shows as failed."""
        kept = []
        for task, failed in self._failures(tasks).items():
            failure = self.plan.failure(task)
            cancelled = any(record.dagster_run.status == dg.DagsterRunStatus.CANCELED for record in failed)
            if task in self.busy or not (cancelled or len(failed) >= ATTEMPTS or (failure and failure.final)):
                kept.append(task)
            elif not failure:
                message = "its run was cancelled" if cancelled else f"its run died {ATTEMPTS} times"
                self.project.store.fail(task, Failure(inputs=self.plan.inputs(task), message=message, final=True))
        return kept

    def _due(self, tasks: list[Task]) -> Iterator[dg.RunRequest]:
        for place, (task, failed) in enumerate(self._failures(tasks).items()):
            wait = failed and failed[0].update_timestamp.timestamp() + RETRY_SECONDS * 10 ** (len(failed) - 1)
            if task in self.busy or (wait and time.time() < wait):
                continue
            quick = task.job == "cell" and self.plan.cells[Cell.parse(task.partition)].quick
            yield dg.RunRequest(
                job_name=task.job,
                partition_key=task.partition or None,
                run_config=run_config(task.job, quick=quick),
                tags={INPUTS_TAG: self.plan.inputs(task), "dagster/priority": str(-place)},
            )
