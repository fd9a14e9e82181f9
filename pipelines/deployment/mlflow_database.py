"""A project's own MLflow: SQLite and artifacts, both under mlruns/.

What every command needs is read with SQL, which spares a second of importing MLflow. MLflow's schema and its store are
no public API, so pyproject.toml bounds its version.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from pipelines.deployment.dagster_damage import DAMAGE_CODES
from pipelines.deployment.mlflow_terms import ALIAS, Alias
from synth_models.errors import Unavailable
from synth_models.files import atomic

BUSY_SECONDS = 60  # that a query waits for another process's write

# Where MLflow keeps absolute paths of artifacts.
PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
ARTIFACT_ROOT = re.compile(r"file://.*/mlruns/artifacts/")


class MlflowDatabase:
    def __init__(self, mlruns: Path) -> None:
        self.path = mlruns / "mlflow.db"
        self.uri = _uri(self.path)
        self.artifact_root = (mlruns / "artifacts").as_uri()

    def create(self) -> None:
        """Migrate a scratch file and rename it, so that a kill leaves no half of a schema."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with atomic(self.path) as scratch:
            SqlAlchemyStore(_uri(scratch), self.artifact_root).engine.dispose()

    def repair_paths(self) -> None:
        """Point a moved or copied project at its own artifacts. Its experiments tell where it was."""
        new = f"{self.artifact_root}/"
        with self._connect() as db, db:
            locations = [location for (location,) in db.execute("SELECT artifact_location FROM experiments")]
            roots = {found[0] for found in map(ARTIFACT_ROOT.match, locations) if found}
            for old in roots - {new}:
                for table, column in PATH_COLUMNS:
                    moved = f"? || substr({column}, {len(old) + 1})"
                    db.execute(f"UPDATE {table} SET {column} = {moved} WHERE instr({column}, ?) = 1", (new, old))

    def run_states(self) -> dict[str, str]:
        if not self.path.exists():
            return {}
        with self._connect() as db:
            return dict(db.execute("SELECT run_uuid, status FROM runs WHERE lifecycle_stage = 'active'"))

    def champion_alias(self, model: str) -> Alias | None:
        if not self.path.exists():
            return None
        with self._connect() as db:
            query = "SELECT version, run_id FROM registered_model_aliases JOIN model_versions USING (name, version)"
            found = db.execute(f"{query} WHERE name = ? AND alias = ?", (model, ALIAS)).fetchone()
            tags = dict(db.execute("SELECT key, value FROM registered_model_tags WHERE name = ?", (model,)))
        if not found:
            return None
        version, run_id = found
        return Alias(str(version), run_id, tags)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as db:
                yield db
        except sqlite3.Error as error:
            message = f"MLflow's database {self.path} cannot be used: {error}"
            if error.sqlite_errorname.startswith(DAMAGE_CODES):
                message += ". Put back a copy from a backup; or move it away, and `synth run` trains every cell anew"
            raise Unavailable(message) from None


def _uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"
