"""A process for each task, forked from one that has done the imports, so that it starts in milliseconds."""

import multiprocessing
import os
import signal
import threading
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from pipelines.execution.launch import perform
from pipelines.planning.schedule import Request
from pipelines.project.errors import describe
from pipelines.project.folder import Project
from pipelines.project.tasks import Task

PRELOAD = [
    "pipelines.execution.processes",
    "pipelines.tracking.fitting",
    "synth_models.evaluation.scorecard",
    "synth_models.evaluation.literature.notebook",
    "synth_models.evaluation.literature.projections",
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "polars",
]
PROCESSES = multiprocessing.get_context("forkserver")


class Ended(NamedTuple):
    """A task's last message. Those before it are lines of its log."""

    cause: str | None  # of its failure


def start_forkserver() -> None:
    """It starts with Ctrl-C ignored, which would end its imports in a traceback; it leaves when this process does."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        PROCESSES.set_forkserver_preload(PRELOAD)
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


class TaskProcess:
    def __init__(self, task: Task, request: Request) -> None:
        start_forkserver()
        self.pipe, theirs = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=_main, args=(theirs, task, request))
        self.process.start()
        theirs.close()

    def receive(self) -> str | Ended:
        try:
            message = self.pipe.recv()
        except EOFError:
            self.process.join()
            return Ended(f"its process ended with code {self.process.exitcode}, as when memory runs out")
        if isinstance(message, Ended):
            self.process.join()
        return message

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _main(pipe: Connection, task: Task, request: Request) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        cause = perform(Project.find(), task, request, pipe.send)
    except Exception as error:
        cause = describe(error)
    pipe.send(Ended(cause))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
