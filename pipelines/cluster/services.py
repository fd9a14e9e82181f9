"""Where a cluster's services are. Their addresses hold credentials, so they come from the environment alone."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pipelines.project.config import CONFIG
from pipelines.project.errors import describe
from synth_models.errors import SynthError, Unavailable

REDIS, POSTGRES, MLFLOW = "SYNTH_REDIS_URL", "SYNTH_POSTGRES_URL", "MLFLOW_TRACKING_URI"
EXAMPLES = {REDIS: "redis://host:6379/0", POSTGRES: "postgresql://user@host/dagster", MLFLOW: "http://host:5050"}

GPU_QUEUE, CPU_QUEUE = "gpu", "dagster"  # Celery's names
QUEUE_TAG = "dagster-celery/queue"  # of a step
CONNECT_SECONDS = 10

CLAIM = "synth/project"  # on a database or an experiment: the folder of the project that it belongs to
STORAGE = """
storage:
  custom:
    module: pipelines.cluster.storage
    class: PostgresStorage
    config: {}
"""


def address(variable: str) -> str:
    value = os.environ.get(variable, "")
    example = EXAMPLES[variable]
    if not value.startswith(urlsplit(example).scheme):
        raise SynthError(f"a cluster needs {variable} in the environment, such as {example}")
    if variable == MLFLOW and "@" in urlsplit(value).netloc:
        raise SynthError(f"links would show the password in {MLFLOW}: use MLFLOW_TRACKING_USERNAME and _PASSWORD")
    return value


def check_environment() -> None:
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise SynthError("a cluster needs the `cluster` extra: pip install '.[cluster]' in synthmarket's checkout")
    for variable in EXAMPLES:
        address(variable)


def check_postgres() -> None:
    import psycopg2

    try:
        psycopg2.connect(address(POSTGRES), connect_timeout=CONNECT_SECONDS).close()
    except psycopg2.OperationalError as error:
        raise Unavailable(f"PostgreSQL, at {POSTGRES}, cannot be reached: {describe(error)}") from None
    except psycopg2.ProgrammingError:  # its message would quote the password
        raise SynthError(f"{POSTGRES} is not a valid PostgreSQL address") from None


def check_claim(claimant: str | None, root: Path, what: str, remedy: str) -> None:
    """A project that was moved takes its services along; a copy must not write to its original's."""
    if claimant and claimant != str(root) and Path(claimant, CONFIG).exists():
        raise SynthError(f"{what} belongs to the project {claimant}: {remedy}")


def claim_database(cursors: Any, root: Path) -> None:
    """Mark Dagster's database, through its cursor storage, as this project's, unless it is another's."""
    claimant = cursors.get_cursor_values({CLAIM}).get(CLAIM)
    check_claim(claimant, root, f"the database at {POSTGRES}", "give this one its own, and its own Redis")
    if claimant != str(root):
        cursors.set_cursor_values({CLAIM: str(root)})
