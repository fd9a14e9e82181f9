"""Which processes are at work: their progress, and their shares of the cores."""

import sys

from joblib import cpu_count

from pipelines.project.liveness import is_dead, is_local, owner
from pipelines.project.references import Progress
from pipelines.project.store import Store
from pipelines.project.tasks import Task


def at_work(store: Store) -> list[Progress]:
    """The progress of each live process. That of dead ones is cleared."""
    found = []
    for name in store.records.busy_owners():
        record = store.records.progress(name)
        if is_dead(store, name):
            record.delete()
        elif progress := record.read():
            found.append(progress)
    return found


def busy_tasks(store: Store) -> set[Task]:
    return {progress.task for progress in at_work(store) if progress.task}


class Activity:
    """What this process tells the others."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.owner = owner(store)
        self.task: Task | None = None

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        progress = Progress(owner=self.owner, task=self.task, stage=stage, done=done, total=total)
        self.store.records.progress(self.owner).write_if_possible(progress)

    def share_cores(self) -> None:
        """Take an even share among the tasks on this host. Two threads on a busy core are far slower than one."""
        tasks = sum(1 for progress in at_work(self.store) if progress.task and is_local(progress.owner))
        use_threads(max(1, cpu_count() // max(1, tasks)))

    def close(self) -> None:
        self.store.records.progress(self.owner).delete()


def use_threads(threads: int) -> None:
    if kernels := sys.modules.get("synth_models.kernels"):  # only a network has loaded them
        kernels.use_threads(threads)
