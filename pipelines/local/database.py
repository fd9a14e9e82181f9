"""The project's own MLflow database: SQLite and artifacts, both under mlruns/."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pipelines.project.folder import Project
from pipelines.project.references import Champion
from synth_models.errors import Unavailable

ALIAS = "champion"
PINNED_TAG = "pinned"  # of the registered model: "true" while the alias is to stay where it is
WINNER_TAG = "latest_winner"  # of the registered model: the version that the pipeline last chose

# Where MLflow keeps absolute paths of artifacts.
PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
ARTIFACT_ROOT = re.compile(r"file://.*/mlruns/artifacts/")


class Alias(NamedTuple):
    version: str
    run_id: str
    tags: dict[str, str]  # of the registered model

    def is_pinned(self, winner: Champion | None) -> bool:
        """Whether a user put it there: by `synth champion --pin`, or by moving it off the latest winner in MLflow."""
        winners = {self.tags.get(WINNER_TAG), winner.version if winner else None} - {None}
        return self.tags.get(PINNED_TAG) == "true" or (bool(winners) and self.version not in winners)


def alias_uri(project: Project) -> str:
    return f"models:/{project.config.cluster.name}@{ALIAS}"


def database(project: Project) -> Path:
    return project.mlruns / "mlflow.db"


def tracking_uri(project: Project) -> str:
    return f"sqlite:///{quote(str(database(project)))}"


def artifact_root(project: Project) -> str:
    return (project.mlruns / "artifacts").as_uri()


@contextmanager
def connect(project: Project) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(database(project), timeout=60)) as db:
            yield db
    except sqlite3.Error as error:
        message = f"MLflow's database {database(project)} cannot be used: {error}"
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"):
            message += ". Put back a copy from a backup; or move it away, and `synth run` trains every cell anew"
        raise Unavailable(message) from None


def run_states(project: Project) -> dict[str, str]:
    """The status of each run that is not deleted. Asking SQLite spares a second of importing MLflow."""
    if project.clustered:
        from pipelines.tracking.tracker import Tracker

        return Tracker(project).run_states()
    if not database(project).exists():
        return {}
    with connect(project) as db:
        return dict(db.execute("SELECT run_uuid, status FROM runs WHERE lifecycle_stage = 'active'"))


def read_alias(project: Project) -> Alias | None:
    """Where the registry's alias `champion` points, if it has one."""
    if project.clustered:
        from pipelines.tracking.tracker import Tracker

        return Tracker(project).alias()
    if not database(project).exists():
        return None
    name = project.config.cluster.name
    with connect(project) as db:
        query = "SELECT version, run_id FROM registered_model_aliases JOIN model_versions USING (name, version)"
        found = db.execute(f"{query} WHERE name = ? AND alias = ?", (name, ALIAS)).fetchone()
        tags = dict(db.execute("SELECT key, value FROM registered_model_tags WHERE name = ?", (name,)))
    return Alias(str(found[0]), found[1], tags) if found else None


def repair_paths(project: Project) -> None:
    """Point a moved or copied project at its own artifacts. Its experiments tell where it was."""
    new = f"{artifact_root(project)}/"
    with connect(project) as db, db:
        locations = [location for (location,) in db.execute("SELECT artifact_location FROM experiments")]
        roots = {found[0] for location in locations if (found := ARTIFACT_ROOT.match(location))}
        for old in roots - {new}:
            for table, column in PATH_COLUMNS:
                moved = f"? || substr({column}, {len(old) + 1})"
                db.execute(f"UPDATE {table} SET {column} = {moved} WHERE instr({column}, ?) = 1", (new, old))
