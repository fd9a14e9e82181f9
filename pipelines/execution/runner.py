"""`synth run`: brings cells up to date without a daemon, cheapest first, one process for each core."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from pipelines.assets import partitions
from pipelines.cli.display import Bars
from pipelines.execution.recovery import clear_dead_runs, open_instance
from pipelines.execution.tasks import PRELOAD, perform, serve
from pipelines.planning.grid import Cell
from pipelines.planning.plan import Plan
from pipelines.project.activity import Activity, at_work
from pipelines.project.folder import Project
from pipelines.project.references import Failure, Task
from synth_models.errors import SynthError

PROCESSES = multiprocessing.get_context("forkserver")


def start_forkserver() -> None:
    """It is born deaf to Ctrl-C, which would end its imports in a traceback; it leaves when this process does."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        PROCESSES.set_forkserver_preload(PRELOAD)
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


@dataclass
class Worker:
    task: Task
    process: BaseProcess
    inputs: str


class Runner:
    def __init__(self, project: Project, bars: Bars, quick: bool = False, retrain: bool = False) -> None:
        self.project, self.bars, self.quick, self.retrain = project, bars, quick, retrain
        self.workers: dict[Connection, Worker] = {}
        self.failures: dict[Task, str] = {}

    def run(self, cells: list[Cell], accept_prices: bool = False) -> dict[Task, str]:
        """Gives the cause of each task that failed. Bad prices raise, and leave all as it was."""
        with self._in_charge():
            if not Plan(self.project).is_done(Task("ingest")):
                start_forkserver()  # it imports while we read
                if error := perform(self.project, Task("ingest"), self.bars.say, accept_prices=accept_prices):
                    raise SynthError(error)
            plan = Plan(self.project)
            due = [cell for cell in cells if self.retrain or not plan.cells[cell].satisfies(self.quick)]
            tasks = [task for cell in due for task in (Task("prepare", cell.model), Task("cell", cell.key))]
            self.bars.expect(len(due))
            if due and self.project.clustered:
                from pipelines.cluster.worker import unserved

                for queue in unserved():
                    self.bars.say(f"No worker serves the {queue} queue yet: waiting for `synth worker`.")
            self._work([task for task in dict.fromkeys(tasks) if task.job == "cell" or not plan.is_done(task)])
            if not Plan(self.project).published:
                self._work([Task("publish")])
        return self.failures

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        """Meanwhile the sensor stands by. An interrupt is handled as a crash, from which every task can recover."""
        activity = Activity(self.project.store)
        with open_instance(self.project) as instance:
            try:
                activity.report("handing out tasks")
                clear_dead_runs(instance, self.project)
                partitions.sync(instance, self.project)
                yield
            finally:
                for worker in self.workers.values():
                    worker.process.kill()
                    worker.process.join()
                activity.close()
                self.project.store.require_room()
                clear_dead_runs(instance, self.project)

    def _work(self, queue: list[Task]) -> None:
        while queue or self.workers:
            if task := self._next(queue):
                queue.remove(task)
                self._start(task)
                continue
            ready = wait(list(self.workers), timeout=0.2)
            for pipe in [pipe for pipe in self.workers if pipe in ready]:
                self._hear(pipe)
            self.bars.show(at_work(self.project.store))

    def _next(self, queue: list[Task]) -> Task | None:
        """The first task that can start, if a core is free. Other processes' tasks take cores too."""
        busy = {note.task for note in at_work(self.project.store) if note.task}
        busy |= {worker.task for worker in self.workers.values()}
        if len(busy) >= self.project.slots:
            return None
        waiting = {task.partition for task in [*queue, *busy] if task.job == "prepare"}
        ready = (task for task in queue if task.job != "cell" or Cell.parse(task.partition).model not in waiting)
        return next((task for task in ready if task not in busy), None)

    def _start(self, task: Task) -> None:
        plan, quick, retrain = Plan(self.project), False, False
        if task.job == "cell":
            cell = Cell.parse(task.partition)
            if error := self.failures.get(Task("prepare", cell.model)):
                return self._end(task, error)
            status = plan.status(cell)  # a full fit that only needs scoring is not swapped for a quick one
            quick, retrain = self.quick and (self.retrain or status.quick or not status.fit), self.retrain
        start_forkserver()
        ours, theirs = PROCESSES.Pipe(duplex=False)
        process = PROCESSES.Process(target=serve, args=(theirs, task, quick, retrain))
        process.start()
        theirs.close()
        self.workers[ours] = Worker(task, process, plan.inputs(task))

    def _hear(self, pipe: Connection) -> None:
        worker = self.workers[pipe]
        try:
            kind, text = pipe.recv()
        except EOFError:
            worker.process.join()
            kind, text = "end", f"its process ended with code {worker.process.exitcode}, as when memory runs out"
        if kind == "log":
            return self.bars.say(text)
        worker.process.join()
        del self.workers[pipe]
        if text and not Plan(self.project).failure(worker.task):
            self.project.store.fail(worker.task, Failure(inputs=worker.inputs, message=text))
        self._end(worker.task, text)

    def _end(self, task: Task, error: str | None) -> None:
        if error:
            self.failures[task] = error
        if task.job == "cell":
            self.bars.finish(Plan(self.project).status(Cell.parse(task.partition)), failed=bool(error))
