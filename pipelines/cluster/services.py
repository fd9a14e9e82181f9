"""Where a cluster's services are. Their addresses hold credentials, so they come from the environment alone."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from synth_models.errors import SynthError

REDIS, POSTGRES, MLFLOW = "SYNTH_REDIS_URL", "SYNTH_POSTGRES_URL", "MLFLOW_TRACKING_URI"
EXAMPLES = {REDIS: "redis://host:6379/0", POSTGRES: "postgresql://user@host/dagster", MLFLOW: "http://host:5050"}

CLAIM = "synth/project"
STORAGE = """
storage:
  custom:
    module: pipelines.cluster.storage
    class: PostgresStorage
    config: {}
"""


def address(variable: str) -> str:
    value, example = os.environ.get(variable, ""), EXAMPLES[variable]
    if not value.startswith(example.partition(":")[0]):
        raise SynthError(f"a cluster needs {variable} in the environment, such as {example}")
    if variable == MLFLOW and "@" in urlsplit(value).netloc:
        raise SynthError(f"links would show the password in {MLFLOW}: use MLFLOW_TRACKING_USERNAME and _PASSWORD")
    return value


def check_environment() -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise SynthError("a cluster needs the `cluster` extra: pip install '.[cluster]' in synthmarket's checkout")
    for variable in EXAMPLES:
        address(variable)


def check_claim(claimant: str | None, root: Path, what: str, remedy: str) -> None:
    """A project that was moved takes its services along; a copy must not write to its original's."""
    if claimant and claimant != str(root) and Path(claimant, "synth.toml").exists():
        raise SynthError(f"{what} belongs to the project {claimant}: {remedy}")


def claim_database(cursors: Any, root: Path) -> None:
    """Mark Dagster's database, through its cursor storage, as this project's, unless it is another's."""
    claimant = cursors.get_cursor_values({CLAIM}).get(CLAIM)
    check_claim(claimant, root, f"the database at {POSTGRES}", "give this one its own, and its own Redis")
    if claimant != str(root):
        cursors.set_cursor_values({CLAIM: str(root)})
