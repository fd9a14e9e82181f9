"""Naming Dagster's damaged SQLite databases, which SQLite's own error does not, and how to set them aside."""

import shlex
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from synth_models.errors import SynthError, Unavailable

# Each shared database, and the folder that must go with it: those under history/ refer to one another.
DATABASES = {"history/runs.db": "history", "history/runs/index.db": "history", "schedules/schedules.db": "schedules"}
RUN_LOGS = "history/runs/*-*.db"  # one for each run, named by its id
DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # not a busy, full or read-only database


def is_damaged(path: Path) -> bool:
    if not path.exists():
        return False
    if path.stat().st_size == 0:  # SQLite takes it for a sound database with no tables
        return True
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith(DAMAGE_CODES)


def check_databases(home: Path, run_logs: bool = True) -> None:
    """Read the databases under Dagster's `home` through, and raise if one is damaged."""
    damaged = {home / name: home / folder for name, folder in DATABASES.items() if is_damaged(home / name)}
    if run_logs and home / "history" not in damaged.values():
        logs = [path for path in home.glob(RUN_LOGS) if path.stat().st_size]  # Dagster sets an empty one up itself
        damaged |= {path: path for path in logs if is_damaged(path)}
    if not damaged:
        return
    suffix = time.strftime(".damaged-%Y%m%d-%H%M%S")
    moves = [shlex.join(["mv", str(path), f"{path}{suffix}"]) for path in dict.fromkeys(damaged.values())]
    raise Unavailable(
        f"Dagster's database is damaged: {', '.join(map(str, damaged))}. It holds only Dagster's history, and no model "
        f"or score. Stop `synth ui` if it runs, set it aside with `{' && '.join(moves)}`, and try again"
    )


@contextmanager
def damage_explained(home: Path) -> Iterator[None]:
    """If the block fails with an error that names no cause, and a database of Dagster's is damaged, say that."""
    try:
        yield
    except (SynthError, OSError):
        raise
    except Exception:
        check_databases(home)
        raise
