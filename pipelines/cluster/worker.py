"""`synth worker`: takes steps from the queues, each in a fresh process."""

import os
import socket
from importlib import import_module

from celery.signals import task_prerun
from dagster_celery.tasks import create_task
from joblib import cpu_count

from pipelines.cluster.executor import Executor
from pipelines.cluster.services import CPU_QUEUE, GPU_QUEUE
from pipelines.project.devices import count_gpus
from pipelines.project.folder import Project
from pipelines.project.liveness import hold
from synth_models.errors import unknown

QUEUES = {"gpu": GPU_QUEUE, "cpu": CPU_QUEUE}  # ours: Celery's


def work(project: Project, queues: list[str], slots: int | None, preload: list[str]) -> int:
    """Serve until told to stop, and give the exit code."""
    for queue in queues:
        if queue not in QUEUES:
            raise unknown("queue", queue, QUEUES)
    app = Executor().app()
    create_task(app)
    task_prerun.connect(lambda task_id, **_: hold(project.store, task_id), weak=False)
    for module in preload:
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


def unserved_queues() -> list[str]:
    """The queues that no worker answers for."""
    replies = Executor().app().control.inspect(timeout=1).active_queues() or {}
    served = {queue["name"] for queues in replies.values() for queue in queues}
    return [ours for ours, celerys in QUEUES.items() if celerys not in served]
