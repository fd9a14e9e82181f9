"""`synth worker`: takes steps from the queues, each in a fresh process."""

import os
import socket
from importlib import import_module

from celery.signals import task_prerun
from dagster_celery.tasks import create_task
from joblib import cpu_count

from pipelines.assets.metadata import CPU_QUEUE, GPU_QUEUE
from pipelines.cluster.executor import Executor
from pipelines.execution.recovery import open_instance
from pipelines.execution.tasks import PRELOAD
from pipelines.project.folder import Project
from pipelines.project.liveness import hold
from pipelines.tracking.devices import count_gpus
from synth_models.errors import unknown

QUEUES = {"gpu": GPU_QUEUE, "cpu": CPU_QUEUE}  # ours: Celery's


def work(project: Project, queues: list[str], slots: int | None) -> int:
    """Serve until told to stop, and give the exit code."""
    for queue in set(queues) - set(QUEUES):
        raise unknown("queue", queue, QUEUES)
    with open_instance(project):
        pass  # a database that is down, or is another project's, stops the worker here
    app = Executor().app()
    create_task(app)
    task_prerun.connect(lambda task_id, **_: hold(project.store, task_id), weak=False)
    for module in PRELOAD:
        import_module(module)
    worker = app.Worker(
        hostname=f"synth{os.getpid()}@{socket.gethostname()}",
        queues=[QUEUES[queue] for queue in queues or QUEUES],
        concurrency=slots or default_slots(project, queues),
        loglevel="WARNING",
    )
    worker.start()
    return int(worker.exitcode or 0)


def default_slots(project: Project, queues: list[str]) -> int:
    """One for each GPU if the worker serves that queue alone and has any, else one for each core."""
    gpus = count_gpus(project.config.training.device) if set(queues) == {"gpu"} else 0
    return gpus or cpu_count()


def unserved() -> list[str]:
    """The queues that no worker answers for."""
    replies = Executor().app().control.inspect(timeout=1).active_queues() or {}
    served = {queue["name"] for queues in replies.values() for queue in queues}
    return [ours for ours, celerys in QUEUES.items() if celerys not in served]
