"""dagster-celery's executor, made to notice a worker that dies: by itself it would wait for ever.

It has no public hook for that, so this builds on its internals, and pyproject.toml bounds it to one minor version.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dagster as dg
from celery import Celery
from celery.exceptions import WorkerLostError
from celery.result import AsyncResult
from dagster._core.execution.retries import RetryMode
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_celery.make_app import make_app
from redis import Redis, RedisError

from pipelines.cluster.services import CONNECT_SECONDS, CPU_QUEUE, GPU_QUEUE, QUEUE_TAG, REDIS, address
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, is_dead, owner
from pipelines.project.store import Store
from pipelines.project.tasks import PARTITION_TAG, Cell
from synth_models.errors import Unavailable
from synth_models.models.registry import model_class

warnings.filterwarnings("ignore", "Task name 'execute_plan'")  # dagster-celery registers it anew for each step

ATTEMPTS = 3  # workers that may die on one step
START_SECONDS = 15  # a step that has left its queue starts well within this
SETTINGS = {
    "task_track_started": True,
    "worker_disable_prefetch": True,  # a step that waited inside a worker would be lost with it
    "worker_max_tasks_per_child": 1,  # each step starts clean, and its end frees its locks and its GPU
    "worker_hijack_root_logger": False,
}


class Executor(CeleryExecutor):
    def __init__(self) -> None:
        super().__init__(RetryMode.DISABLED, address(REDIS), address(REDIS), config_source=SETTINGS)

    def app(self) -> Celery:
        try:
            with Redis.from_url(self.broker, socket_connect_timeout=CONNECT_SECONDS) as redis:
                redis.ping()
        except RedisError as error:
            raise Unavailable(f"Redis, at {REDIS}, cannot be reached: {error}") from None
        return make_app(self.app_args())

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        project = Project.find()
        store = project.store
        for step in execution_plan.get_steps_to_execute_in_topo_order():
            if step.key == "trained_model":
                cell = Cell.parse(plan_context.dagster_run.tags[PARTITION_TAG])
                step.tags[QUEUE_TAG] = training_queue(project, cell)
        plan_context.instance.add_run_tags(plan_context.run_id, {OWNER_TAG: owner(store)})

        def submit(*step: Any) -> WatchedStep:
            return WatchedStep(partial(_submit_task, *step), store, plan_context.log)

        return core_celery_execution_loop(plan_context, execution_plan, submit)


def training_queue(project: Project, cell: Cell) -> str:
    """Only a model that can use a GPU waits for a slot of the workers that have one."""
    return GPU_QUEUE if model_class(project.config.base_model(cell.model)).uses_gpu else CPU_QUEUE


class WatchedStep:
    """A step's result. If its worker dies the step goes to another, where a fit resumes from its checkpoint."""

    def __init__(self, submit: Callable[[], AsyncResult], store: Store, log: dg.DagsterLogManager) -> None:
        self.submit, self.store, self.log = submit, store, log
        self.attempts = 0
        self._send()

    def ready(self) -> bool:
        if not self._is_lost():
            return bool(self.result.ready())
        if self.attempts == ATTEMPTS:
            raise Unavailable(f"{ATTEMPTS} workers died on one step, as they do when memory runs out")
        self.log.warning("a worker died; its step goes to another")
        self.result.revoke()  # in case its worker was only slow to start it
        self._send()
        return False

    def get(self) -> Any:
        return self.result.get()

    def revoke(self) -> None:
        self.result.revoke(terminate=True)

    def _send(self) -> None:
        self.result = self.submit()
        self.attempts += 1
        self.last_queued = time.monotonic()

    def _is_queued(self) -> bool:
        redis = self.result.backend.client
        queues = (redis.lrange(queue, 0, -1) for queue in redis.scan_iter(_type="list"))
        return any(self.result.id.encode() in message for queue in queues for message in queue)

    def _is_lost(self) -> bool:
        if self.result.state == "PENDING":  # as it stays if a worker takes it and dies before starting it
            if self._is_queued():
                self.last_queued = time.monotonic()
            return time.monotonic() > self.last_queued + START_SECONDS
        # The state is read again, since the step may have ended in between.
        vanished = self.result.state == "STARTED" and is_dead(self.store, self.result.id)
        return (vanished and self.result.state == "STARTED") or isinstance(self.result.result, WorkerLostError)


@dg.executor(name="celery")
def celery_executor(_: dg.InitExecutorContext) -> Executor:
    return Executor()
