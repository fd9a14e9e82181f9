"""`synth run`: does the tasks that are due without a daemon, one process for each core."""

from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Protocol

from pipelines.assets import partitions
from pipelines.deployment import deployment_of
from pipelines.execution.launch import perform
from pipelines.execution.processes import Ended, TaskProcess, start_forkserver
from pipelines.execution.recovery import clear_dead_runs
from pipelines.planning.plan import Plan, Status
from pipelines.planning.schedule import Request, due, is_done
from pipelines.project.activity import Activity, at_work, busy_tasks
from pipelines.project.folder import Project
from pipelines.project.references import Failure, Progress
from pipelines.project.tasks import INGEST, Cell, Task
from synth_models.errors import SynthError

POLL_SECONDS = 0.2  # between looks at the progress of every process


class Display(Protocol):
    def say(self, line: str) -> None: ...
    def expect(self, cells: int) -> None: ...
    def show(self, progress: list[Progress]) -> None: ...
    def finish(self, status: Status, failed: bool) -> None: ...


class Runner:
    def __init__(self, project: Project, request: Request, display: Display) -> None:
        self.project, self.request, self.display = project, request, display
        self.deployment = deployment_of(project)
        self.running: dict[Task, TaskProcess] = {}
        self.inputs: dict[Task, str] = {}  # of each task when it started
        self.settled: set[Task] = set()  # each task gets one turn
        self.failures: dict[Task, str] = {}
        self.cells: list[Cell] = []  # those that the request found due

    def run(self) -> dict[Task, str]:
        """Gives the cause of each task that failed. Bad prices raise, and leave all as it was."""
        with self._in_charge():
            self._ingest()
            self._announce()
            while (queue := self._due()) or self.running:
                self._work(queue)
        return self.failures

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        """Meanwhile the sensor stands by. An interrupt is handled as a crash, from which every task can recover."""
        activity = Activity(self.project.store)
        with self.deployment.instance() as instance:
            try:
                activity.report("handing out tasks")
                clear_dead_runs(instance, self.project)
                partitions.sync(instance, self.project)
                yield
            finally:
                for process in self.running.values():
                    process.kill()
                activity.close()
                self.project.store.require_room()
                clear_dead_runs(instance, self.project)

    def _due(self) -> list[Task]:
        tasks = due(Plan(self.project), self.request, self.running, self.settled)
        return [task for task in tasks if task not in self.running]

    def _ingest(self) -> None:
        """In this process, while the forkserver imports what the other tasks need."""
        if INGEST in self._due():
            start_forkserver()
            if cause := perform(self.project, INGEST, self.request, self.display.say):
                raise SynthError(cause)
        self.settled.add(INGEST)

    def _announce(self) -> None:
        plan = Plan(self.project)
        requested = filter(self.request.covers, plan.cells)
        self.cells = [cell for cell in requested if not is_done(plan, Task("cell", *cell), self.request)]
        self.display.expect(len(self.cells))
        if self.cells:
            for queue in self.deployment.unserved_queues():
                self.display.say(f"No worker serves the {queue} queue yet: waiting for `synth worker`.")

    def _work(self, queue: list[Task]) -> None:
        """Start the tasks as cores come free. Returns when all have started and one more has ended."""
        while queue:
            if task := self._startable(queue):
                queue.remove(task)
                self.inputs[task] = Plan(self.project).inputs(task)
                self.running[task] = TaskProcess(task, self.request)
            else:
                self._poll()
        at_first = len(self.running)
        while len(self.running) == at_first:
            self._poll()

    def _startable(self, queue: list[Task]) -> Task | None:
        """The first task that no process is at, if a core is free. Other processes' tasks take cores too."""
        busy = busy_tasks(self.project.store) | self.running.keys()
        if len(busy) >= self.deployment.slots:
            return None
        return next((task for task in queue if task not in busy), None)

    def _poll(self) -> None:
        ready = wait([process.pipe for process in self.running.values()], POLL_SECONDS)
        for task, process in list(self.running.items()):
            if process.pipe in ready:
                message = process.receive()
                if isinstance(message, Ended):
                    self._end(task, message.cause)
                else:
                    self.display.say(message)
        self.display.show(at_work(self.project.store))

    def _end(self, task: Task, cause: str | None) -> None:
        del self.running[task]
        self.settled.add(task)
        if cause and not Plan(self.project).failure(task):  # its process could not put it on record
            self.project.records.failure(task).write_if_possible(Failure(inputs=self.inputs[task], message=cause))
        if task.job == "cell":
            self._end_cell(task.cell, cause)
        elif task.job == "prepare" and cause:
            for cell in self.cells:
                if cell.model == task.model:
                    self._end_cell(cell, cause)
        elif cause:
            self.failures[task] = cause

    def _end_cell(self, cell: Cell, cause: str | None) -> None:
        if cause:
            self.failures[Task("cell", *cell)] = cause
        self.display.finish(Plan(self.project).status(cell), failed=bool(cause))
