"""How often the sensor tries a task on the same inputs, and how long it waits in between."""

import time

import dagster as dg

from pipelines.planning.plan import Plan
from pipelines.project.references import Failure
from pipelines.project.tasks import PARTITION_TAG, Task

INPUTS_TAG = "synth/inputs"  # of the sensor's runs
ATTEMPTS = 3  # for a failure that may pass
RETRY_SECONDS = 30  # before the second attempt
BACKOFF = 10  # times longer before each later one

Status = dg.DagsterRunStatus


class Attempts:
    """The sensor's failed or cancelled runs of some tasks, on their present inputs and since their last success."""

    def __init__(self, instance: dg.DagsterInstance, plan: Plan, tasks: list[Task]) -> None:
        self.instance, self.plan = instance, plan
        self.failed: dict[Task, list[dg.RunRecord]] = {task: [] for task in tasks}  # latest first
        by_inputs = {plan.inputs(task): task for task in tasks}
        ended = dg.RunsFilter(statuses=[Status.FAILURE, Status.CANCELED], tags={INPUTS_TAG: list(by_inputs)})
        for record in instance.get_run_records(ended):
            task = by_inputs[record.dagster_run.tags[INPUTS_TAG]]
            if record.storage_id > self._last_success(task):
                self.failed[task].append(record)

    def is_exhausted(self, task: Task) -> bool:
        failure = self.plan.failure(task)
        return self._was_cancelled(task) or len(self.failed[task]) >= ATTEMPTS or bool(failure and failure.final)

    def give_up(self, task: Task) -> None:
        """Put it on record, unless the task has, so that its cells show as failed."""
        if not self.plan.failure(task):
            message = "its run was cancelled" if self._was_cancelled(task) else f"its run died {ATTEMPTS} times"
            failure = Failure(inputs=self.plan.inputs(task), message=message, final=True)
            self.plan.records.failure(task).write_if_possible(failure)

    def must_wait(self, task: Task) -> bool:
        failed = self.failed[task]
        if not failed:
            return False
        pause = RETRY_SECONDS * BACKOFF ** (len(failed) - 1)
        return time.time() < failed[0].update_timestamp.timestamp() + pause

    def _was_cancelled(self, task: Task) -> bool:
        return any(record.dagster_run.status == Status.CANCELED for record in self.failed[task])

    def _last_success(self, task: Task) -> int:
        """By its partition if it has one, since a run that was put together in the UI belongs to no job of ours."""
        if task.partition_key:
            successes = dg.RunsFilter(tags={PARTITION_TAG: task.partition_key}, statuses=[Status.SUCCESS])
        else:
            successes = dg.RunsFilter(job_name=task.job, statuses=[Status.SUCCESS])
        return max((record.storage_id for record in self.instance.get_run_records(successes, 1)), default=0)
