"""Who is at work: their progress, and their shares of the cores."""

import sys
from contextlib import suppress

from joblib import cpu_count

from pipelines.project.liveness import is_dead, is_local, owner
from pipelines.project.references import Ref, Task
from pipelines.project.store import Store


class Note(Ref):
    owner: str
    task: Task | None  # None for `synth run`, which only hands tasks out
    stage: str = "starting"
    done: int = 0
    total: int = 0


def at_work(store: Store) -> list[Note]:
    """The notes of live processes; those of dead ones are cleared."""
    notes = []
    for path in store.ref_path("busy").parent.glob("[!.]*.json"):
        if is_dead(store, path.stem):
            path.unlink(missing_ok=True)
        elif note := store.read(Note, "busy", path.stem):
            notes.append(note)
    return notes


def local_tasks(store: Store) -> list[Task]:
    return [note.task for note in at_work(store) if note.task and is_local(note.owner)]


class Activity:
    """This process's note to the others."""

    task: Task | None = None

    def __init__(self, store: Store) -> None:
        self.store, self.owner = store, owner(store)

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        note = Note(owner=self.owner, task=self.task, stage=stage, done=done, total=total)
        with suppress(OSError):  # a full disk must not end a fit for the sake of its progress bar
            self.store.write(note, "busy", self.owner)

    def share_cores(self) -> None:
        """Take an even share among the tasks on this host. Two threads on a busy core are far slower than one."""
        use_threads(max(1, cpu_count() // max(1, len(local_tasks(self.store)))))

    def close(self) -> None:
        self.store.forget("busy", self.owner)


def use_threads(threads: int) -> None:
    if kernels := sys.modules.get("synth_models.kernels"):  # only a network has loaded them
        kernels.use_threads(threads)
