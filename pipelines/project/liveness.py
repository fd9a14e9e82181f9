"""Whether a process is alive. It holds a lock in the store, which the system frees however the process ends.

Unlike a process id, that holds across hosts and containers, and a copy of the project sees every owner as dead.
"""

import os
import socket
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from pipelines.project.store import Store

OWNER_TAG = "synth/owner"  # of a run in Dagster or MLflow: the process that works on it
STALE_SECONDS = 3600  # a newer lock file may be one that its process is about to take

_held: list[BaseFileLock] = []


def owner(store: Store) -> str:
    """This process's name."""
    return _owner(store.root, os.getpid())


@cache
def _owner(root: Path, pid: int) -> str:
    name = f"{socket.gethostname()}_{pid}_{uuid4().hex[:8]}"
    hold(Store(root), name)
    return name


def hold(store: Store, name: str) -> None:
    """Keep `name` alive for as long as this process is."""
    lock = FileLock(_path(store, name), thread_local=False)
    lock.acquire()
    _held.append(lock)


def is_dead(store: Store, name: str) -> bool:
    path = _path(store, name)
    if not path.exists():
        return True
    try:
        with FileLock(path, blocking=False):
            return True
    except Timeout:
        return False


def is_local(name: str) -> bool:
    return name.rsplit("_", 2)[0] == socket.gethostname()


def remove_stale_locks(store: Store) -> None:
    """Delete the lock files of processes that are long gone."""
    for path in _path(store, "*").parent.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - STALE_SECONDS and is_dead(store, path.name):
                path.unlink()


def _path(store: Store, name: str) -> Path:
    return store.root / "locks" / "alive" / Path(name).name
