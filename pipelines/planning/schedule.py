"""Which tasks are due. `synth run`, the sensor and the tests all ask `due`, which changes nothing.

What is due follows from the plan alone, and never from a history of events: so data that goes A, B, A ends on A.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from pipelines.planning.plan import Status
from pipelines.project.tasks import INGEST, PUBLISH, Cell, Task


class State(Protocol):
    """What scheduling reads of a `Plan`."""

    @property
    def source_is_remote(self) -> bool: ...
    @property
    def ingested(self) -> bool: ...
    @property
    def data(self) -> object | None: ...
    @property
    def cells(self) -> Mapping[Cell, Status]: ...
    @property
    def published(self) -> bool: ...
    def prepared(self, model: str) -> bool: ...
    def status(self, cell: Cell) -> Status: ...


@dataclass(frozen=True)
class Request:
    """What is asked for. The default is the sensor's: every cell of the grid, on its full budget."""

    cells: frozenset[Cell] | None = None
    quick: bool = False
    retrain: bool = False
    fetch: bool = False  # ask a remote source for news
    accept_prices: bool = False

    def covers(self, cell: Cell) -> bool:
        return self.cells is None or cell in self.cells


def due(plan: State, request: Request, busy: Collection[Task] = (), settled: Collection[Task] = ()) -> list[Task]:
    """The tasks that must end next, cheapest first. With none left, the request is met as far as it can be.

    Ingestion comes first, then the cells, each after its model's preparation, and last the leaderboard and champion.

    Args:
        busy: tasks that some process is at work on. They are due until they end, and are not to be started again.
        settled: tasks that are not to be tried again, since they have had their turn or have been given up.
    """

    def is_open(task: Task) -> bool:
        return task in busy or (task not in settled and not is_done(plan, task, request))

    if is_open(INGEST):
        return [INGEST]
    if not plan.data:
        return []
    tasks = []
    for cell in filter(request.covers, plan.cells):
        training, preparation = Task("cell", *cell), Task("prepare", cell.model)
        if not is_open(training):
            continue
        if is_open(preparation):
            tasks.append(preparation)
        elif plan.prepared(cell.model):
            tasks.append(training)
    if tasks:
        return list(dict.fromkeys(tasks))
    return [PUBLISH] if is_open(PUBLISH) else []


def is_done(plan: State, task: Task, request: Request) -> bool:
    """Whether running the task would add nothing that the request asks for."""
    match task.job:
        case "ingest":
            return plan.ingested and not (request.fetch and plan.source_is_remote)
        case "prepare":
            return plan.prepared(task.model)
        case "cell":
            return not request.retrain and plan.status(task.cell).satisfies(request.quick)
        case "publish":
            return plan.published


def trains_quickly(status: Status, request: Request) -> bool:
    """Whether a cell takes the quick budget. A full fit of the present data gives way to that only on retraining."""
    has_full_fit = status.fit is not None and not status.quick
    return request.quick and (request.retrain or not has_full_fit)
